package job

import (
	"context"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/internal/cluster"
)

// ErrNameTaken refuses a submission that is not the live job of its name.
var ErrNameTaken = errors.New("the name is taken by a job with another definition or other arguments")

// A Submission is a job to be started.
type Submission struct {
	Application
	Build Build
	// SameArgs compares other arguments with the submission's.
	SameArgs func(Args) bool
	// Again says that no job which has completed will do.
	Again bool
}

// An Application is the part of a [Submission] that can be sent to the coordinator.
type Application struct {
	Spec
	FromSnapshot string
	DropState    []string
}

// A petition is an application as its member makes it.
type petition struct {
	Application
	// ID is for the new job. It tells a repeat of the petition from another one.
	ID string
	// Inherited is the ID of the job of that name which was live when the member started, if it has not been submitted since.
	Inherited string
	// Shares says that any completed job will do, except the one whose ID is Past.
	Shares bool
	Past   string
	// Member and Build are the petitioner's ID and executable, in a cluster.
	Member, Build string
}

// Submit implements [Service].
func (m *Manager) Submit(ctx context.Context, s Submission) (Handle, error) {
	var r *runner
	venue := alone(m.store, s.Build)
	err := m.inherited.submit(ctx, m, s, cluster.Member{}, func(p petition) (id string, spec Spec, err error) {
		if r, err = m.submit(ctx, p, venue); err != nil {
			return "", spec, err
		}
		return r.id, r.spec, nil
	})
	if err == nil && r.venue == nil {
		r, err = m.awaken(ctx, r, venue)
	}
	if err != nil {
		return nil, err
	}
	return r.front, nil
}

// awaken replaces the runner of a job whose definition was not known.
func (m *Manager) awaken(ctx context.Context, dormant *runner, venue venue) (r *runner, err error) {
	err = m.exclusively(ctx, func() error {
		if r = m.runnerOf(dormant.Name()); r != dormant {
			return nil
		}
		if err := dormant.Do(ctx, Command{Action: stop}); err != nil {
			return err
		}
		r = m.add(dormant.file, venue, nil)
		return nil
	})
	return r, err
}

// submit returns the runner of a new job once that has started, or at once that of the job which answers for the name.
func (m *Manager) submit(ctx context.Context, p petition, venue venue) (r *runner, err error) {
	started := make(chan error, 1)
	if err := m.exclusively(ctx, func() (err error) {
		if r, err = m.admit(ctx, p, venue, started); err == nil {
			m.noteSubmitter(ctx, r, p.Member)
		}
		return m.unlessDeposed(err)
	}); err != nil {
		return nil, err
	}
	select {
	case err = <-started:
	case <-ctx.Done():
		return nil, fmt.Errorf("job %q was submitted, but has not started yet: %w", p.Name, ctx.Err())
	}
	return r, err
}

// mostEarlier is how many ended jobs of its name a record remembers.
const mostEarlier = 16

func (m *Manager) admit(ctx context.Context, p petition, venue venue, started chan<- error) (*runner, error) {
	if unfinished := m.restoring.Load(); unfinished != nil {
		return nil, unfinished.refusal()
	}
	if old := m.runnerOf(p.Name); old != nil && p.means(old.id, old.shown().Status) {
		started <- nil
		return old, old.damage
	}
	file, err := m.take(ctx, jobPrefix+p.Name)
	if err != nil {
		return nil, err
	}
	if old := &file.record; old.ID != "" && p.means(old.ID, old.Status) { // an earlier submission seemed to fail, but was recorded
		started <- nil
		return m.add(file, m.venueOf(old.Spec.Definition), nil), file.damage
	}
	if err := file.update(ctx, func(rec *record) (err error) {
		old := *rec
		if err := sweep(ctx, m.store, old.blobs(), &old); err != nil {
			return storeError("deleting an earlier job's snapshot", err)
		}
		*rec = record{ID: p.ID, Spec: p.Spec, Status: Running, Build: p.Build}
		if old.ID != "" && m.inCluster() {
			rec.Earlier = append([]outcome{{old.ID, old.Status}}, old.Earlier[:min(len(old.Earlier), mostEarlier-1)]...)
		}
		if p.FromSnapshot != "" {
			rec.Snapshot, err = copyExport(ctx, m.store, p.FromSnapshot, p.DropState, rec.blobs()+NewID()+"/")
		}
		return err
	}); err != nil {
		return nil, err
	}
	return m.add(file, venue, started), nil
}

// means reports whether the petition is answered by a job that has its name.
func (p *petition) means(id, status string) bool {
	return !isOver(status) || id == p.ID || status == Completed && (id == p.Inherited || p.Shares && id != p.Past)
}

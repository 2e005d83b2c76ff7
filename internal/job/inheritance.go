package job

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/ramjet/ramjet/internal/cluster"
)

// An inheritance says which completed job a member's first submission of a name means, and so must not start again.
// That is one which was live when the member started or, in a cluster, any that is not past. The zero value is empty.
type inheritance struct {
	// These have IDs by name. A job is past if it had ended, and its submitters had all left, when the member started.
	live, past sync.Map
	// submitted has the ID that each name last led to.
	submitted sync.Map

	mu sync.Mutex
	// first are the first names that the member has submitted: those of its start, which later members will submit too.
	first []string
	// unpruned counts the submissions since submitted was pruned.
	unpruned int
}

const mostFirst, pruneAfter = 100, 256

// cherished returns the names whose completed jobs would run again if they were forgotten.
func (i *inheritance) cherished(context.Context) ([]string, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	names := slices.Clone(i.first)
	for name := range i.live.Range {
		names = append(names, name.(string))
	}
	return names, nil
}

// noteSubmission reports whether it is time to prune.
func (i *inheritance) noteSubmission(s Submission, id string) (due bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if !s.Again && len(i.first) < mostFirst && !slices.Contains(i.first, s.Name) {
		i.first = append(i.first, s.Name)
	}
	i.submitted.Store(s.Name, id)
	i.unpruned = (i.unpruned + 1) % pruneAfter
	return i.unpruned == 0
}

// prune drops the submitted names whose jobs have been forgotten.
func (i *inheritance) prune(ctx context.Context, jobs Service) {
	gone := maps.Collect(i.submitted.Range)
	kept, err := jobs.Jobs(ctx)
	if err != nil {
		return // until the next time
	}
	for _, job := range kept {
		delete(gone, job.Name())
	}
	for name, id := range gone {
		i.submitted.CompareAndDelete(name, id)
	}
}

func (i *inheritance) note(rec *record) {
	if rec.live() {
		i.live.Store(rec.Spec.Name, rec.ID)
	}
}

// submit makes a petition, and checks that a job which already has the name is the one that was meant.
// Outside a cluster, self is zero.
func (i *inheritance) submit(ctx context.Context, jobs Service, s Submission, self cluster.Member, send func(petition) (id string, spec Spec, err error)) error {
	p := petition{Application: s.Application, ID: NewID(), Member: self.ID, Build: self.Build}
	if _, submitted := i.submitted.Load(s.Name); !submitted && !s.Again {
		p.Inherited, p.Past, p.Shares = idIn(&i.live, s.Name), idIn(&i.past, s.Name), self.ID != ""
	}
	for {
		id, spec, err := send(p)
		switch {
		case err != nil:
			return err
		case id == p.ID || spec.Definition == s.Definition && s.SameArgs(spec.Args):
			if i.noteSubmission(s, id) {
				i.prune(ctx, jobs)
			}
			return nil
		case !p.Shares:
			return fmt.Errorf("job %q: %w; cancel it or choose another name", s.Name, ErrNameTaken)
		}
		p.Shares = false // it is another job, which may have completed
	}
}

func idIn(ids *sync.Map, name string) string {
	id, _ := ids.Load(name)
	text, _ := id.(string)
	return text
}

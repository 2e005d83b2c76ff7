package job

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/wake"
	"github.com/ramjet/ramjet/store"
)

// An assignment is what all the parts of an execution are told.
type assignment struct {
	Job flow.Job
	// Snapshot is the one to start from, or nil.
	Snapshot *snapshotRef
	// FixesStart has the first cut stored, since a source may have no position in the snapshot.
	FixesStart bool
	// Settling is as in [exec.Options].
	Settling bool
}

func (a *assignment) keepsState() bool { return a.Job.Guarantee != flow.NoGuarantee && !a.Settling }

// A part is what one member does of an execution.
type part struct {
	assignment
	layout  *exec.Layout
	self    int
	connect func(ctx context.Context, member int) (net.Conn, error)

	running  chan struct{} // closed when x is set
	x        *exec.Execution
	released chan struct{}
	halted   context.Context
	halt     context.CancelCauseFunc

	mu      sync.Mutex // held by the steps that come one after another, which calls do not order in memory
	archive archive
	cut     *exec.Cut // the last, until it has been committed
	draft   *draft
}

func newPart(a assignment, layout *exec.Layout, s store.Store) *part {
	p := &part{assignment: a, layout: layout, running: make(chan struct{}), released: make(chan struct{}, 1), archive: archive{store: s}}
	p.halted, p.halt = context.WithCancelCause(context.Background())
	return p
}

// obey is the part's [worker].
func (p *part) obey(ctx context.Context, o order) (report, error) {
	r := report{Watermark: flow.NoWatermark}
	switch o.Step {
	case runStep:
		r.Incomplete = true
		err := p.run(ctx, &r)
		return r, err
	case haltStep:
		p.halt(errHalted)
		return r, nil
	case releaseStep:
		wake.Ring(p.released)
		return r, nil
	case inspectStep, measureStep, sampleStep:
		err := p.observe(ctx, o, &r)
		return r, err
	}
	select {
	case <-p.running:
	case <-ctx.Done():
		return r, exec.ErrStopped
	}
	if o.Step == drainStep {
		select {
		case <-p.x.Drained():
			return r, nil
		case <-ctx.Done():
			return r, exec.ErrStopped
		}
	}
	defer context.AfterFunc(ctx, func() { p.halt(errHalted) })() // a step that is given up cannot be taken again
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.step(ctx, o, &r)
	return r, err
}

func (p *part) run(ctx context.Context, r *report) error {
	options := exec.Options{Job: p.Job, KeepsState: p.keepsState(), FirstCut: p.keepsState(), FirstCutSaves: p.FixesStart, Settling: p.Settling, Connect: p.connect}
	var err error
	if options.Saved, err = p.restore(ctx); p.halted.Err() != nil {
		return unlessHalted(context.Cause(p.halted))
	} else if err != nil {
		return err
	}
	p.x = p.layout.Start(ctx, options)
	close(p.running)
	select {
	case <-p.released:
		p.x.Release()
	case <-p.halted.Done():
	case <-p.x.Stopped():
	}
	cancel := func() { p.x.Cancel(context.Cause(p.halted)) }
	if p.halted.Err() != nil {
		cancel()
	}
	defer context.AfterFunc(p.halted, cancel)()
	err = p.x.Wait()
	r.Counts, r.Metrics, r.Incomplete = p.x.Counts(), p.x.Metrics(), err != nil
	return unlessHalted(err)
}

func (p *part) restore(ctx context.Context) (map[string]*flow.SavedVertex, error) {
	if p.Snapshot == nil {
		return nil, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(p.halted, stop)()
	snap, err := openSnapshot(ctx, p.archive.store, p.Snapshot)
	if err != nil {
		return nil, err
	}
	return snap.restore(ctx, p.layout, p.Settling)
}

// observe reports nothing of a part that has not begun to run.
func (p *part) observe(ctx context.Context, o order, r *report) (err error) {
	select {
	case <-p.running:
	default:
		return nil
	}
	switch o.Step {
	case measureStep:
		r.Metrics = p.x.Metrics()
	case sampleStep:
		r.Samples, err = p.x.Sample(ctx, o.Edge)
	default:
		p.inspect(r)
	}
	return err
}

func (p *part) inspect(r *report) {
	r.Counts, r.Watermark, r.Blocked = p.x.Counts(), p.x.Watermark(), !p.x.CanCut()
	// A bounded source that cannot resume is read again from its start, which is right only if nothing that came of it has been kept.
	if source := p.x.BoundedSource(p.keepsState()); source != nil {
		r.Obstacle.err = source.Blame(errors.New("no snapshot can be taken while this source is running, as it cannot resume"))
	}
}

func (p *part) step(ctx context.Context, o order, r *report) (err error) {
	switch o.Step {
	case startStep:
		p.cut, err = p.x.Started()
		r.Weaker = p.x.Weaker()
	case proceedStep:
		p.x.Proceed()
	case unblockStep:
		err = p.x.AwaitCanCut()
	case cutStep:
		p.cut, err = p.x.Cut(exec.CutOptions{Saves: p.keepsState(), Halts: o.Halts})
	case commitSinksStep:
		if p.draft != nil {
			p.archive.committed(p.draft)
		}
		return p.x.CommitSinks(p.cut)
	case commitSourcesStep:
		err = p.x.CommitSources(p.cut, o.Acknowledge)
		p.cut, p.draft = nil, nil
	default:
		return fmt.Errorf("this member does not know step %d of an execution", o.Step)
	}
	if err == nil && p.cut != nil && (o.Step == startStep || o.Step == cutStep) {
		p.store(ctx, o.Blobs, r)
	}
	return err
}

// store reports on the cut, and writes it if it has been given a name.
func (p *part) store(ctx context.Context, name string, r *report) {
	r.Incomplete, r.Counts, r.Pause = !p.cut.Final, p.cut.Counts, p.cut.Pause
	if name == "" {
		return
	}
	if p.self > 0 {
		name = fmt.Sprint(name, ".", p.self)
	}
	if p.draft, r.Unstored.err = p.archive.write(ctx, name, p.layout.Shape(), p.cut); r.Unstored.err == nil {
		r.Draft, r.Bytes = &p.draft.ref, p.draft.bytes
	}
}

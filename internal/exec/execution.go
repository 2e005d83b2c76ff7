// Package exec runs one member's part of a graph.
//
// Vertices that are joined one to one are fused into chains, and each copy of a
// chain is a task: one goroutine that pushes a batch through all its
// processors. Between tasks there is a queue per producer and consumer, on
// which the producer blocks when it is out of credit.
// Between members, such a queue has a half on each side of a connection.
//
// A cut is a consistent view of all processors, made by aligned barriers.
//
// The first failure cancels the execution's context. Tasks then unwind by a
// panic that passes through processors, so that these need not check whether
// each emission worked.
package exec

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/memory"
)

// stopGrace is how long a failed or cancelled execution waits for user code to return.
const stopGrace = 750 * time.Millisecond

// Options say what one execution of a layout is part of.
type Options struct {
	Job flow.Job
	// Saved is the snapshot to start from, by vertex name. The execution uses it up.
	Saved map[string]*flow.SavedVertex
	// KeepsState says that cuts will be stored, so that processors must save their state.
	KeepsState bool
	// FirstCut has the execution make a cut before any input is read. See [Execution.Started].
	FirstCut, FirstCutSaves bool
	// Settling has only the transactional sinks get processors.
	Settling bool
	// Connect returns the execution's connection to another member of the layout's roster.
	Connect func(ctx context.Context, member int) (net.Conn, error)
}

// An Execution is one run of a layout. Its owner calls Started and Proceed; then,
// from one goroutine, any number of Cut and Commit; then Release or Cancel; and Wait.
type Execution struct {
	layout  *Layout
	options Options
	parent  context.Context
	ctx     context.Context
	cancel  context.CancelCauseFunc
	began   time.Time
	tasks   []*task
	nodes   []*node
	onces   sync.Map // key to *once
	account memory.Account

	accounting sync.Mutex // held while the timesheets are read
	progressOf map[*vertex]*flow.Progress
	taps       sync.Map // an edge's first *output to its *tap

	peers      map[int]*peer // by member
	disconnect context.CancelFunc

	opened, openedElsewhere, started gate
	proceed, done                    chan struct{}
	finished                         map[*vertex]bool // in an earlier execution
	coordination

	// closeStarts and closeEnds count clean-ups, which are always awaited.
	closeStarts, closeEnds atomic.Int64
	unfinished             atomic.Bool // a processor was closed before it completed

	mu           sync.Mutex
	failures     []error
	memberScopes []*scope
}

// A gate is passed when all that it expects have arrived.
type gate struct {
	missing atomic.Int64
	passed  chan struct{}
}

func (g *gate) expect(n int) {
	g.missing.Store(int64(n) + 1)
	g.passed = make(chan struct{})
	g.arrive()
}

func (g *gate) arrive() {
	if g.missing.Add(-1) == 0 {
		close(g.passed)
	}
}

// Start begins an execution, which ends at the latest when ctx does.
func (l *Layout) Start(ctx context.Context, options Options) *Execution {
	x := &Execution{layout: l, options: options, parent: ctx, began: time.Now(), proceed: make(chan struct{}), done: make(chan struct{})}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	x.account.Budget = l.config.Budget
	x.findFinished()
	x.wire()
	x.opened.expect(len(x.tasks))
	x.openedElsewhere.expect(len(x.peers))
	x.started.expect(len(x.tasks))
	x.initCuts(x.nodes, options)
	connections := x.connect()
	go func() {
		defer close(x.done)
		defer connections.Wait()
		x.execute()
	}()
	return x
}

// findFinished notes the vertices that have nothing left to do. In a changed program, one may have new input.
func (x *Execution) findFinished() {
	x.finished = map[*vertex]bool{}
	for _, v := range x.layout.vertices {
		saved := x.options.Saved[v.Name]
		x.finished[v] = saved != nil && saved.Finished && !slices.ContainsFunc(v.in, func(e *edge) bool { return !x.finished[e.from] })
	}
}

// ErrStopped is returned by the methods of an execution that has failed or been cancelled. Wait says why.
var ErrStopped = errors.New("the execution has stopped")

// Started waits until all processors are ready for input. It returns the first cut, if that was asked for.
func (x *Execution) Started() (*Cut, error) {
	select {
	case <-x.started.passed:
	case <-x.ctx.Done():
		return nil, ErrStopped
	}
	for _, saved := range x.options.Saved {
		saved.Shares = nil // lets go of the snapshot's bytes
	}
	if x.firstBarrier == nil {
		return nil, nil
	}
	return x.awaitCut(x.firstBarrier)
}

// Proceed lets input move.
func (x *Execution) Proceed() { close(x.proceed) }

// Stopped is closed when the execution has failed or been cancelled.
func (x *Execution) Stopped() <-chan struct{} { return x.ctx.Done() }

// Cancel stops the execution. Wait then returns the cause, unless something failed first.
func (x *Execution) Cancel(cause error) {
	x.unfinished.Store(true)
	x.fail(cause, false)
}

// Wait returns when all processors have closed, with nil if they all completed.
func (x *Execution) Wait() error {
	defer x.cancel(nil)
	stuck := x.await(x.done)
	x.mu.Lock()
	defer x.mu.Unlock()
	var stopped error
	if failed := len(x.failures) > 0 && errors.Is(context.Cause(x.ctx), x.failures[0]); !failed && (stuck != nil || x.unfinished.Load()) {
		stopped = cancellation(x.parent)
	}
	return join(slices.Concat([]error{stopped}, x.failures, []error{stuck}))
}

// Counts returns the sums of what the processors have counted.
func (x *Execution) Counts() (sums flow.Counts) {
	for _, n := range x.nodes {
		sums = sums.Plus(n.counts())
	}
	return sums
}

// Weaker returns the sources and sinks that give less than the job's guarantee, by stage.
func (x *Execution) Weaker() map[string]flow.Guarantee {
	weaker := map[string]flow.Guarantee{}
	for _, n := range x.nodes {
		if n.vertex.Guarantee > x.options.Job.Guarantee && (!n.vertex.Source || !n.resumes.Load()) {
			weaker[n.vertex.Stage] = n.vertex.Guarantee
		}
	}
	return weaker
}

// Watermark returns the least watermark that has reached an end of the graph and is still open, or flow.NoWatermark.
func (x *Execution) Watermark() int64 {
	least := int64(math.MaxInt64)
	for _, n := range x.nodes {
		if at := n.shown.Load(); len(n.vertex.out) == 0 && at > flow.PartitionsKnown && !n.closed.Load() {
			least = min(least, at)
		}
	}
	if least == math.MaxInt64 {
		return flow.NoWatermark
	}
	return least
}

// cancellation returns an error that is both ctx's error and its cause.
func cancellation(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, ctx.Err()) {
		return cause
	}
	return fmt.Errorf("%w: %w", ctx.Err(), cause)
}

// join is [errors.Join], but a lone error stays as it is.
func join(errs []error) error {
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

func (x *Execution) execute() {
	defer x.endMemberScopes()
	creators := map[*vertex]func(flow.Host) (flow.Hooks, error){}
	for _, v := range x.layout.vertices {
		if !x.hosts(v) || x.finished[v] && len(x.options.Saved[v.Name].Shares) == 0 || x.options.Settling && !v.Transactional {
			continue
		}
		if x.ctx.Err() != nil || !x.guard(v.Vertex, func() (err error) {
			creators[v], err = v.Supply(x.newMemberScope(v))
			return err
		}) {
			x.unfinished.Store(true)
			return
		}
	}
	var finished sync.WaitGroup
	for _, t := range x.tasks {
		finished.Go(func() { t.run(creators) })
	}
	finished.Wait()
}

// await waits for the execution to end. Go cannot stop a goroutine, so if user code ignores
// the cancellation, it gives up and says where. The clean-up then runs when that code returns.
func (x *Execution) await(done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-x.ctx.Done():
	}
	for wait, seen := stopGrace, x.closeStarts.Load(); ; wait = 50 * time.Millisecond {
		select {
		case <-done:
			return nil
		case <-time.After(wait):
		}
		ended := x.closeEnds.Load()
		if ended == seen && x.closeStarts.Load() == ended {
			return x.stuckError()
		}
		seen = ended
	}
}

func (x *Execution) stuckError() error {
	var stages []string
	for _, t := range x.tasks {
		for _, n := range t.nodes {
			if name := strconv.Quote(n.vertex.Stage); !n.closed.Load() && !slices.Contains(stages, name) {
				stages = append(stages, name)
			}
		}
	}
	return fmt.Errorf("user code has not returned, and was left running, in one of the stages %s", strings.Join(stages, ", "))
}

// hosts reports whether any of a vertex's processors are on this member.
func (x *Execution) hosts(v *vertex) bool { return x.layout.config.Self < v.members }

func (x *Execution) clock() time.Duration { return time.Since(x.began) }

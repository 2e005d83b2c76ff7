// Package exec runs a graph on one member.
//
// Vertices that are joined one to one are fused into chains, and each copy of a
// chain is a task: one goroutine that pushes a batch through all its
// processors. Between tasks there is a queue per producer and consumer, on
// which the producer blocks when it is out of credit.
//
// The first failure cancels the execution's context. Tasks then unwind by a
// panic that passes through processors, so that these need not check whether
// each emission worked.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
)

// Config's zero value gives the defaults.
type Config struct {
	JobName     string
	Parallelism int // processors per vertex that sets none
	BatchSize   int
	NoFusion    bool
	Logger      *slog.Logger
}

// DefaultBatchSize keeps a batch and its scratch columns within a core's cache.
const DefaultBatchSize = 1024

// WithDefaults fills in what is not set.
func (c Config) WithDefaults() Config {
	c.Parallelism = cmp.Or(c.Parallelism, runtime.GOMAXPROCS(0))
	c.BatchSize = cmp.Or(c.BatchSize, DefaultBatchSize)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

// stopGrace is how long a failed or cancelled execution waits for user code to return.
const stopGrace = 750 * time.Millisecond

type execution struct {
	layout *Layout
	ctx    context.Context
	cancel context.CancelCauseFunc
	began  time.Time
	tasks  []*task
	onces  sync.Map // key to *once

	// closeStarts and closeEnds count clean-ups, which are always awaited.
	closeStarts, closeEnds atomic.Int64
	unfinished             atomic.Bool // a processor was closed before it completed

	mu           sync.Mutex
	failures     []error
	memberScopes []*scope
}

// Run executes the layout until all processors complete, one fails, or ctx is done.
func (l *Layout) Run(ctx context.Context) error {
	x := &execution{layout: l, began: time.Now()}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	defer x.cancel(nil)
	x.wire()

	done := make(chan struct{})
	go func() {
		defer close(done)
		x.execute()
	}()
	stuck := x.await(done)

	x.mu.Lock()
	defer x.mu.Unlock()
	var stopped error
	if failed := len(x.failures) > 0 && errors.Is(context.Cause(x.ctx), x.failures[0]); !failed && (stuck != nil || x.unfinished.Load()) {
		stopped = cancellation(ctx)
	}
	return join(slices.Concat([]error{stopped}, x.failures, []error{stuck}))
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

func (x *execution) execute() {
	defer x.endMemberScopes()
	creators := map[*vertex]func(flow.Host) (flow.Hooks, error){}
	for _, v := range x.layout.vertices {
		if x.ctx.Err() != nil || !x.guard(v.Vertex, func() (err error) {
			creators[v], err = v.Supply(x.newMemberScope(v))
			return err
		}) {
			x.unfinished.Store(true)
			return
		}
	}
	// No item moves until every processor is open, so a sink that cannot open costs no input.
	var opened, finished sync.WaitGroup
	opened.Add(len(x.tasks))
	for _, t := range x.tasks {
		finished.Go(func() { t.run(creators, &opened) })
	}
	finished.Wait()
}

// await waits for the execution to end. Go cannot stop a goroutine, so if user code ignores
// the cancellation, it gives up and says where. The clean-up then runs when that code returns.
func (x *execution) await(done <-chan struct{}) error {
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

func (x *execution) stuckError() error {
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

// abort is the panic that unwinds a task once the execution has stopped.
type abort struct{}

// guard runs a vertex's code and reports whether it succeeded. If not, the execution has stopped.
func (x *execution) guard(v *flow.Vertex, fn func() error) bool { return x.attempt(v, fn, false) }

// attempt is guard. Errors that follow the first are taken for its effects, unless they come from a clean-up.
func (x *execution) attempt(v *flow.Vertex, fn func() error, cleanUp bool) (ok bool) {
	var err error
	defer func() {
		if ok {
			return
		}
		switch value := recover(); {
		case value == any(abort{}):
			return
		case value != nil:
			err = flow.NewPanicError(value)
		case err == nil:
			err = errors.New("user code called runtime.Goexit")
		}
		x.fail(v.Blame(err), cleanUp)
	}()
	err = fn()
	return err == nil
}

func (x *execution) fail(err error, cleanUp bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if cleanUp || x.ctx.Err() == nil {
		x.failures = append(x.failures, err)
		x.cancel(err)
	}
}

func (x *execution) clock() time.Duration { return time.Since(x.began) }

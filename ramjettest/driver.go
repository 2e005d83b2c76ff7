// Package ramjettest tests pipelines, processors and aggregate operations on the real engine.
//
// A [Driver] runs a pipeline step by step, with event time under the test's
// control. The assertion sinks check what a pipeline writes. A [Script]
// and [CheckOp] run a user's code under conditions that production meets only now and then.
package ramjettest

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/job"
	"github.com/ramjet/ramjet/internal/plan"
	"github.com/ramjet/ramjet/sink"
)

// A Driver drives a pipeline step by step. Each step returns when the pipeline is at rest
// and its transactional sinks have committed. If the pipeline fails, so does the test.
//
// Build the whole pipeline first: the first step starts it. It stops when the test ends.
type Driver struct {
	t        testing.TB
	prefix   string // of failures
	member   *ramjet.Member
	pipeline *ramjet.Pipeline
	inputs   []input

	layout    *exec.Layout
	job       flow.Job
	x         *exec.Execution // nil before the first step and after the last
	watermark time.Time
}

// New returns a driver with an empty pipeline. Unless the options say otherwise it
// has one processor per stage, so that results come in the same order every time.
func New(t testing.TB, opts ...ramjet.Option) *Driver {
	defaults := []ramjet.Option{ramjet.Parallelism(1), ramjet.Logger(slog.New(slog.NewTextHandler(t.Output(), nil)))}
	member, err := ramjet.Start(context.Background(), ramjet.Config{Options: append(defaults, opts...)})
	if err != nil {
		t.Fatal("ramjettest:", err)
	}
	t.Cleanup(func() { _ = member.Close() }) // it has only memory
	d := &Driver{t: t, prefix: "ramjettest:", member: member, pipeline: member.NewPipeline(), job: flow.Job{Name: "test", ID: job.NewID()}}
	t.Cleanup(d.stop)
	return d
}

// Grid returns the grid of the driver's pipeline, which starts empty and outlasts Restart.
func (d *Driver) Grid() *grid.Grid { return d.member.Grid() }

// Pipeline returns the driver's pipeline, for bounded sources and side stages.
func (d *Driver) Pipeline() *ramjet.Pipeline { return d.pipeline }

// Output taps a stage. take returns the items that came since it was last called.
func (d *Driver) Output[T any](s ramjet.Stage[T]) (take func() []T) {
	d.t.Helper()
	d.mustNotHaveStarted()
	out := &collector[T]{}
	s.WriteTo(out.sink())
	return func() []T {
		d.t.Helper()
		if d.layout == nil {
			d.step(nil)
		}
		return out.take()
	}
}

// A collector holds what a sink has received.
type collector[T any] struct {
	mu    sync.Mutex
	items []T
}

func (c *collector[T]) sink() core.Sink[T] {
	return sink.Func(func(item T) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.items = append(c.items, item)
		return nil
	})
}

func (c *collector[T]) take() (items []T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	items, c.items = c.items, nil
	return items
}

// AdvanceTo moves the watermark of all inputs. Windows that end at it come out; timers fire once it has passed them.
func (d *Driver) AdvanceTo(watermark time.Time) {
	d.t.Helper()
	if !d.watermark.IsZero() && watermark.Before(d.watermark) {
		d.t.Fatalf("%s the watermark cannot go back from %v to %v", d.prefix, d.watermark, watermark)
	}
	d.watermark = watermark
	d.step(func() {
		for _, in := range d.inputs {
			in.advance(watermark)
		}
	})
}

// Restart takes a snapshot, encodes it, and starts the pipeline again from it.
func (d *Driver) Restart() {
	d.t.Helper()
	d.step(nil)
	saved, err := job.RoundTrip(d.layout, d.cut(exec.CutOptions{Saves: true, Halts: true}))
	d.check(err)
	d.stop()
	d.start(saved)
}

// Finish ends the inputs and waits for the pipeline to complete, so that open windows come out and timers fire.
func (d *Driver) Finish() {
	d.t.Helper()
	d.step(func() {
		for _, in := range d.inputs {
			in.end()
		}
		select {
		case <-d.x.Drained():
		case <-d.x.Stopped():
		}
	})
	d.x.Release()
	x := d.x
	d.x = nil
	d.check(x.Wait())
}

func (d *Driver) mustNotHaveStarted() {
	d.t.Helper()
	if d.layout != nil {
		d.t.Fatal(d.prefix, "the pipeline has started; add all inputs and outputs before the first step")
	}
}

// step starts the pipeline if need be, acts on it, and lets it come to rest.
func (d *Driver) step(act func()) {
	d.t.Helper()
	if d.layout == nil {
		var err error
		d.layout, err = (*plan.Pipeline)(d.pipeline).Compile()
		d.check(err)
		d.start(nil)
	}
	if d.x == nil {
		d.t.Fatal(d.prefix, "the pipeline has ended")
	}
	if act != nil {
		act()
	}
	d.cut(exec.CutOptions{})
}

func (d *Driver) start(saved map[string]*flow.SavedVertex) {
	d.t.Helper()
	d.job.Epoch++
	d.x = d.layout.Start(context.Background(), exec.Options{Job: d.job, Saved: saved, KeepsState: true})
	_, err := d.x.Started()
	d.check(err)
	d.x.Proceed()
	d.check(d.x.AwaitBoundedSources())
	d.check(d.x.AwaitCanCut())
}

// cut returns when all that was sent has had its full effect.
func (d *Driver) cut(options exec.CutOptions) *exec.Cut {
	d.t.Helper()
	cut, err := d.x.Cut(options)
	d.check(err)
	d.check(d.x.Commit(cut, true))
	return cut
}

var errStopped = errors.New("stopped by the test")

func (d *Driver) stop() {
	d.t.Helper()
	if x := d.x; x != nil {
		d.x = nil
		x.Cancel(errStopped)
		if err := x.Wait(); err != errStopped { //nolint:errorlint // with others joined to it, a clean-up has failed
			d.t.Error(d.prefix, err)
		}
	}
}

func (d *Driver) check(err error) {
	d.t.Helper()
	if errors.Is(err, exec.ErrStopped) {
		err, d.x = d.x.Wait(), nil
	}
	if err != nil {
		d.t.Fatal(d.prefix, err)
	}
}

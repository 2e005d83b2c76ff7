package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store/jetstream"
)

// A restartChild is one of the restart workload's two processes. Each passes once over the keys, and prints
// a line when it is ready. The first gives each key its state, and is ready when a snapshot holds them all.
// The second probes them, and is ready when it has found one with its state.
type restartChild struct {
	Dir   string
	Keys  int64
	Probe bool
}

func announceReady() { fmt.Println("ready") }

func (c restartChild) run(ctx context.Context) error {
	if c.Probe {
		return c.probe(ctx)
	}
	return c.load(ctx)
}

type restartCell = ramjet.Cell[int64, int64, int64]

// member starts a member whose job gives the numbers below c.Keys to visit, each with a key of its own.
// Then it calls exhausted.
//
// The source saves no position, so the second process cannot make up for lost state by reading again.
func (c restartChild) member(ctx context.Context, visit func(*restartCell, int64), exhausted func(*source.Buffer[int64]), out core.Sink[int64]) (durableMember, error) {
	return startDurableMember(ctx, jetstream.Embedded{Dir: c.Dir}, func(p *ramjet.Pipeline) {
		p.ReadFrom(numbersBelow(c.Keys, exhausted)).GroupBy(nthKey).Process(visit, nil).Named("state").WriteTo(out)
	})
}

// numbersBelow is a stream that saves no position. It calls exhausted whenever it has no more.
func numbersBelow(limit int64, exhausted func(*source.Buffer[int64])) core.Source[int64] {
	return source.Stream("numbers", newCursor).
		FillBuffer(func(_ context.Context, at *cursor, buf *source.Buffer[int64]) error {
			from, to := at.advance(limit)
			for n := from; n < to; n++ {
				buf.Add(n)
			}
			if buf.Len() == 0 {
				exhausted(buf)
			}
			return nil
		})
}

// runsUntil fails if the job stops before the event, which is the end of a context.
func runsUntil(event context.Context, job *ramjet.Job) error {
	if err := job.Wait(event); event.Err() == nil {
		return fmt.Errorf("the job stopped too soon: %w", err)
	}
	return nil
}

// load runs the job until the process is killed.
func (c restartChild) load(ctx context.Context) (err error) {
	loading, loaded := context.WithCancel(ctx)
	defer loaded()
	member, err := c.member(ctx,
		func(cell *restartCell, n int64) { cell.State = n + 1 },
		func(*source.Buffer[int64]) { loaded() },
		sink.Discard[int64]())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, member.Close()) }()

	job, err := member.submit(ctx)
	if err != nil {
		return err
	}
	if err := runsUntil(loading, job); err != nil {
		return err
	}
	if err := job.Snapshot(ctx); err != nil {
		return err
	}
	announceReady()
	return job.Wait(ctx)
}

// probe waits for the job that the member resumes by itself.
func (c restartChild) probe(ctx context.Context) (err error) {
	var intact int64
	member, err := c.member(ctx,
		func(cell *restartCell, n int64) {
			if cell.State == n+1 {
				cell.Emit(n)
			}
		},
		(*source.Buffer[int64]).Close,
		sink.Func(func(int64) error {
			if intact++; intact == 1 {
				announceReady()
			}
			return nil
		}))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, member.Close()) }()

	job, err := member.Job(ctx, durableJobName)
	if err != nil {
		return err
	}
	if err := job.Wait(ctx); err != nil {
		return err
	}
	if intact != c.Keys {
		return fmt.Errorf("%d of %d keys had their state", intact, c.Keys)
	}
	return nil
}

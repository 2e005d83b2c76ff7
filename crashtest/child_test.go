package crashtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store/jetstream"
	"github.com/ramjet/ramjet/window"
)

// The child says these on its standard output, so that the parent can time a kill.
const (
	saysStarted = "started"
	saysCommit  = "commit"
	saysEnd     = "end"
)

// runChild runs the job in dir to its end.
func runChild(dir, parallelism string) error {
	cores, err := strconv.Atoi(parallelism)
	if err != nil {
		return err
	}
	ctx := context.Background()
	member, err := ramjet.Start(ctx, ramjet.Config{
		Store: jetstream.Embedded{Dir: filepath.Join(dir, "data")}, Jobs: []ramjet.Definition{everything},
		Options: []ramjet.Option{ramjet.Parallelism(cores)},
		Logger:  slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		return err
	}
	job, err := member.Job(ctx, everything.Name())
	if errors.Is(err, ramjet.ErrNotFound) {
		job, err = member.Submit(ctx, everything, dir, ramjet.JobConfig{SnapshotInterval: 15 * time.Millisecond, Retries: -1})
	}
	if err == nil {
		if job.Snapshot(ctx) == nil { // otherwise the job has ended
			fmt.Println(saysStarted)
		}
		err = job.Wait(ctx)
	}
	return errors.Join(err, member.Close())
}

type event struct {
	Kind, Key    string
	Millis, Size int64
}

func parse(line string) (e event, err error) {
	_, err = fmt.Sscan(line, &e.Kind, &e.Key, &e.Millis, &e.Size)
	return e, err
}

func keyOf(e event) string { return e.Key }
func sizeOf(e event) int64 { return e.Size }

type history struct {
	Sizes []int64
	Timer time.Time
}

var everything = ramjet.Define("everything", func(p *ramjet.Pipeline, dir string) error {
	const ms = time.Millisecond
	out := func(name string) sink.Files[string] { return sink.Lines(filepath.Join(dir, "out", name)) }
	toLate, late := p.Side[event]()
	toBad, bad := p.Side[core.DeadLetter]()
	printed(late).WriteTo(out("late"))
	printed(bad).Map(func(line string) string { return strings.ReplaceAll(line, dir, "") }).WriteTo(out("bad"))

	lines := p.ReadFrom(source.FileWatcher(filepath.Join(dir, "in")).From(source.FromOldest))
	lines.WriteTo(out("lines"))
	events := lines.TryMap(parse).DeadLetters(toBad).
		WithTimestamps(func(e event) time.Time { return time.UnixMilli(e.Millis) }, 50*ms, ramjet.IdleAfter(0))
	keyed := events.GroupBy(keyOf)

	printed(keyed.Window(window.Sliding(1000*ms, 100*ms)).Aggregate(aggregate.Both(aggregate.Sum(sizeOf), aggregate.Max(sizeOf)))).WriteTo(out("sliding"))
	printed(keyed.Window(window.Session(300 * ms)).LateTo(toLate).Aggregate(aggregate.Count[event]())).WriteTo(out("sessions"))
	printed(events.Window(window.Tumbling(5000 * ms)).Aggregate(aggregate.Count[event]())).WriteTo(out("totals").Single("totals.txt"))

	kind := func(kind string) ramjet.KeyedStage[string, event] {
		return events.Filter(func(e event) bool { return e.Kind == kind }).GroupBy(keyOf)
	}
	kind("order").Join(kind("payment"), join.Full().Within(0, 200*ms), func(_ string, order, payment join.Side[event]) string {
		return fmt.Sprint(order, payment)
	}).WriteTo(out("join"))

	type cell = ramjet.Cell[string, history, string]
	processed := keyed.Process(func(c *cell, e event) {
		c.CancelTimer(c.State.Timer)
		c.State.Sizes, c.State.Timer = append(c.State.Sizes, e.Size), c.Time().Add(400*ms)
		c.SetTimer(c.State.Timer)
	}, func(c *cell) {
		if c.Draining() {
			fmt.Println(saysEnd)
			time.Sleep(ms)
		}
		c.Emit(fmt.Sprint(c.Key, c.State.Sizes, c.Draining()))
		c.Clear()
	})
	processed.WriteTo(out("process"))
	processed.WriteTo(sink.Transactional("tripwire", func(core.Context) (tripwire, error) { return tripwire{}, nil }))
	return nil
})

func printed[T any](s ramjet.Stage[T]) ramjet.Stage[string] {
	return s.Map(func(item T) string { return fmt.Sprint(item) })
}

// A tripwire is a sink that says when it commits, which is when the file sinks do.
type tripwire struct{}

func (tripwire) Begin(context.Context, string) error                         { return nil }
func (tripwire) Write(context.Context, []string) error                       { return nil }
func (tripwire) Prepare(context.Context) (int, error)                        { return 0, nil }
func (tripwire) AbortStale(context.Context, string, func(string) bool) error { return nil }
func (tripwire) Close() error                                                { return nil }

func (tripwire) Commit(context.Context, int) error {
	fmt.Println(saysCommit)
	time.Sleep(2 * time.Millisecond)
	return nil
}

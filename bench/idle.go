package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/bench/internal/checksum"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store/jetstream"
	"github.com/ramjet/ramjet/window"
)

const idleJobs = 10

// idleSources give nothing. The last argument is an empty directory.
var idleSources = map[string]func(p *ramjet.Pipeline, dir string) ramjet.Stage[string]{
	"polled source": func(p *ramjet.Pipeline, _ string) ramjet.Stage[string] {
		return p.ReadFrom(source.Stream("poll", func(core.Context) (int, error) { return 0, nil }).
			FillBuffer(func(context.Context, int, *source.Buffer[string]) error { return nil })).WithTimestamps(now, time.Second)
	},
	"channel": func(p *ramjet.Pipeline, _ string) ramjet.Stage[string] {
		return p.ReadFrom(source.Channel(make(chan string))).WithIngestionTimestamps()
	},
	"file watcher": func(p *ramjet.Pipeline, dir string) ramjet.Stage[string] {
		return p.ReadFrom(source.FileWatcher(dir)).WithTimestamps(now, time.Second, ramjet.IdleAfter(time.Second))
	},
	"map journal": func(p *ramjet.Pipeline, _ string) ramjet.Stage[string] {
		return p.ReadFrom(source.MapJournal[string, string]("quiet", source.FromCurrent)).
			Map(func(e grid.Entry[string, string]) string { return e.Value }).WithTimestamps(now, time.Second)
	},
}

func now(string) time.Time { return time.Now() }

func (b *benchmark) measureIdle(ctx context.Context) report {
	c := &comparison{title: "idle: a durable member with ten windowed jobs that have no input", yardstick: "time, ms", figure: "CPU, ms"}
	for _, name := range []string{"polled source", "channel", "file watcher", "map journal"} {
		log.Printf("%-12s %s", "idle", name)
		task := idleChild{Source: name, Scratch: b.scratch, Length: time.Duration(b.scaled(int64(10 * time.Second)))}
		out, err := child{Idle: &task}.report[outcome](ctx, checksum.Tally{})
		c.note(name, err)
		c.add(compared{name: name, yardstick: out.Elapsed.Seconds() * 1000, figure: out.CPU.Seconds() * 1000, most: 0.01})
	}
	return c
}

// An idleChild reports the CPU time that it uses, once its jobs have been idle for half as long as it then measures.
type idleChild struct {
	Source, Scratch string
	Length          time.Duration
}

func (c idleChild) run(ctx context.Context) (err error) {
	data, dataErr := os.MkdirTemp(c.Scratch, "idle-")
	empty, emptyErr := os.MkdirTemp(c.Scratch, "empty-")
	if err := errors.Join(dataErr, emptyErr); err != nil {
		return err
	}
	member, err := ramjet.Start(ctx, ramjet.Config{Store: jetstream.Embedded{Dir: data}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, member.Close()) }()
	def := ramjet.Define("idle", func(p *ramjet.Pipeline, _ struct{}) error {
		idleSources[c.Source](p, empty).GroupBy(func(s string) string { return s }).
			Window(window.Tumbling(time.Second)).Aggregate(aggregate.Count[string]()).
			WriteTo(sink.Discard[window.Keyed[string, int64]]())
		return nil
	})
	jobs := make([]*ramjet.Job, idleJobs)
	for i := range jobs {
		if jobs[i], err = member.Submit(ctx, def, struct{}{}, ramjet.JobConfig{Name: fmt.Sprint("idle-", i)}); err != nil {
			return err
		}
	}
	time.Sleep(c.Length / 2)
	before := cpuTime()
	time.Sleep(c.Length)
	out := outcome{Elapsed: c.Length, CPU: cpuTime() - before}
	for _, job := range jobs {
		if info, err := job.Info(ctx); err != nil || info.Cause != nil {
			return errors.Join(err, info.Cause)
		}
	}
	return printJSON(out)
}

package main

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store/jetstream"
)

const snapshotKeys = 2 * million

// measureSnapshots times a durable job's snapshot and its restore, beside a Go map that gob writes to a synced file and reads back.
func (b *benchmark) measureSnapshots(ctx context.Context) report {
	type basket struct {
		Owner  string
		Prices []int64
	}
	keys := b.scaled(snapshotKeys)
	c := &comparison{title: fmt.Sprintf("snapshots: ns a key, of %d", keys), yardstick: "gob", figure: "Ramjet"}
	savedState[int64, int64]{"numbers", keys, nthKey, func(n int64) int64 { return n }}.compare(ctx, c, b.scratch)
	savedState[string, basket]{
		"strings and slices", keys,
		func(n int64) string { return fmt.Sprint("customer-", n) },
		func(n int64) basket { return basket{fmt.Sprint("owner-", n), []int64{n, n & 1023, 7}} },
	}.compare(ctx, c, b.scratch)
	return c
}

// A savedState has an entry for each of the numbers below keys.
type savedState[K comparable, S any] struct {
	name  string
	keys  int64
	key   func(int64) K
	state func(int64) S
}

type saveTimes struct{ save, restore time.Duration }

func (s savedState[K, S]) compare(ctx context.Context, c *comparison, scratch string) {
	log.Printf("%-12s %s", "snapshots", s.name)
	dir := filepath.Join(scratch, s.name)
	loop, err := s.timeGob(dir + ".gob")
	c.note(s.name, err)
	runtime.GC()
	job, err := s.timeJob(ctx, dir)
	c.note(s.name, err)
	perKey := func(d time.Duration) float64 { return float64(d) / float64(s.keys) }
	c.add(compared{name: s.name + ": snapshot", yardstick: perKey(loop.save), figure: perKey(job.save)},
		compared{name: s.name + ": restore", yardstick: perKey(loop.restore), figure: perKey(job.restore)})
}

func (s savedState[K, S]) timeGob(path string) (took saveTimes, err error) {
	states := map[K]S{}
	for n := range s.keys {
		states[s.key(n)] = s.state(n)
	}
	file, err := os.Create(path) //nolint:gosec // in the scratch directory
	if err != nil {
		return took, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if took.save, err = timeCall(func() error { return errors.Join(gob.NewEncoder(file).Encode(states), file.Sync()) }); err != nil {
		return took, err
	}
	took.restore, err = timeCall(func() error {
		_, err := file.Seek(0, 0)
		return errors.Join(err, gob.NewDecoder(bufio.NewReader(file)).Decode(new(map[K]S)))
	})
	return took, err
}

// timeJob takes a restore to last from Resume until an item has passed the stage, whose source starts again from 0.
func (s savedState[K, S]) timeJob(ctx context.Context, dir string) (took saveTimes, err error) {
	var resumed atomic.Bool
	loading, loaded := context.WithCancel(ctx)
	defer loaded()
	restoring, restored := context.WithCancel(ctx)
	defer restored()
	member, err := startDurableMember(ctx, jetstream.Embedded{Dir: dir}, func(p *ramjet.Pipeline) {
		p.ReadFrom(numbersBelow(s.keys, func(*source.Buffer[int64]) { loaded() })).GroupBy(s.key).
			Process(func(c *ramjet.Cell[K, S, int64], n int64) {
				if c.State = s.state(n); resumed.Load() {
					c.Emit(n)
				}
			}, nil).Named("state").
			WriteTo(sink.Func(func(int64) error { restored(); return nil }))
	})
	if err != nil {
		return took, err
	}
	defer func() { err = errors.Join(err, member.Close()) }()
	job, err := member.Submit(ctx, member.definition, struct{}{}, ramjet.JobConfig{SnapshotInterval: time.Hour, Retries: -1})
	if err == nil {
		err = runsUntil(loading, job)
	}
	if err == nil {
		took.save, err = timeCall(func() error { return job.Snapshot(ctx) })
	}
	if err == nil {
		err = job.Suspend(ctx)
	}
	if resumed.Store(true); err == nil {
		runtime.GC()
		took.restore, err = timeCall(func() error { return errors.Join(job.Resume(ctx), runsUntil(restoring, job)) })
	}
	return took, err
}

func timeCall(call func() error) (time.Duration, error) {
	begin := time.Now()
	err := call()
	return time.Since(begin), err
}

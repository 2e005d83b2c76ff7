package main

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
)

// A copier reads a remote map as bytes, a partition at a time. It follows a partition's journal from just before its
// scan: events that the scan has already seen are applied again, which ends in the same entries.
type copier struct {
	ctx     core.Context
	remote  *hzclient.Collection
	scanner *hzclient.Scanner
	journal *hzclient.Journal // nil for a plain copy

	// next has the journal's sequence to go on from, for each partition that has been scanned.
	next     []int64
	followed int
	arrivals chan hzclient.Events

	// schemas stores each Compact schema in the grid when it is first asked for.
	schemas   *hzwire.Schemas
	schemaErr error
}

func openCopier(ctx core.Context, target hzclient.Target, from, to shard.Name, follow bool) (*copier, error) {
	local, err := (*shard.Service)(ctx.Grid).Collection(to)
	if err != nil {
		return nil, err
	}
	remote, err := target.Open(ctx, from)
	if err != nil {
		return nil, final(err)
	}
	c := &copier{ctx: ctx, remote: remote, scanner: remote.NewScanner(nil), arrivals: make(chan hzclient.Events, remote.Partitions())}
	c.schemas = hzwire.NewSchemas(func(id int64) (*hzwire.Schema, error) {
		schema, err := remote.Schemas().Find(id)
		if err == nil {
			err = local.Publish(ctx, []*hzwire.Schema{schema})
		}
		c.schemaErr = errors.Join(c.schemaErr, err)
		return schema, err
	})
	if follow {
		c.journal = remote.NewJournal()
		_, err = c.journal.Ranges(ctx, 0)
	} else {
		ctx.Progress().Expect(int64(remote.Partitions()))
	}
	return c, final(err)
}

func (c *copier) advance(partitions int) {
	if c.journal == nil {
		c.ctx.Progress().Advance(int64(partitions))
	}
}

// final keeps the job from being retried for an error that will not pass.
func final(err error) error {
	if err == nil || hzclient.MayPass(err) {
		return err
	}
	return &core.MismatchError{Err: err}
}

func (c *copier) Save(w *core.StateWriter) error {
	w.Put("cluster", c.remote.Cluster())
	w.Put("next", slices.Clone(c.next))
	return nil
}

func (c *copier) Restore(saved *core.StateReader) error {
	clusters, clusterErr := saved.All[string]("cluster")
	if slices.ContainsFunc(clusters, func(id string) bool { return id != c.remote.Cluster() }) {
		return &core.MismatchError{Err: c.remote.Errorf("cannot go on from the job's snapshot: %w", hzclient.ErrNewCluster)}
	}
	next, err := saved.All[[]int64]("next")
	c.next = slices.Concat(next...)
	c.advance(len(c.next))
	return errors.Join(clusterErr, err)
}

func (c *copier) Fill(ctx context.Context, out *core.Outbox[change]) (done bool, err error) {
	for ; c.journal != nil && c.followed < len(c.next); c.followed++ {
		c.follow(hzclient.Place{Partition: c.followed, Sequence: c.next[c.followed]})
	}
	for range len(c.arrivals) {
		if err := c.take(<-c.arrivals, out); err != nil {
			return false, err
		}
	}
	switch {
	case len(c.next) < c.remote.Partitions():
		return false, c.scan(ctx, len(c.next), out)
	case c.journal == nil:
		return true, nil
	}
	select {
	case run := <-c.arrivals:
		return false, c.take(run, out)
	case <-time.After(5 * time.Millisecond): // a barrier may be waiting
		return false, nil
	}
}

func (c *copier) scan(ctx context.Context, partition int, out *core.Outbox[change]) error {
	var next int64
	if c.journal != nil {
		held, err := c.journal.Ranges(ctx, partition)
		if err != nil {
			return err
		}
		next = held[0].Newest + 1
	}
	batches, err := c.scanner.Scan(ctx, partition)
	if err != nil {
		return err
	}
	for _, batch := range batches {
		for key, value := range batch.Entries() {
			c.add(key, value, out)
		}
	}
	c.next = append(c.next, next)
	c.advance(1)
	return c.schemaErr
}

func (c *copier) follow(at hzclient.Place) {
	c.ctx.Go(func(ctx context.Context) error {
		for {
			run, err := c.journal.Read(ctx, at)
			if err != nil && ctx.Err() == nil {
				return err
			}
			if err != nil {
				return nil
			}
			select {
			case c.arrivals <- run:
				at.Sequence = run.End()
			case <-ctx.Done():
				return nil
			}
		}
	})
}

func (c *copier) take(run hzclient.Events, out *core.Outbox[change]) error {
	if run.First != run.Asked.Sequence {
		return &core.MismatchError{Err: c.remote.Errorf("its journal has dropped events that the mirror needs; raise the journal's capacity, and mirror into an empty map")}
	}
	c.next[run.Asked.Partition] = run.End()
	err := c.journal.Each(run, run.First, func(e *shard.Event) error {
		if e.Kind == shard.Added || e.Kind == shard.Updated {
			c.add(e.Key, e.New, out)
		} else {
			c.add(e.Key, nil, out)
		}
		return nil
	})
	return errors.Join(err, c.schemaErr)
}

func (c *copier) add(key, value hzwire.Data, out *core.Outbox[change]) {
	c.storeSchemas(key)
	c.storeSchemas(value)
	out.Add(change{bytes.Clone(key), bytes.Clone(value)})
}

// storeSchemas reads all of a value, as any part of it may bring a new schema. What cannot be read is copied all the same.
func (c *copier) storeSchemas(d hzwire.Data) {
	if v, err := hzwire.ValueOf(d); err == nil && v.Kind() >= hzwire.Array && !v.FromJSON() {
		_, _ = hzwire.ToJSON(d, c.schemas, 1<<20+len(d)<<10)
	}
}

func (c *copier) Close() error { return nil }

package source

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ramjet/ramjet/core"
)

// listEvery is how often a partitioned source looks for new partitions.
const listEvery = time.Second

// A partitionReader reads one processor's partitions in turn.
type partitionReader[C, P, T any] struct {
	source Partitioned[C, P, T]
	ctx    core.Context
	state  C
	roster *roster[P]

	ownPartitions[P]
	announced int // how many of Open the outbox knows
	next      int // in Open
	listedAt  time.Time
	filled    bool
	restored  bool
	buf       TimestampedBuffer[T]
}

// ownPartitions are the partitions of one processor, as it stores them in a snapshot.
type ownPartitions[P any] struct {
	Open    []partition[P]
	Closing []partition[P] // read to their ends, which have yet to be acknowledged
	Closed  []string
}

const partitionsStateName = "partitions"

func (r *partitionReader[C, P, T]) Save(w *core.StateWriter) error {
	r.claim()
	w.Put(partitionsStateName, r.ownPartitions)
	return nil
}

func (r *partitionReader[C, P, T]) Restore(reader *core.StateReader) error {
	all, err := reader.All[ownPartitions[P]](partitionsStateName)
	r.restored = true
	owns := func(name string) bool { return r.roster.owner(name) == r.ctx.GlobalIndex }
	for _, saved := range all {
		for _, p := range saved.Open {
			if owns(p.Name) {
				r.roster.restore(p)
			}
		}
		for _, p := range saved.Closing {
			if owns(p.Name) {
				r.roster.restoreClosed(p.Name)
				r.retire(p)
			}
		}
		for _, name := range saved.Closed {
			if owns(name) {
				r.roster.restoreClosed(name)
				r.Closed = append(r.Closed, name)
			}
		}
	}
	return err
}

// Start lists the partitions, so that the first snapshot has the positions at which they start.
func (r *partitionReader[C, P, T]) Start() error {
	if r.source.first != nil && !r.restored {
		return r.list(r.ctx, r.source.first, 0)
	}
	return r.list(r.ctx, r.source.list, 0)
}

func (r *partitionReader[C, P, T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if !r.filled && r.ctx.LocalIndex == 0 { // not before, as the roster must have all processors' first listings
		r.ctx.Go(r.roster.agreeOnEnd)
	}
	r.filled = true
	switch ticket, mustList, ended := r.roster.poll(); {
	case ended:
		return true, nil
	case mustList || time.Since(r.listedAt) >= listEvery:
		if err := r.list(ctx, r.source.list, ticket); err != nil {
			return false, err
		}
	}
	for r.claim(); r.announced < len(r.Open); r.announced++ {
		out.Open(r.Open[r.announced].Name)
	}
	if len(r.Open) == 0 {
		out.Open()
	}
	for range len(r.Open) {
		if err := r.readNext(ctx, out); err != nil || r.buf.Len() > 0 {
			return false, err
		}
	}
	return false, nil
}

func (r *partitionReader[C, P, T]) Close() error { return nil }

func (r *partitionReader[C, P, T]) list(ctx context.Context, list func(context.Context, C) (map[string]P, error), ticket int) error {
	listed, err := list(ctx, r.state)
	if err != nil {
		return fmt.Errorf("listing the partitions: %w", err)
	}
	r.listedAt = time.Now()
	r.roster.enrol(listed, ticket)
	return nil
}

func (r *partitionReader[C, P, T]) claim() {
	r.Open = append(r.Open, r.roster.claim(r.ctx.GlobalIndex)...)
}

func (r *partitionReader[C, P, T]) readNext(ctx context.Context, out *core.Outbox[T]) error {
	r.next %= len(r.Open)
	p := &r.Open[r.next]
	r.buf.reset()
	closed, err := false, r.source.fill(ctx, r.state, p.Name, &p.Position, &r.buf)
	if err == nil {
		closed, err = r.buf.handOver(out, p.Name)
	}
	switch {
	case err != nil:
		return fmt.Errorf("partition %q: %w", p.Name, err)
	case closed:
		out.Close(p.Name)
		r.retire(*p)
		r.Open = slices.Delete(r.Open, r.next, r.next+1)
		r.announced--
		r.roster.closeOne()
		return nil
	case r.buf.plain.caughtUp():
		out.CaughtUp(p.Name)
	}
	r.next++
	return nil
}

// retire records a partition that has been read to its end.
func (r *partitionReader[C, P, T]) retire(p partition[P]) {
	if r.source.ack == nil {
		r.Closed = append(r.Closed, p.Name)
	} else {
		r.Closing = append(r.Closing, p)
	}
}

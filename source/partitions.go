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

// Partitions makes a source whose input has partitions, each with an order and
// a watermark of its own. The engine gives each to one processor, by a hash of its name.
//
// list returns the partitions and the position at which to start each. It is
// called at the start and then about once a second, between fills. A partition
// is started once, and read until it is closed even if it leaves the list.
//
// fill reads from *pos and advances it. It is called for a processor's
// partitions in turn, so with nothing ready it should return and not wait.
// Closing buf ends the partition. The source ends when there have been
// partitions, all have been closed, and one more call of list gives no new one.
func (b TimestampedBuilder[C]) Partitions[P, T any](
	list func(context.Context, C) (map[string]P, error),
	fill func(ctx context.Context, c C, partition string, pos *P, buf *TimestampedBuffer[T]) error,
) Partitioned[C, P, T] {
	return Partitioned[C, P, T]{b.def.require("list", list != nil).require("fill", fill != nil), list, fill}
}

// A Partitioned is a source of T with a state C for each processor and a position P for each partition.
type Partitioned[C, P, T any] struct {
	def  definition[C]
	list func(context.Context, C) (map[string]P, error)
	fill func(context.Context, C, string, *P, *TimestampedBuffer[T]) error
}

// Destroy is as [Custom.Destroy].
func (s Partitioned[C, P, T]) Destroy(destroy func(C) error) Partitioned[C, P, T] {
	s.def = s.def.withDestroy(destroy)
	return s
}

// Distributed divides the partitions among localParallelism processors on each member, in place of one in all.
func (s Partitioned[C, P, T]) Distributed(localParallelism int) Partitioned[C, P, T] {
	s.def = s.def.distribute(localParallelism)
	return s
}

// SourceVertex implements [core.Source].
func (s Partitioned[C, P, T]) SourceVertex() core.SourceVertex[T] {
	return s.def.vertex(func(member core.Context) binder[C, T] {
		roster := newRoster[P](member.TotalParallelism)
		return func(ctx core.Context, state C) fillFunc[T] {
			return (&partitionReader[C, P, T]{source: s, state: state, roster: roster, index: ctx.GlobalIndex}).fill
		}
	})
}

// A partitionReader reads one processor's partitions in turn.
type partitionReader[C, P, T any] struct {
	source Partitioned[C, P, T]
	state  C
	roster *roster[P]
	index  int

	listedAt time.Time
	open     []partition[P]
	next     int // in open
	buf      TimestampedBuffer[T]
}

func (r *partitionReader[C, P, T]) fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if exhausted := r.roster.exhausted(); exhausted || time.Since(r.listedAt) >= listEvery {
		listed, err := r.source.list(ctx, r.state)
		if err != nil {
			return false, fmt.Errorf("listing the partitions: %w", err)
		}
		if ended := r.roster.enrol(listed, exhausted); ended {
			return true, nil
		}
		r.listedAt = time.Now()
	}
	for _, p := range r.roster.claim(r.index) {
		r.open = append(r.open, p)
		out.Open(p.name)
	}
	if len(r.open) == 0 {
		out.Open()
	}
	for range len(r.open) {
		if err := r.readNext(ctx, out); err != nil || r.buf.Len() > 0 {
			return false, err
		}
	}
	return false, nil
}

func (r *partitionReader[C, P, T]) readNext(ctx context.Context, out *core.Outbox[T]) error {
	r.next %= len(r.open)
	p := &r.open[r.next]
	r.buf.reset()
	closed, err := false, r.source.fill(ctx, r.state, p.name, &p.position, &r.buf)
	if err == nil {
		closed, err = r.buf.handOver(out, p.name)
	}
	switch {
	case err != nil:
		return fmt.Errorf("partition %q: %w", p.name, err)
	case closed:
		out.Close(p.name)
		r.open = slices.Delete(r.open, r.next, r.next+1)
		r.roster.closeOne()
		return nil
	case r.buf.Len() == 0:
		out.CaughtUp(p.name)
	}
	r.next++
	return nil
}

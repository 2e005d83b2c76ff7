package source

import (
	"context"
	"slices"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
)

// Partitions makes a source whose input has partitions, each with an order and
// a watermark of its own. The engine gives each to one processor in the cluster, by a hash of its name;
// names that differ only in a number at their end are spread evenly.
//
// list returns the partitions and the position at which to start each. It is
// called at the start and then about once a second, between fills. A partition
// is started once, and read until it is closed even if it leaves the list. In a
// cluster every member calls list, and all must come to see the same partitions.
//
// fill reads from *pos and advances it. It is called for a processor's
// partitions in turn, so with nothing ready it should return and not wait.
// Closing buf ends the partition. The source ends when there have been
// partitions, all have been closed, and one more call of list gives no new one.
//
// The source is fault-tolerant: snapshots hold each partition's position, from the first listing on,
// and a saved position wins over a listed one. [core.StateWriter] says what P may hold.
func (b TimestampedBuilder[C]) Partitions[P, T any](
	list func(context.Context, C) (map[string]P, error),
	fill func(ctx context.Context, c C, partition string, pos *P, buf *TimestampedBuffer[T]) error,
) Partitioned[C, P, T] {
	return Partitioned[C, P, T]{def: b.def.require("list", list != nil).require("fill", fill != nil), list: list, fill: fill}
}

// A Partitioned is a source of T with a state C for each processor and a position P for each partition.
type Partitioned[C, P, T any] struct {
	def   definition[C]
	list  func(context.Context, C) (map[string]P, error)
	fill  func(context.Context, C, string, *P, *TimestampedBuffer[T]) error
	ack   func(context.Context, C, string, P) error      // may be nil
	first func(context.Context, C) (map[string]P, error) // may be nil
}

// FirstListing sets a function that takes the place of list once, when the source starts with no saved
// state. So a source can begin at the present, and still read the partitions that come later from their beginnings.
func (s Partitioned[C, P, T]) FirstListing(list func(context.Context, C) (map[string]P, error)) Partitioned[C, P, T] {
	s.def, s.first = s.def.require("first list", list != nil), list
	return s
}

// Committed sets a function that acknowledges input. It is called between fills, once a snapshot
// that holds pos has been committed and a crash can no longer lose the results of what came before
// pos; see [core.Committer]. A run that keeps no snapshots calls it after its sinks have committed.
//
// pos is a deep copy of the position as it was then. An execution acknowledges a position only once,
// but after a restore the first commit acknowledges every partition again, so ack must be idempotent.
func (s Partitioned[C, P, T]) Committed(ack func(ctx context.Context, c C, partition string, pos P) error) Partitioned[C, P, T] {
	s.def, s.ack = s.def.require("ack", ack != nil), ack
	return s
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

// Permission is as for [Custom.Permission].
func (s Partitioned[C, P, T]) Permission(permission string) Partitioned[C, P, T] {
	s.def.permissions = append(slices.Clip(s.def.permissions), access.Permission(permission))
	return s
}

// SourceVertex implements [core.Source].
func (s Partitioned[C, P, T]) SourceVertex() core.SourceVertex[T] {
	v := s.def.vertex(func(member core.Context) binder[C, T] {
		roster := newRoster[P](member)
		return func(ctx core.Context, state C) core.SourceProcessor[T] {
			r := &partitionReader[C, P, T]{source: s, ctx: ctx, state: state, roster: roster}
			if s.ack == nil {
				return r
			}
			return &acknowledger[C, P, T]{partitionReader: r, acknowledged: map[string]P{}}
		}
	})
	v.Resumes = true
	return v
}

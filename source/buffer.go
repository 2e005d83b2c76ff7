package source

import (
	"errors"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// A Buffer takes the items of one call of a fill function. It has no size
// limit, is valid only during that call, and is not safe for concurrent use.
type Buffer[T any] struct {
	items    []T
	closed   bool
	closedAt int // the number of items when it was closed
	rejected []rejection
	behind   bool

	_ flow.Gap
}

type rejection struct {
	position int64
	record   string
	cause    error
}

// Add adds an item. Adding after Close fails the job.
func (b *Buffer[T]) Add(item T) { b.items = append(b.items, item) }

// Reject makes a dead letter of a record that cannot be read. If the stage takes no dead letters, cause fails the job.
func (b *Buffer[T]) Reject(position int64, record string, cause error) {
	b.rejected = append(b.rejected, rejection{position, record, cause})
}

// Behind says that there may be input which has not arrived yet, as while a request is under way or
// a server is down. A fill that adds nothing is otherwise taken to be caught up, and may make its input idle.
func (b *Buffer[T]) Behind() { b.behind = true }

// Len returns the number of items added in this call of the fill function.
func (b *Buffer[T]) Len() int { return len(b.items) }

// Close says that the input has ended. The items added so far are delivered,
// and the fill function is not called again.
func (b *Buffer[T]) Close() {
	if !b.closed {
		b.closed, b.closedAt = true, len(b.items)
	}
}

func (b *Buffer[T]) caughtUp() bool { return len(b.items) == 0 && len(b.rejected) == 0 && !b.behind }

func (b *Buffer[T]) reset() { *b = Buffer[T]{items: recycle(b.items)} }

// handOver lends the items to out, and reports whether the buffer was closed.
func (b *Buffer[T]) handOver(out *core.Outbox[T], partition string, stamps core.Stamps) (closed bool, err error) {
	if b.closed && len(b.items) > b.closedAt {
		return false, errors.New("the fill function added an item after it closed the buffer")
	}
	out.AddBatch(partition, core.Batch[T]{Items: b.items, Stamps: stamps})
	for _, r := range b.rejected {
		if err := out.Reject(partition, r.position, r.record, r.cause); err != nil {
			return false, err
		}
	}
	if b.behind {
		out.Behind()
	}
	return b.closed, nil
}

// A TimestampedBuffer is a [Buffer] whose items have event times.
type TimestampedBuffer[T any] struct {
	times, positions []int64
	plain            Buffer[T]
}

// Add adds an item with its event time, which is kept to the millisecond. Adding after Close fails the job.
func (b *TimestampedBuffer[T]) Add(item T, at time.Time) {
	b.plain.items = append(b.plain.items, item)
	b.times = append(b.times, at.UnixMilli())
}

// AddUnixMilli is Add for input whose times are Unix milliseconds already, which spares two conversions.
func (b *TimestampedBuffer[T]) AddUnixMilli(item T, at int64) {
	b.plain.items = append(b.plain.items, item)
	b.times = append(b.times, at)
}

// AddFrom is AddUnixMilli for an item whose position in the input is known. A stage that
// fails on the item names that position, if all the items of this fill were added in this way.
func (b *TimestampedBuffer[T]) AddFrom(position int64, item T, at int64) {
	b.AddUnixMilli(item, at)
	b.positions = append(b.positions, position)
}

// Reject is as [Buffer.Reject].
func (b *TimestampedBuffer[T]) Reject(position int64, record string, cause error) {
	b.plain.Reject(position, record, cause)
}

// Behind is as [Buffer.Behind]. In a [Partitioned] source it speaks of the partition.
func (b *TimestampedBuffer[T]) Behind() { b.plain.Behind() }

// Len returns the number of items added in this call of the fill function.
func (b *TimestampedBuffer[T]) Len() int { return b.plain.Len() }

// Close says that the input has ended or, in a [Partitioned] source, the
// partition. The items added so far are delivered.
func (b *TimestampedBuffer[T]) Close() { b.plain.Close() }

func (b *TimestampedBuffer[T]) reset() {
	b.plain.reset()
	b.times, b.positions = recycle(b.times), recycle(b.positions)
}

func (b *TimestampedBuffer[T]) handOver(out *core.Outbox[T], partition string) (closed bool, err error) {
	stamps := core.Stamps{Times: b.times}
	if len(b.positions) == len(b.times) {
		stamps.Positions = b.positions
	}
	return b.plain.handOver(out, partition, stamps)
}

// recycle empties a slice for reuse, unless it is too large to be worth keeping.
func recycle[T any](s []T) []T {
	const mostKept = 1 << 16
	if cap(s) > mostKept {
		return nil
	}
	return s[:0]
}

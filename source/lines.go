package source

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
	"github.com/ramjet/ramjet/internal/text"
)

// MaxLineBytes is the length of the longest line that [Files], [FileWatcher] and [Socket] read: 64 MiB.
// A longer one fails the job, so that input which is not text cannot use up the memory.
const MaxLineBytes = text.MaxLineBytes

// handOver lends out a batch's items, and rejects its bad records. It reports whether there were any of either.
func handOver[T any](out *core.Outbox[T], partition string, b *format.Batch[T], plan core.SourcePlan) (added bool, err error) {
	batch := core.Batch[T]{Items: b.Items}
	if plan.Positions {
		batch.Positions = b.Positions
	}
	out.AddBatch(partition, batch)
	slices.SortFunc(b.Bad, func(a, b format.BadRecord) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, bad := range b.Bad {
		if err := out.Reject(partition, bad.Offset, bad.Raw, bad.Err); err != nil {
			return true, err
		}
	}
	return len(b.Items)+len(b.Bad) > 0, nil
}

// interruptReads has r's reads fail once ctx is done, until stop is called.
func interruptReads(ctx context.Context, r interface{ SetReadDeadline(time.Time) error }) (stop func() bool) {
	// What has no deadlines, such as a file on disk, does not wait either.
	return context.AfterFunc(ctx, func() { _ = r.SetReadDeadline(time.Unix(1, 0)) })
}

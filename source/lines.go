package source

import (
	"context"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/text"
)

// MaxLineBytes is the length of the longest line that [Files], [FileWatcher] and [Socket] read: 64 MiB.
// A longer one fails the job, so that input which is not text cannot use up the memory.
const MaxLineBytes = text.MaxLineBytes

// handOverLines lends out the items that were made of the valid lines, and rejects the others.
func handOverLines[T any](out *core.Outbox[T], partition string, items []T, lines *text.Lines, plan core.SourcePlan) error {
	batch := core.Batch[T]{Items: items}
	if plan.Positions {
		batch.Positions = lines.Offsets
	}
	out.AddBatch(partition, batch)
	for _, line := range lines.Invalid {
		if err := out.Reject(partition, line.Offset, line.Raw, line.Err); err != nil {
			return err
		}
	}
	return nil
}

// interruptReads has r's reads fail once ctx is done, until stop is called.
func interruptReads(ctx context.Context, r interface{ SetReadDeadline(time.Time) error }) (stop func() bool) {
	// What has no deadlines, such as a file on disk, does not wait either.
	return context.AfterFunc(ctx, func() { _ = r.SetReadDeadline(time.Unix(1, 0)) })
}

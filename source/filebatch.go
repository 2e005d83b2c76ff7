package source

import (
	"context"
	"math"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/text"
)

// rangeBytes is large enough to hide the cost of starting a range, and small enough for the cores to finish together.
const rangeBytes = 4 << 20

// queueParts returns a closed channel that holds the files, with the large ones cut into ranges if inRanges is set.
func queueParts(files []listedFile, charset *text.Charset, inRanges bool) <-chan *filePart {
	var parts []*filePart
	for _, file := range files {
		if !inRanges || file.size <= rangeBytes {
			parts = append(parts, &filePart{listedFile: file})
			continue
		}
		ranges := text.NewRanges(file.path, charset)
		for lo := int64(0); lo < file.size; lo += rangeBytes {
			parts = append(parts, &filePart{listedFile: file, ranges: ranges, lo: lo, hi: lo + rangeBytes})
		}
		parts[len(parts)-1].hi = math.MaxInt64
	}
	queue := make(chan *filePart, len(parts))
	for _, part := range parts {
		queue <- part
	}
	close(queue)
	return queue
}

// A fileBatch reads one part after another from a queue that it shares with the member's other processors.
type fileBatch[T any] struct {
	reader fileReader[T]
	queue  <-chan *filePart
	part   *filePart // nil between parts
}

func (b *fileBatch[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	for ctx.Err() == nil {
		if b.part == nil {
			if b.part = <-b.queue; b.part == nil {
				return true, nil
			}
		}
		added, ended, err := b.reader.read(b.part, out)
		if err != nil {
			return false, err
		}
		if ended {
			b.part = nil
		}
		if added {
			return false, nil
		}
	}
	return false, ctx.Err()
}

func (b *fileBatch[T]) Close() error {
	if b.part == nil {
		return nil
	}
	return b.part.close()
}

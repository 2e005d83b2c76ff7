package source

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
)

// rangeBytes is large enough to hide the cost of starting a range, and small enough for the cores to finish together.
const rangeBytes = 4 << 20

// cutIntoRanges divides the large files into parts that can be read at the same time.
func cutIntoRanges(files []*filePart, divider format.Divider) (parts []*filePart, err error) {
	for _, file := range files {
		var cuts []int64
		if file.Size > rangeBytes {
			if cuts, err = divider.Cuts(file.File, rangeBytes); err != nil {
				return nil, err
			}
		}
		if len(cuts) == 0 {
			parts = append(parts, file)
			continue
		}
		cuts, end := cuts[:len(cuts)-1], cuts[len(cuts)-1]
		for _, rest := range file.unread {
			for ; len(cuts) > 0 && cuts[0] < rest.Hi; cuts = cuts[1:] {
				if first := rest; rest.Lo < cuts[0] {
					first.Hi, rest = cuts[0], format.Range{Lo: cuts[0], Hi: rest.Hi}
					parts = append(parts, file.cut(first, end))
				}
			}
			parts = append(parts, file.cut(rest, end))
		}
	}
	return parts, nil
}

// A partQueue holds the parts that none of a member's processors has taken.
//
// The processors save at different moments. The first to save for a snapshot saves the queue too, and
// the others take nothing from it until they have saved, so every part is in exactly one saved state.
type partQueue struct {
	mu    sync.Mutex
	parts []*filePart
	saves int // the most times that a processor has saved

	working atomic.Int64 // the processors that have not run out of parts
}

func newPartQueue(parts []*filePart, processors int) *partQueue {
	q := &partQueue{parts: parts}
	q.working.Store(int64(processors))
	return q
}

// take gives the next part to a processor that has saved so many times, or nil if it must save first.
func (q *partQueue) take(saves int) (part *filePart, empty bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.parts) == 0 || saves < q.saves {
		return nil, len(q.parts) == 0
	}
	part, q.parts = q.parts[0], q.parts[1:]
	return part, false
}

// save adds the queue to unread, if no other processor has saved so many times.
func (q *partQueue) save(saves int, unread *unreadWriter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if saves > q.saves {
		q.saves = saves
		for _, part := range q.parts {
			unread.add(part)
		}
	}
}

// A fileBatch reads one part after another from a queue that it shares with the member's other processors.
// Those that still have parts share the member's cores, so the last large file gets them all.
type fileBatch[T any] struct {
	reader      fileReader[T]
	sharedQueue func() (*partQueue, error)
	queue       *partQueue
	part        *filePart // nil between parts
	saves       int
}

func (b *fileBatch[T]) Start() (err error) {
	b.queue, err = b.sharedQueue()
	return err
}

func (b *fileBatch[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	for ctx.Err() == nil {
		if b.part == nil {
			if b.part, done = b.queue.take(b.saves); done {
				b.queue.working.Add(-1)
			}
			if b.part == nil {
				return done, nil
			}
		}
		added, ended, err := b.reader.read(b.part, runtime.GOMAXPROCS(0)/int(b.queue.working.Load()), out)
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

func (b *fileBatch[T]) saveUnread(unread *unreadWriter) {
	if b.part != nil {
		unread.add(b.part)
	}
	b.saves++
	b.queue.save(b.saves, unread)
}

func (b *fileBatch[T]) Close() error { return b.reader.close() }

package shard

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
)

// A Start says where a new reader begins.
type Start int

// The starts.
const (
	FromOldest Start = iota
	FromCurrent
	FromContents // the present entries as Added events, and then every later event
)

// A Position is how far a reader has come in one shard. It is valid on any member, and is kept in snapshots.
type Position struct {
	Shard int
	Next  uint64
	// Time is what no later event is stamped before, in Unix nanoseconds.
	Time int64
	// Unscanned are the partitions whose contents are still to be read.
	Unscanned []int
	// Cuts has, for each partition whose contents were read after Next, the first event that they do not reflect.
	Cuts map[int]uint64
}

// A LostError says that a journal has discarded events before a reader had them.
type LostError struct{ Events uint64 }

func (e *LostError) Error() string {
	return fmt.Sprintf("%d events were discarded from the journal before they were read; raise the map's JournalCapacity or JournalMemory", e.Events)
}

// A Feed reads a map's journal in some shards. The journal keeps what it has not released. Except
// for Release, it is for one goroutine.
type Feed struct {
	collection *Collection
	reader     string
	scanner    *Scanner
	// SkipLost has the feed go on after events that were lost. It is called with their number.
	SkipLost func(events uint64)

	cursors []*cursor
	lasts   bool            // the shards know that the reader has no lease
	changed <-chan struct{} // from before the reads since the last Wait
	ctx     context.Context // of the watchers
	stop    context.CancelFunc
	helpers sync.WaitGroup
}

type cursor struct {
	Position
	// read is Next, for other goroutines, and released is what the shard was last told.
	read     atomic.Uint64
	released release
	// watched is set while another member is to say when the shard has more.
	watched atomic.Bool
}

// NewFeed returns a feed with no shards, which must be closed. A reader's name is unique, and outlasts its feeds.
func (c *Collection) NewFeed(reader string) *Feed {
	scanner, _ := c.NewScanner(predicate.Tree{})
	f := &Feed{collection: c, reader: reader, scanner: scanner, changed: c.changed.next()}
	f.ctx, f.stop = context.WithCancel(c.service.ctx)
	return f
}

// Open has the feed read some shards, each from its saved position or else from the start. If the
// reader is lasting, it is for the caller to Release and Unsubscribe; otherwise the feed does both.
func (f *Feed) Open(ctx context.Context, shards []int, start Start, saved []Position, lasting bool) error {
	c := f.collection
	if start == FromOldest && len(saved) == 0 {
		if c.config.JournalCapacity == 0 {
			return c.Errorf("it has no journal to read from the oldest event; set JournalCapacity for it in Config.Grid, or start from the current event or the contents")
		}
		if err := c.trimJournals(ctx, c.service.loaded()); err != nil && !isUnavailable(err) {
			return err
		}
	}
	var cursors [Shards]cursor
	for _, shard := range shards {
		f.cursors = append(f.cursors, &cursors[shard])
	}
	lease := provisionalLease
	if !lasting {
		lease = passingLease
	}
	err := c.service.onShards(shards, func(shard int) error {
		return f.subscribe(ctx, &cursors[shard], shard, start, saved, lease)
	})
	if !lasting {
		f.helpers.Go(f.keepReleasing)
	}
	return err
}

func (f *Feed) subscribe(ctx context.Context, cur *cursor, shard int, start Start, saved []Position, lease time.Duration) error {
	cmd := command{Action: actSubscribe, Subject: f.reader, At: atEnd, Lease: lease}
	at := slices.IndexFunc(saved, func(p Position) bool { return p.Shard == shard })
	if cur.Shard = shard; at >= 0 {
		cur.Position, cmd.At = saved[at], int64(saved[at].Next)
	} else if start == FromOldest {
		cmd.At = atOldest
	}
	result, err := f.collection.submit(ctx, shard, cmd)
	switch {
	case err != nil:
		return err
	case at >= 0 && cur.Next > result.Next:
		return f.collection.Errorf("the saved position is past the end of its journal, so the snapshot is not of this grid")
	case at < 0:
		cur.Next = uint64(result.Number)
		if cur.Next == result.Next || start == FromContents {
			cur.Time = result.Time
		}
		for p := shard; start == FromContents && p < hzwire.Partitions; p += Shards {
			cur.Unscanned = append(cur.Unscanned, p)
		}
	}
	cur.read.Store(cur.Next)
	cur.released = release{cur.Next, time.Now()}
	return nil
}

// Positions returns where the feed is. They share memory with it until the next read.
func (f *Feed) Positions() []Position {
	positions := make([]Position, len(f.cursors))
	for i, cur := range f.cursors {
		positions[i] = cur.Position
	}
	return positions
}

// Close ends the feed's goroutines.
func (f *Feed) Close() {
	f.stop()
	f.helpers.Wait()
}

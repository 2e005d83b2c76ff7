package hzclient

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

// A Scanner reads whole partitions of a map or cache. It is safe for concurrent use.
type Scanner struct {
	of    *Collection
	query *Query
	batch batchSize
}

// NewScanner returns a scanner of keys and values in turn or, given a query, of its results. Only a map takes a query.
func (c *Collection) NewScanner(query *Query) *Scanner {
	return &Scanner{of: c, query: query, batch: batchSize{bytes: 2 << 20, most: 1 << 15}}
}

// mostScans is how often a partition is read before its moves count as a failure.
const mostScans = 10

// Scan returns all of a partition. One that takes several requests is read again if it may have moved between
// them, as a place in one member's copy need mean nothing in another's.
func (s *Scanner) Scan(ctx context.Context, partition int) ([]hzproto.DataList, error) {
	for range mostScans {
		if batches, sound, err := s.scanOnce(ctx, partition); sound || err != nil {
			return batches, err
		}
	}
	return nil, s.of.Errorf("%w", passingError{errors.New("a partition keeps moving between members while it is read")})
}

func (s *Scanner) scanOnce(ctx context.Context, partition int) (batches []hzproto.DataList, sound bool, err error) {
	moves := s.of.moves(partition)
	for from := hzproto.StartOfScan(); !from.Done(); {
		how := delivery{partition: partition}
		got, err := s.of.fetch(ctx, &how, s.query, from, s.batch.next())
		if err != nil || len(batches) > 0 && (how.repeated || s.of.moves(partition) != moves) {
			return nil, false, err
		}
		if len(got.Next) == 0 || got.Items.Len() == 0 && slices.Equal(got.Next, from) {
			return nil, false, s.of.Errorf("%w: the scan of partition %d makes no progress", hzproto.ErrMalformed, partition)
		}
		entries := got.Items.Len()
		if s.query == nil {
			entries /= 2
		}
		s.batch.learn(entries, got.Items.Size())
		batches, from = append(batches, got.Items), got.Next
	}
	return batches, true, nil
}

func (c *Collection) moves(partition int) int {
	c.client.mu.Lock()
	defer c.client.mu.Unlock()
	return c.view.partitions[partition].moves
}

func (c *Collection) fetch(ctx context.Context, how *delivery, query *Query, from hzproto.Pointers, batch int32) (hzproto.Fetched, error) {
	request := hzproto.FetchRequest{Name: c.wireName, From: from, Batch: batch}
	switch {
	case c.isCache():
		return c.call(ctx, hzproto.CacheIterateEntries, how, &request)
	case query == nil:
		return c.call(ctx, hzproto.MapFetchEntries, how, &request)
	}
	got, err := c.call(ctx, hzproto.MapFetchWithQuery, how,
		&hzproto.FetchWithQueryRequest{FetchRequest: request, Projection: query.projection, Predicate: query.predicate})
	return hzproto.Fetched{Next: got.Next, Items: got.Items}, err
}

// A batchSize finds how many items make an answer of about so many bytes.
type batchSize struct {
	bytes, most int
	learned     atomic.Int32
}

// firstBatch is small enough for items of a megabyte.
const firstBatch = 64

func (b *batchSize) next() int32 {
	if n := b.learned.Load(); n > 0 {
		return n
	}
	return firstBatch
}

func (b *batchSize) learn(items, bytes int) {
	if items > 0 {
		b.learned.Store(int32(min(max(b.bytes/(bytes/items), 1), b.most)))
	}
}

// Samples returns stored entries that stand for the others: the first of each partition, or one list item of each form.
func (c *Collection) Samples() ([]predicate.Sample, error) { return c.samples() }

func (c *Collection) sample(ctx context.Context) (samples []predicate.Sample, err error) {
	if c.name.Space == shard.Lists {
		items, err := c.Items(ctx)
		return typed.SampleItems(items), err
	}
	samples = make([]predicate.Sample, c.Partitions())
	err = inParallel(ctx, len(samples), func(ctx context.Context, p int) error {
		got, err := c.fetch(ctx, &delivery{partition: p}, nil, hzproto.StartOfScan(), 1)
		samples[p] = predicate.Sample{Key: got.Items.Next(), Value: got.Items.Next()}
		return err
	})
	return slices.DeleteFunc(samples, func(s predicate.Sample) bool { return s.Key == nil }), err
}

// mostInFlight bounds the requests that one operation on many partitions has under way.
const mostInFlight = 128

func inParallel(ctx context.Context, n int, each func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(mostInFlight)
	for i := range n {
		group.Go(func() error { return each(ctx, i) })
	}
	return group.Wait()
}

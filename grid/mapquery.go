package grid

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
	"github.com/ramjet/ramjet/query"
)

func (m *Map[K, V]) readEntry(key, value shard.Data, into *Entry[K, V]) (bool, error) {
	return true, m.typed.Decode(key, value, &into.Key, &into.Value)
}

// All yields the entries, in no order. If it fails, the last pair holds the error.
// Each of the 271 partitions is read as of one instant, so an entry that is not written meanwhile comes exactly once.
func (m *Map[K, V]) All(ctx context.Context) iter.Seq2[Entry[K, V], error] {
	return yielding(m.err, func(yield func(Entry[K, V]) error) error {
		scanner, err := m.typed.NewScanner(predicate.Tree{})
		if err != nil {
			return err
		}
		var e Entry[K, V]
		return scanner.ScanAll(ctx, func(key, value shard.Data) error {
			if _, err := m.readEntry(key, value, &e); err != nil {
				return err
			}
			return yield(e)
		})
	})
}

// Query returns the entries that satisfy p, read as All does. It uses indexes where they help.
func (m *Map[K, V]) Query(ctx context.Context, p query.Predicate) ([]Entry[K, V], error) {
	return m.Project(ctx, p, query.Identity[Entry[K, V]]())
}

// Project is Query for a part of each entry. The rest is not decoded.
func (m *Map[K, V]) Project[R any](ctx context.Context, p query.Predicate, projection query.Projection[R]) ([]R, error) {
	if m.err != nil {
		return nil, m.err
	}
	if err := m.typed.Check(ctx, predicate.Tree(p)); err != nil {
		return nil, err
	}
	var next atomic.Int32
	runs, remote := m.typed.Runs()
	found := make([][]R, runtime.GOMAXPROCS(0)+remote) // a worker that waits for another member needs no core
	workers, ctx := errgroup.WithContext(ctx)
	for i := range found {
		workers.Go(func() error {
			scanner, err := m.typed.NewScanner(predicate.Tree(p))
			if err != nil {
				return err
			}
			read, err := typed.Project(ctx, &m.typed.Shape, predicate.Projection[R](projection), m.readEntry)
			for run := int(next.Add(1) - 1); run < len(runs) && err == nil; run = int(next.Add(1) - 1) {
				found[i], err = read.ScanRun(ctx, scanner, runs[run], found[i])
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(found...), nil
}

// AddIndex has queries and sources find entries by an attribute without reading the others. It serves equality,
// ranges, In, and Like with a fixed start. The index lasts until Destroy, and adding it again does nothing.
func (m *Map[K, V]) AddIndex(ctx context.Context, attribute string) error {
	if m.err != nil {
		return m.err
	}
	if err := m.typed.Check(ctx, predicate.Equal(attribute, nil)); err != nil {
		return err
	}
	return m.typed.AddIndex(ctx, attribute)
}

// Watch yields the present entries as Added events, and then every change, with no gap and in order for each key.
// It ends only with an error: that of ctx, or a [*LostError] if the loop has fallen too far behind.
func (m *Map[K, V]) Watch(ctx context.Context) iter.Seq2[Event[K, V], error] {
	return yielding(m.err, func(yield func(Event[K, V]) error) error {
		feed := m.typed.NewFeed(rand.Text())
		defer feed.Close()
		if err := feed.Open(ctx, shard.All, shard.FromContents, nil, false); err != nil {
			return err
		}
		var event Event[K, V]
		return feed.Follow(ctx, func(e *shard.Event) error {
			event = Event[K, V]{Kind: EventKind(e.Kind), Time: time.Unix(0, e.Time).UTC()}
			_, err := typed.Reader[V](m.typed.Value.Values).Change(e, &event.Old, &event.New)
			if err := errors.Join(err, m.typed.Key.Decode(e.Key, &event.Key)); err != nil {
				return err
			}
			return yield(event)
		}, func() {})
	})
}

var errLeft = errors.New("the loop was left")

// yielding returns a sequence that ends with the error of produce, or has only the mistake.
func yielding[T any](mistake error, produce func(yield func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := mistake
		if err == nil {
			err = produce(func(item T) error {
				if !yield(item, nil) {
					return errLeft
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errLeft) {
			yield(*new(T), err)
		}
	}
}

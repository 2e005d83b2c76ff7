package hzclient

import (
	"context"
	"slices"

	"github.com/ramjet/ramjet/internal/hzproto"
)

// A Writer gathers changes to a collection, and sends each partition's in order. It is for one goroutine.
type Writer struct {
	to      *Collection
	pending [][]change // by partition
	touched []int      // the partitions that have some
	items   hzproto.DataList
	size    int
}

// A change sets a run of entries, and then deletes a key unless that is nil.
type change struct {
	entries hzproto.DataList
	deleted hzproto.Data
}

// NewWriter returns an empty writer.
func (c *Collection) NewWriter() *Writer {
	return &Writer{to: c, pending: make([][]change, c.Partitions())}
}

// Set adds a copy of an entry of a map or cache or, with no value, a deletion.
func (w *Writer) Set(key, value hzproto.Data) {
	partition := w.to.partitionOf(key)
	changes := w.pending[partition]
	if len(changes) == 0 {
		w.touched = append(w.touched, partition)
	}
	if len(changes) == 0 || changes[len(changes)-1].deleted != nil {
		changes = append(changes, change{})
	}
	if last := &changes[len(changes)-1]; len(value) == 0 {
		last.deleted = slices.Clone(key)
	} else {
		last.entries.Add(key)
		last.entries.Add(value)
	}
	w.pending[partition], w.size = changes, w.size+len(key)+len(value)
}

// Append adds a copy of an item of a list.
func (w *Writer) Append(item hzproto.Data) {
	w.items.Add(item)
	w.size += len(item)
}

// Full reports whether it is time to flush.
func (w *Writer) Full() bool { return w.size >= 4<<20 }

// Flush returns when the cluster has all that was added. After an error the writer must not be used again.
func (w *Writer) Flush(ctx context.Context) error {
	if w.size = 0; w.items.Len() > 0 {
		return w.flushItems(ctx)
	}
	err := inParallel(ctx, len(w.touched), func(ctx context.Context, i int) error {
		partition := w.touched[i]
		for _, c := range w.pending[partition] {
			if err := w.to.apply(ctx, partition, c); err != nil {
				return err
			}
		}
		w.pending[partition] = nil
		return nil
	})
	w.touched = w.touched[:0]
	return err
}

// flushItems does not repeat its request after a lost connection, as that could add the items twice.
func (w *Writer) flushItems(ctx context.Context) error {
	defer w.items.Reset()
	added, err := w.to.call(ctx, hzproto.ListAddAll, &delivery{partition: w.to.home()}, &hzproto.ItemsRequest{Name: w.to.wireName, Items: w.items})
	if err == nil && !added {
		return w.to.Errorf("it has no room for %d more items", w.items.Len())
	}
	return err
}

func (c *Collection) apply(ctx context.Context, partition int, ch change) (err error) {
	how := &delivery{partition: partition, idempotent: true}
	switch {
	case ch.entries.Len() == 0:
	case c.isCache():
		_, err = c.call(ctx, hzproto.CachePutAll, how, &hzproto.CachePutAllRequest{Name: c.wireName, Entries: ch.entries, Completion: hzproto.NoCompletion})
	default:
		_, err = c.call(ctx, hzproto.MapPutAll, how, &hzproto.MapPutAllRequest{Name: c.wireName, Entries: ch.entries, TriggerMapLoader: true})
	}
	switch {
	case ch.deleted == nil || err != nil:
	case c.isCache():
		_, err = c.call(ctx, hzproto.CacheRemove, how, &hzproto.CacheRemoveRequest{Name: c.wireName, Key: ch.deleted, Completion: hzproto.NoCompletion})
	default:
		_, err = c.call(ctx, hzproto.MapDelete, how, &hzproto.KeyRequest{Name: c.wireName, Key: ch.deleted})
	}
	return err
}

package hzserver

import (
	"context"
	"encoding/json/v2"
	"time"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// A catalog is what the servers of a cluster share. It is in the grid, in a space that no client can name.
type catalog struct {
	proxies register[shard.Name]          // the collections that clients have opened
	caches  register[hzproto.CacheConfig] // by the cache's name
	batons  register[baton]               // by the relay's name
}

func newCatalog(grid *shard.Service) (c catalog) {
	open := func(name string) *shard.Collection {
		collection, _ := grid.Collection(shard.Name{Space: "Hazelcast register", Text: name})
		return collection
	}
	c.proxies.Collection, c.caches.Collection, c.batons.Collection = open("proxies"), open("caches"), open("batons")
	return c
}

// A register maps text to values of T, which it keeps as JSON.
type register[T any] struct{ *shard.Collection }

var bytesCodec, _ = hzwire.CodecFor[[]byte]()

func dataOf[S string | []byte](s S) Data {
	d, _ := bytesCodec.Append(nil, new([]byte(s)))
	return d
}

func (register[T]) decode(stored Data) (value *T, err error) {
	if len(stored) == 0 {
		return nil, nil
	}
	var text []byte
	if err = bytesCodec.Decoder(nil).Decode(stored, &text); err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}

// get returns nil if the key has no value.
func (r register[T]) get(ctx context.Context, key string) (*T, error) {
	stored, err := r.Get(ctx, dataOf(key))
	if err != nil {
		return nil, err
	}
	return r.decode(stored)
}

// update atomically gives a key what next makes of its value, unless that is nil. It returns the value before.
func (r register[T]) update(ctx context.Context, key string, ttl time.Duration, next func(old *T) *T) (old *T, err error) {
	change := shard.Change{Key: dataOf(key), Conditional: true, TTL: ttl}
	if change.Expected, err = r.Get(ctx, change.Key); err != nil {
		return nil, err
	}
	for applied := false; !applied; {
		if old, err = r.decode(change.Expected); err != nil {
			return nil, err
		}
		value := next(old)
		if value == nil {
			break
		}
		text, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		change.Value = dataOf(text)
		if change.Expected, applied, err = r.Exchange(ctx, change); err != nil {
			return nil, err
		}
	}
	return old, nil
}

// addIfAbsent returns the value that the key had.
func (r register[T]) addIfAbsent(ctx context.Context, key string, value *T) (*T, error) {
	return r.update(ctx, key, 0, func(old *T) *T {
		if old != nil {
			return nil
		}
		return value
	})
}

func (r register[T]) remove(ctx context.Context, key string) error {
	_, err := r.Apply(ctx, shard.Change{Key: dataOf(key)})
	return err
}

func (r register[T]) all(ctx context.Context) (values []T, err error) {
	err = scanAll(ctx, r.Collection, predicate.Tree{}, func(_, stored Data) error {
		value, err := r.decode(stored)
		if err == nil {
			values = append(values, *value)
		}
		return err
	})
	return values, err
}

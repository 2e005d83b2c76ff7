package sink

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
)

// RemoteMap returns a sink that sets entries in a map of a Hazelcast or Ramjet cluster. It writes at once,
// without waiting for a snapshot. A restart or a lost connection may set an entry again, which leaves the
// map as it was but shows in its journal. Structs are stored as Compact.
func RemoteMap[K comparable, V any](name string) Remote[grid.Entry[K, V]] {
	return remoteWriting(shard.Name{Space: shard.Maps, Text: name}, entryChange[K, V])
}

// RemoteCache is [RemoteMap] for a cache, which must exist.
func RemoteCache[K comparable, V any](name string) Remote[grid.Entry[K, V]] {
	return remoteWriting(shard.Name{Space: shard.Caches, Text: name}, entryChange[K, V])
}

// RemoteMapEvents is [RemoteMap] for changes, which it applies as [MapEvents] does.
func RemoteMapEvents[K comparable, V any](name string) Remote[grid.Event[K, V]] {
	return remoteWriting(shard.Name{Space: shard.Maps, Text: name}, eventChange[K, V])
}

// RemoteCacheEvents is [RemoteMapEvents] for a cache.
func RemoteCacheEvents[K comparable, V any](name string) Remote[grid.Event[K, V]] {
	return remoteWriting(shard.Name{Space: shard.Caches, Text: name}, eventChange[K, V])
}

// RemoteList returns a sink that appends to a list of a Hazelcast or Ramjet cluster. It is at-least-once: a restart may add items again.
func RemoteList[T any](name string) Remote[T] {
	return Remote[T]{name: shard.Name{Space: shard.Lists, Text: name}, open: func(ctx core.Context, r Remote[T]) (*hzclient.Writer, func(*T) error, error) {
		l, err := hzclient.OpenList[T](ctx, r.target, r.name)
		if err != nil {
			return nil, nil, err
		}
		w := l.NewWriter()
		var data hzwire.Data
		return w, func(item *T) (err error) {
			if data, err = l.Item.Append(data[:0], item); err == nil {
				w.Append(data)
			}
			return err
		}, l.Publish(ctx, l.Item.Codec().Schemas())
	}}
}

// A Remote sink writes to another cluster. It needs DataConnection or ClientConfig; given both, the data connection wins.
type Remote[T any] struct {
	name   shard.Name
	target hzclient.Target
	open   func(core.Context, Remote[T]) (w *hzclient.Writer, add func(*T) error, err error)
}

// DataConnection names a [hazelcast.ClientConfig] among the member's data connections. All that name it share one client.
func (r Remote[T]) DataConnection(name string) Remote[T] {
	r.target.DataConnection = name
	return r
}

// ClientConfig gives the sink a client of its own on each member.
func (r Remote[T]) ClientConfig(cfg hazelcast.ClientConfig) Remote[T] {
	r.target.Config = &cfg
	return r
}

// SinkVertex implements [core.Sink].
func (r Remote[T]) SinkVertex() core.SinkVertex[T] {
	return core.SinkVertex[T]{
		Name:       fmt.Sprintf("to-remote-%s(%s)", r.name.Space, r.name.Text),
		Idempotent: r.name.Space != shard.Lists, Buffered: true, Err: errors.Join(r.target.Check(), r.name.Check()),
		Permissions: r.target.Permissions(),
		Supplier: core.PerProcessor(func(ctx core.Context) (core.Processor, error) {
			w, add, err := r.open(ctx, r)
			if err != nil && !hzclient.MayPass(err) {
				err = &core.MismatchError{Err: err}
			}
			if err != nil {
				return nil, err
			}
			return newMapWriter(ctx, w, add), nil
		}),
	}
}

// remoteWriting is [writing] for another cluster.
func remoteWriting[K comparable, V, T any](name shard.Name, change func(*T) (*K, *V, error)) Remote[T] {
	return Remote[T]{name: name, open: func(ctx core.Context, r Remote[T]) (*hzclient.Writer, func(*T) error, error) {
		m, err := hzclient.OpenMap[K, V](ctx, r.target, r.name)
		if err != nil {
			return nil, nil, err
		}
		w := m.NewWriter()
		var data hzwire.Data
		return w, func(item *T) error {
			key, value, err := change(item)
			if err == nil {
				data, err = m.Key.Append(data[:0], key)
			}
			split := len(data)
			if err == nil && value != nil {
				data, err = m.Value.Append(data, value)
			}
			if err == nil {
				w.Set(data[:split], data[split:])
			}
			return err
		}, m.Publish(ctx, slices.Concat(m.Key.Codec().Schemas(), m.Value.Codec().Schemas()))
	}}
}

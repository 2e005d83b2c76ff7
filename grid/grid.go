// Package grid is the partitioned in-memory store that every member carries: maps, caches, lists and replicated maps.
//
// Each is named, typed by generics, and exists once it is written to. All their methods are safe for concurrent use.
// A call on one key, or on a list, is linearizable. With a durable store a write is on disk before it is acknowledged
// or seen. An error that wraps [ErrUnknown] means that the write may have happened; after any other, it has not.
//
// Keys and values are stored as Hazelcast's serialized bytes, structs as Compact records, so what a call returns is a copy.
// A field keeps its name unless a tag such as `hz:"id"` gives another. When reading, an exact name wins, and
// otherwise case is ignored. A field that the stored value lacks is an error, unless it is a pointer or is tagged `hz:",optional"`.
package grid

import (
	"strconv"
	"time"

	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
	"github.com/ramjet/ramjet/store"
)

// A Grid is a member's way to the data of its whole cluster.
type Grid shard.Service

// The limits.
const (
	// MaxEntrySize is the most bytes in a serialized key and value together, or in a list's item.
	MaxEntrySize = shard.MaxEntrySize
	// MaxNameSize is the most bytes in a name.
	MaxNameSize = shard.MaxNameSize
)

// The errors that calls wrap.
var (
	ErrUnknown  = store.ErrUnknown
	ErrClosed   = shard.ErrClosed
	ErrIndex    = shard.ErrIndex
	ErrTooLarge = shard.ErrTooLarge
)

// A LostError says that a journal has discarded events before a reader had them. Its field Events is their number.
type LostError = shard.LostError

// Map returns the map of that name. If the name or a type cannot be used, every method says so.
func (g *Grid) Map[K comparable, V any](name string) *Map[K, V] {
	return openMap[K, V](g, shard.Maps, name)
}

// Cache returns the cache of that name.
func (g *Grid) Cache[K comparable, V any](name string) *Cache[K, V] {
	return openMap[K, V](g, shard.Caches, name)
}

// ReplicatedMap returns the replicated map of that name.
func (g *Grid) ReplicatedMap[K comparable, V any](name string) *ReplicatedMap[K, V] {
	return &ReplicatedMap[K, V]{openMap[K, V](g, shard.ReplicatedMaps, name)}
}

// List returns the list of that name.
func (g *Grid) List[T any](name string) *List[T] {
	l, err := typed.OpenList[T]((*shard.Service)(g), shard.Name{Space: shard.Lists, Text: name})
	return &List[T]{l, err}
}

func openMap[K comparable, V any](g *Grid, space shard.Space, name string) *Map[K, V] {
	m, err := typed.OpenMap[K, V]((*shard.Service)(g), shard.Name{Space: space, Text: name})
	return &Map[K, V]{m, err}
}

// An Entry is a key with its value.
type Entry[K, V any] struct {
	// Key identifies the entry.
	Key K
	// Value is what the key has.
	Value V
}

// An EventKind says what happened to an entry.
type EventKind int

// The kinds.
const (
	Added   = EventKind(shard.Added)
	Updated = EventKind(shard.Updated)
	Removed = EventKind(shard.Removed)
	// Evicted entries made room in a map that has a size limit.
	Evicted = EventKind(shard.Evicted)
	Expired = EventKind(shard.Expired)
)

// String returns the kind's name.
func (k EventKind) String() string {
	if k < Added || k > Expired {
		return "EventKind(" + strconv.Itoa(int(k)) + ")"
	}
	return [...]string{Added: "added", Updated: "updated", Removed: "removed", Evicted: "evicted", Expired: "expired"}[k]
}

// An Event is a change of one entry.
type Event[K, V any] struct {
	// Kind says what happened to the entry.
	Kind EventKind
	// Key is the entry's.
	Key K
	// Old and New are its values before and after. Old is zero for Added, and New for the kinds that remove it.
	Old, New V
	// Time is when the change was made, in UTC, by the clock of the member that made it.
	Time time.Time
}

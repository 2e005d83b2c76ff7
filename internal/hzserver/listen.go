package hzserver

import (
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// The requests that add a listener. Whether it is to be local only makes no difference, as one member tells a client all.
type (
	mapListenerRequest struct {
		Name         string
		IncludeValue bool
		Flags        int32
	}
	// A filteredListenerRequest has a key or a predicate.
	filteredListenerRequest struct {
		Name         string
		Filter       Data
		IncludeValue bool
		Flags        int32
	}
	keyAndPredicateListenerRequest struct {
		Name           string
		Key, Predicate Data
		IncludeValue   bool
		Flags          int32
	}
	itemListenerRequest struct {
		Name         string
		IncludeValue bool
	}
	removeListenerRequest struct {
		Name         string
		Registration hzproto.UUID
	}
)

type entryEvent struct {
	Key, Value, Old, Merging Data `hz:"nullable"`
	Type                     int32
	Member                   hzproto.UUID
	Affected                 int32
}

type itemEvent struct {
	Item   Data `hz:"nullable"`
	Member hzproto.UUID
	Type   int32
}

type cacheEvent struct {
	Type       int32
	Entries    []cacheEventData
	Completion int32
}

type cacheEventData struct {
	Name            string
	Type            int32
	Key, Value, Old Data `hz:"nullable"`
	HasOld          bool
}

// An entryFilter says which events a listener of a map wants.
type entryFilter struct {
	key, predicate Data
	includeValue   bool
	types          int32
}

const (
	allTypes    = -1
	mapClearAll = 64
)

// listenerTypes are also those of a list's events.
var listenerTypes = [...]int32{
	shard.Added: hzproto.MapAdded, shard.Updated: hzproto.MapUpdated, shard.Removed: hzproto.MapRemoved,
	shard.Evicted: hzproto.MapEvicted, shard.Expired: hzproto.MapExpired,
}

var cacheEvents *hzproto.Event[cacheEvent]

func init() {
	s := mapService
	s.addEntryListener(0x0116, "ToKeyWithPredicate", func(q *keyAndPredicateListenerRequest) entryFilter {
		return entryFilter{q.Key, q.Predicate, q.IncludeValue, q.Flags}
	})
	s.addEntryListener(0x0117, "WithPredicate", func(q *filteredListenerRequest) entryFilter {
		return entryFilter{nil, q.Filter, q.IncludeValue, q.Flags}
	})
	s.addEntryListener(0x0118, "ToKey", func(q *filteredListenerRequest) entryFilter {
		return entryFilter{q.Filter, nil, q.IncludeValue, q.Flags}
	})
	s.addEntryListener(0x0119, "", func(q *mapListenerRequest) entryFilter { return entryFilter{nil, nil, q.IncludeValue, q.Flags} })
	s.add(0x011a, "RemoveEntryListener", reads, ordered, removeListener)

	s = replicatedService
	s.addEntryListener(0x0d0a, "ToKeyWithPredicate", func(q *entryRequest) entryFilter { return entryFilter{q.Key, q.Value, true, allTypes} })
	s.addEntryListener(0x0d0b, "WithPredicate", func(q *queryRequest) entryFilter { return entryFilter{nil, q.Predicate, true, allTypes} })
	s.addEntryListener(0x0d0c, "ToKey", func(q *keyRequest) entryFilter { return entryFilter{q.Key, nil, true, allTypes} })
	s.addEntryListener(0x0d0d, "", func(*string) entryFilter { return entryFilter{nil, nil, true, allTypes} })
	s.add(0x0d0e, "RemoveEntryListener", reads, ordered, removeListener)

	listService.addListener(0x050b, "AddListener", itemsOfList)
	listService.add(0x050c, "RemoveListener", reads, ordered, removeListener)

	cacheEvents = cacheService.addListener(0x1301, "AddEntryListener", entriesOfCache)
	cacheService.add(0x1314, "RemoveEntryListener", reads, ordered, removeListener)
	// This tells a member how the listener is configured. It is the client that filters and converts the events.
	cacheService.add(0x130f, "ListenerRegistration", reads, free, func(*call, *string) (none, error) { return none{}, nil })
}

// A converter fills in a listener's event, and reports whether it is wanted.
type converter[E any] = func(e *shard.Event, into *E) bool

// addListener serves a method that adds a listener with events of type E.
func (s service) addListener[Q, E any](id uint16, method string, prepare func(*call, *Q) (converter[E], error)) (event *hzproto.Event[E]) {
	event = s.add(id, method, reads, ordered, func(k *call, q *Q) (hzproto.UUID, error) {
		convert, err := prepare(k, q)
		if err != nil {
			return hzproto.UUID{}, err
		}
		var converted E
		return k.listen(func(dst []byte, e *shard.Event) []byte {
			if !convert(e, &converted) {
				return dst
			}
			// Java's client keeps the order of the events that have one partition.
			return event.Append(dst, k.correlation, partitionOf(e.Key), &converted)
		})
	}).Event[E](0)
	return event
}

func (s service) addEntryListener[Q any](id uint16, variant string, filter func(*Q) entryFilter) {
	s.addListener(id, "AddEntryListener"+variant, func(k *call, q *Q) (converter[entryEvent], error) { return filter(q).converter(k) })
}

func (f entryFilter) converter(k *call) (converter[entryEvent], error) {
	if f.types&mapClearAll != 0 && f.types&hzproto.MapRemoved == 0 {
		return nil, refused("Ramjet reports a clear as the removal of each entry, so a listener for clears must also be one for removals")
	}
	where, err := parsePredicate(f.predicate)
	if err != nil {
		return nil, err
	}
	matcher, err := predicate.NewMatcher(where, k.of.Schemas())
	member, warned := k.server.roster.picture().self, false
	return func(e *shard.Event, into *entryEvent) bool {
		*into = entryEvent{Key: e.Key, Type: listenerTypes[e.Kind], Member: member, Affected: 1}
		if f.types&into.Type == 0 || f.key != nil && !same(f.key, e.Key) {
			return false
		}
		if f.includeValue {
			into.Value, into.Old = e.New, e.Old
		}
		matches, err := matcher.Match(e.Key, subject(e))
		if err != nil && !warned {
			warned = true
			k.server.host.Logger.Warn("a Hazelcast client's listener misses the events that its predicate fails on", "error", k.of.Errorf("%w", err))
		}
		return matches && err == nil
	}, inQuery(err)
}

// subject returns the value that has come or, if none has, the one that has gone.
func subject(e *shard.Event) Data {
	if len(e.New) > 0 {
		return e.New
	}
	return e.Old
}

func itemsOfList(k *call, q *itemListenerRequest) (converter[itemEvent], error) {
	member := k.server.roster.picture().self
	return func(e *shard.Event, into *itemEvent) bool {
		if *into = (itemEvent{Member: member, Type: listenerTypes[e.Kind]}); q.IncludeValue {
			into.Item = subject(e)
		}
		return true
	}, nil
}

func entriesOfCache(_ *call, name *string) (converter[cacheEvent], error) {
	return func(e *shard.Event, into *cacheEvent) bool {
		data := cacheEventData{Name: *name, Type: cacheTypes[e.Kind], Key: e.Key, Value: subject(e), Old: e.Old, HasOld: len(e.Old) > 0}
		*into = cacheEvent{data.Type, append(into.Entries[:0], data), hzproto.NoCompletion}
		return e.Kind != shard.Evicted // which JCache does not know
	}, nil
}

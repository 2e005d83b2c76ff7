package hzserver

import (
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

// journalFunctions stand for the predicate and projection of a read, which can only be Jet's own.
type journalFunctions struct {
	onlyPuts bool
	project  eventProjection
}

type eventProjection = func(dst []byte, e *shard.Event, afterLoss bool) []byte

// The protocol's numbers for the kinds of event.
var (
	mapJournalTypes = [...]int32{
		shard.Added: hzproto.MapAdded, shard.Updated: hzproto.MapUpdated, shard.Removed: hzproto.MapRemoved,
		shard.Evicted: hzproto.MapEvicted, shard.Expired: hzproto.MapEvicted,
	}
	cacheTypes = [...]int32{
		shard.Added: hzproto.CacheCreated, shard.Updated: hzproto.CacheUpdated, shard.Removed: hzproto.CacheRemoved,
		shard.Evicted: hzproto.CacheEvicted, shard.Expired: hzproto.CacheExpired,
	}
)

// jetFunctions are the serialized forms of Jet's functions for one kind of journal.
type jetFunctions struct {
	putEvents   string
	projections map[string]eventProjection
}

var jetFunctionsOf = map[shard.Space]jetFunctions{
	shard.Maps:   newJetFunctions("com.hazelcast.map.impl.journal.MapEventJournalFunctions$Map", false, mapJournalTypes[:]),
	shard.Caches: newJetFunctions("com.hazelcast.cache.impl.journal.CacheEventJournalFunctions$Cache", true, cacheTypes[:]),
}

func newJetFunctions(prefix string, cache bool, types []int32) jetFunctions {
	whole := func(dst []byte, e *shard.Event, afterLoss bool) []byte {
		event := hzproto.JournalEvent{Cache: cache, Type: types[e.Kind], Key: e.Key, New: e.New, Old: e.Old, AfterLoss: afterLoss}
		return event.Append(dst)
	}
	entry, journalEntry := identified(-33, 2), identified(-33, 3)
	return jetFunctions{statelessObject(prefix + "PutEventsPredicate"), map[string]eventProjection{
		"":                 whole,
		identified(-44, 1): whole, // FunctionEx.identity()
		statelessObject(prefix + "EventNewValueProjection"): func(dst []byte, e *shard.Event, _ bool) []byte { return append(dst, e.New...) },
		statelessObject(prefix + "EventToEntryProjection"): func(dst []byte, e *shard.Event, _ bool) []byte {
			return appendKeyAndValue(append(dst, entry...), e)
		},
		statelessObject(prefix + "EventToJournalEntryProjection"): func(dst []byte, e *shard.Event, afterLoss bool) []byte {
			if dst = appendKeyAndValue(append(dst, journalEntry...), e); afterLoss {
				return append(dst, 1)
			}
			return append(dst, 0)
		},
	}}
}

func appendKeyAndValue(dst []byte, e *shard.Event) []byte {
	if dst = appendSized(dst, e.Key); len(e.New) == 0 {
		return appendInt(dst, -1)
	}
	return appendSized(dst, e.New)
}

func parseJournalFunctions(space shard.Space, predicate, projection Data) (journalFunctions, error) {
	jet := jetFunctionsOf[space]
	f := journalFunctions{onlyPuts: string(predicate) == jet.putEvents, project: jet.projections[string(projection)]}
	switch {
	case len(predicate) > 0 && !f.onlyPuts && !isAlwaysTrue(predicate):
		return f, foreignCode("journal's predicate", predicate)
	case f.project == nil:
		return f, foreignCode("journal's projection", projection)
	}
	return f, nil
}

package hzproto

import (
	"encoding/binary"
	"slices"
)

// A JournalRange is the sequences of a partition's oldest and newest events. Without any, Newest is Oldest-1.
type JournalRange struct{ Oldest, Newest int64 }

// A JournalRequest asks for events of the request's partition, and waits until there are Least of them.
// A Start outside the journal is moved to its nearest end, with no error.
type JournalRequest struct {
	Name                  string
	Start                 int64
	Least, Most           int32
	Predicate, Projection Data `hz:"nullable"`
}

// JournalEvents answers a [JournalRequest].
type JournalEvents struct {
	Read      int32 // also counts the events that the predicate dropped
	Items     DataList
	Sequences []int64 `hz:"nullable"` // of the items
	Next      int64   // means nothing if Read is 0
}

// The types of a map's events.
const (
	MapAdded   = 1
	MapRemoved = 2
	MapUpdated = 4
	MapEvicted = 8 // in a journal, also an entry that has expired
	MapExpired = 16
	MapLoaded  = 512
)

// The types of a cache's events.
const (
	CacheCreated = 1 + iota
	CacheUpdated
	CacheRemoved
	CacheExpired
	CacheEvicted
)

// A JournalEvent is an item of [JournalEvents] when there is no projection.
type JournalEvent struct {
	Cache         bool // and not a map
	Type          int32
	Key, New, Old Data
	AfterLoss     bool // events just before it were overwritten
}

// An event is an IdentifiedDataSerializable. These are its Data's header, and its factory and class.
const (
	mapEventHead   = "\x00\x00\x00\x00\xff\xff\xff\xfe\x01" + "\xff\xff\xff\xfc" + "\x00\x00\x00\x84"
	cacheEventHead = "\x00\x00\x00\x00\xff\xff\xff\xfe\x01" + "\xff\xff\xff\xf3" + "\x00\x00\x00\x36"
)

// Append appends the event as Data.
func (e *JournalEvent) Append(dst []byte) []byte {
	head := mapEventHead
	if e.Cache {
		head = cacheEventHead
	}
	dst = binary.BigEndian.AppendUint32(append(dst, head...), uint32(e.Type))
	for _, part := range [...]Data{e.Key, e.New, e.Old} {
		size := int32(len(part))
		if size == 0 {
			size = -1
		}
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(size)), part...)
	}
	return appendBool(dst, e.AfterLoss)
}

var errNoEvent = malformed("a journal's item is not an event")

// Parse overwrites the event with one that aliases d.
func (e *JournalEvent) Parse(d Data) error {
	const head = len(mapEventHead)
	if len(d) < head+4 || string(d[:head]) != mapEventHead && string(d[:head]) != cacheEventHead {
		return errNoEvent
	}
	*e = JournalEvent{Cache: string(d[:head]) == cacheEventHead, Type: int32(binary.BigEndian.Uint32(d[head:]))}
	d = d[head+4:]
	for _, part := range [...]*Data{&e.Key, &e.New, &e.Old} {
		if len(d) < 4 {
			return errNoEvent
		}
		size := int(int32(binary.BigEndian.Uint32(d)))
		if d = d[4:]; size < -1 || size > len(d) {
			return errNoEvent
		}
		if size > 0 {
			*part, d = slices.Clip(d[:size]), d[size:]
		}
	}
	e.AfterLoss = len(d) > 0 && d[0] != 0 // older members do not say
	return nil
}

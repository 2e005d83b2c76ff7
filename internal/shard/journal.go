package shard

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"
)

// An EventKind says what happened to an entry.
type EventKind uint8

// The kinds.
const (
	Added EventKind = iota + 1
	Updated
	Removed
	Evicted
	Expired
)

// An Event is a change of one entry. It is laid out as
//
//	kind int64(time) uvarint(len(key)) uvarint(len(old)) uvarint(len(new)) key old new
type Event struct {
	Kind          EventKind
	Time          int64 // Unix nanoseconds
	Key, Old, New Data
}

const maxEventHeader = 1 + 8 + 3*binary.MaxVarintLen32

// read sets e to the first of the events, and returns the rest.
func (e *Event) read(events []byte) []byte {
	e.Kind, e.Time = EventKind(events[0]), int64(binary.LittleEndian.Uint64(events[1:]))
	keySize, at := readLength(events, 9)
	oldSize, at := readLength(events, at)
	newSize, at := readLength(events, at)
	events = events[at:]
	e.Key, e.Old, e.New = events[:keySize], events[keySize:][:oldSize], events[keySize+oldSize:][:newSize]
	return events[keySize+oldSize+newSize:]
}

// A journal holds the events Oldest to Next-1 of one map in one shard. It counts events
// also while it is off, so that a reader can always tell how many it has missed.
type journal struct {
	// It is on while it is Configured, has been SwitchedOn by a job, or has Readers.
	Configured, SwitchedOn bool
	Readers                map[string]pin
	Oldest, Next           uint64
	Pages                  []page
	// Counts has the number of events that each of the shard's partitions has had.
	Counts [partitionsPerShard]uint64
}

// A pin keeps the events from Next on for a reader.
type pin struct {
	Next    uint64
	Expires int64 // or 0 for never
}

// A page holds consecutive events, and only grows.
type page struct {
	First  uint64
	Before int // the bytes in all earlier pages, trimmed ones too
	Events []byte
}

const maxPage = 64 << 10

func (j *journal) on() bool { return j.Configured || j.SwitchedOn || len(j.Readers) > 0 }

func (j *journal) add(kind EventKind, now int64, key, oldValue, newValue Data) {
	if j.Next++; !j.on() {
		j.Oldest = j.Next
		return
	}
	var last page
	if len(j.Pages) > 0 {
		last = j.Pages[len(j.Pages)-1]
	}
	if need := maxEventHeader + len(key) + len(oldValue) + len(newValue); cap(last.Events)-len(last.Events) < need {
		size := max(need, min(2*cap(last.Events), maxPage))
		j.Pages = append(j.Pages, page{First: j.Next - 1, Before: last.Before + len(last.Events), Events: allocate(size)})
	}
	p := &j.Pages[len(j.Pages)-1]
	events := binary.LittleEndian.AppendUint64(append(p.Events, byte(kind)), uint64(now))
	events = binary.AppendUvarint(events, uint64(len(key)))
	events = binary.AppendUvarint(events, uint64(len(oldValue)))
	events = binary.AppendUvarint(events, uint64(len(newValue)))
	p.Events = append(append(append(events, key...), oldValue...), newValue...)
}

func (j *journal) pageOf(sequence uint64) int {
	return sort.Search(len(j.Pages), func(i int) bool { return j.Pages[i].First > sequence }) - 1
}

// read returns the events from a sequence to the end of its page, or none if the journal does not hold it.
func (j *journal) read(from uint64) []byte {
	if from < j.Oldest || from >= j.Next {
		return nil
	}
	p := j.Pages[j.pageOf(from)]
	var skipped Event
	for range from - p.First {
		p.Events = skipped.read(p.Events)
	}
	return p.Events
}

// bytesBetween returns the size of a range of events, to within a page.
func (j *journal) bytesBetween(from, to uint64) int {
	if from >= to {
		return 0
	}
	last := j.Pages[j.pageOf(to-1)]
	return last.Before + len(last.Events) - j.Pages[j.pageOf(from)].Before
}

// trim discards the events before a sequence.
func (j *journal) trim(before uint64) {
	if j.Oldest = min(max(j.Oldest, before), j.Next); j.Oldest == j.Next {
		j.Pages = nil
	} else {
		j.Pages = slices.Delete(j.Pages, 0, j.pageOf(j.Oldest))
	}
}

// needed returns the first event that a reader needs.
func (j *journal) needed() uint64 {
	first := j.Next
	for _, p := range j.Readers {
		first = min(first, p.Next)
	}
	return first
}

func (j *journal) configure(on bool) {
	j.Configured = on
	j.dropIfOff()
}

// subscribe adds a reader, and returns where it is. One that is there already does not move forward.
func (j *journal) subscribe(reader string, at pin) uint64 {
	if old, known := j.Readers[reader]; known {
		if at.Next = min(at.Next, old.Next); old.Expires == 0 {
			at.Expires = 0
		}
	}
	if j.Readers == nil {
		j.Readers = map[string]pin{}
	}
	j.Readers[reader] = at
	return at.Next
}

// advance moves a reader forward, unless it has gone.
func (j *journal) advance(reader string, to pin) {
	if old, known := j.Readers[reader]; known {
		j.Readers[reader] = pin{max(old.Next, to.Next), to.Expires}
		j.SwitchedOn = j.SwitchedOn || to.Expires == 0
	}
}

func (j *journal) unsubscribe(prefix string) {
	maps.DeleteFunc(j.Readers, func(reader string, _ pin) bool { return strings.HasPrefix(reader, prefix) })
	j.dropIfOff()
}

func (j *journal) expireReaders(now int64) {
	maps.DeleteFunc(j.Readers, func(_ string, p pin) bool { return p.Expires != 0 && p.Expires <= now })
	j.dropIfOff()
}

func (j *journal) nextExpiry() int64 {
	next := int64(math.MaxInt64)
	for _, p := range j.Readers {
		if p.Expires != 0 {
			next = min(next, p.Expires)
		}
	}
	return next
}

func (j *journal) dropIfOff() {
	if !j.on() {
		j.trim(j.Next)
	}
}

// frozen returns a copy that later commands leave as it is.
func (j *journal) frozen() journal {
	frozen := *j
	frozen.Readers, frozen.Pages = maps.Clone(j.Readers), slices.Clone(j.Pages)
	return frozen
}

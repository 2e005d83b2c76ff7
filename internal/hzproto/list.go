package hzproto

import (
	"iter"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// Data is a serialized value, or plain bytes. When read, it aliases its message.
type Data = hzwire.Data

// A Pair is an item of an entry list.
type Pair[K, V any] struct {
	Key   K
	Value V
}

func (Pair[K, V]) isPair() {}

// A DataList is a list of Data, or of keys and values in turn, kept as its frames. When read, it aliases its
// message, and nothing is allocated for its items. Empty Data is null. The zero list is empty.
type DataList struct {
	frames frames
	count  int
}

// Len returns the number of items, in which keys and values each count.
func (l DataList) Len() int { return l.count }

// Size returns the bytes that the items take in a message.
func (l DataList) Size() int { return len(l.frames) }

// Add appends a copy of an item.
func (l *DataList) Add(item Data) {
	if l.count++; len(item) == 0 {
		l.frames = appendHeader(l.frames, 0, flagNull)
	} else {
		l.frames = appendFrame(l.frames, item)
	}
}

// Reset empties the list, and keeps its memory.
func (l *DataList) Reset() { l.frames, l.count = l.frames[:0], 0 }

// Next takes the first item off the list. It returns nil if there is none.
func (l *DataList) Next() Data {
	if l.count == 0 {
		return nil
	}
	l.count--
	if item := l.frames.next(); len(item) > 0 {
		return item
	}
	return nil
}

// All yields the items.
func (l DataList) All() iter.Seq[Data] {
	return func(yield func(Data) bool) {
		for rest := l; rest.count > 0 && yield(rest.Next()); {
		}
	}
}

// Entries yields the keys and their values. A last key without one gets null.
func (l DataList) Entries() iter.Seq2[Data, Data] {
	return func(yield func(key, value Data) bool) {
		for rest := l; rest.count > 0 && yield(rest.Next(), rest.Next()); {
		}
	}
}

func (l *DataList) write(w *writer) {
	w.mark(flagBegin)
	w.buf = append(w.buf, l.frames...)
	w.mark(flagEnd)
}

func (l *DataList) read(f *frames) error {
	if err := f.begin(); err != nil {
		return err
	}
	rest, count, seen := *f, 0, uint16(0)
	for ; rest.flags()&(flagBegin|flagEnd) == 0; count++ {
		seen |= rest.flags()
		rest.next()
	}
	if len(rest) == 0 || rest.flags()&flagBegin != 0 {
		return malformed("a list of Data holds something else, or has no end")
	}
	size := len(*f) - len(rest)
	l.frames, l.count, *f = (*f)[:size:size], count, rest
	if seen&flagFinal != 0 {
		l.frames = withoutFinal(l.frames)
	}
	return f.end()
}

// withoutFinal returns a copy without the marks that end fragments, so that the list can be sent on.
func withoutFinal(f frames) frames {
	f = append(frames(nil), f...)
	for rest := f; len(rest) > 0; rest.next() {
		le.PutUint16(rest[flagsAt:], rest.flags()&^flagFinal)
	}
	return f
}

package shard

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// A listState is a list. It lies whole in one shard.
type listState struct {
	slab
	items     []ref
	deadBytes int
}

func (m *machine) applyToList(c *command) (result outcome, added int) {
	l := m.lists[c.Name]
	if l == nil {
		l = &listState{}
	}
	record := m.listRecorder(c.Name)
	switch c.Action {
	case actSplice:
		result, added = l.applySplice(c, record)
	case actSift:
		result.Number = l.sift(c.Ops, Sieve(c.At), record)
	default:
		record(Removed, l, l.items)
		l = &listState{}
	}
	if m.lists[c.Name] = l; len(l.items) == 0 {
		delete(m.lists, c.Name)
	}
	return result, added
}

// A recorder puts some items of a list in its journal.
type recorder func(EventKind, *listState, []ref)

// listRecorder records nothing unless the list has readers. Its journal is that of a map state with no entries.
func (m *machine) listRecorder(name Name) recorder {
	state := m.maps[name]
	return func(kind EventKind, l *listState, items []ref) {
		if state == nil {
			return
		}
		for _, r := range items {
			if item := l.at(r).value; kind == Added {
				state.journal.add(kind, m.Now, nil, nil, item)
			} else {
				state.journal.add(kind, m.Now, nil, item, nil)
			}
		}
		state.changed.notify()
	}
}

func (l *listState) applySplice(c *command, record recorder) (result outcome, added int) {
	result.Number = int64(len(l.items))
	at := int(c.At)
	if at == atEnd {
		at = len(l.items)
	}
	if at > len(l.items)-c.Removes {
		result.Refusal = outOfRange
		return result, 0
	}
	if c.Removes == 1 {
		result.Old = bytes.Clone(l.at(l.items[at]).value)
	}
	record(Removed, l, l.items[at:at+c.Removes])
	added = l.splice(at, c.Removes, c.Ops)
	record(Added, l, l.items[at:at+added])
	return result, added
}

func (l *listState) splice(at, removes int, entries []byte) (added int) {
	for _, r := range l.items[at : at+removes] {
		_, size := readEntry(l.from(r))
		l.deadBytes += size
	}
	refs := make([]ref, 0, 8)
	for len(entries) > 0 {
		e, size := readEntry(entries)
		refs, entries = append(refs, l.append(e)), entries[size:]
	}
	if l.items = slices.Replace(l.items, at, at+removes, refs...); l.deadBytes > l.size/2 {
		old := *l
		*l = listState{items: make([]ref, len(old.items))}
		for i, r := range old.items {
			l.items[i] = l.append(old.at(r))
		}
	}
	return len(refs)
}

func (l *listState) frozen() *listState {
	return &listState{slab: slab{slices.Clone(l.chunks), l.size}, items: slices.Clone(l.items)}
}

// Home returns the shard of a list: that of its name or, as in Hazelcast, of what follows an @ in it.
func (c *Collection) Home() int {
	key := c.name.Text
	if _, after, found := strings.Cut(key, "@"); found {
		key = after
	}
	codec, _ := hzwire.KeyCodecFor[string]()
	data, _ := codec.Append(nil, &key) // names are valid text
	return ofHash(hzwire.Hash(data))
}

// Items are a list's items on their way to it.
type Items struct{ entries []byte }

// Add adds an item.
func (i *Items) Add(item Data) {
	i.entries = appendEntry(slices.Grow(i.entries, maxEntryHeader+len(item)), entry{value: item})
}

// Size is about the number of bytes in the items.
func (i *Items) Size() int { return len(i.entries) }

// Append adds items to the end of a list, all at once.
func (c *Collection) Append(ctx context.Context, items Items) error {
	_, err := c.submit(ctx, c.Home(), appending(items))
	return err
}

func appending(items Items) command { return command{Action: actSplice, At: atEnd, Ops: items.entries} }

// Splice replaces some items of a list, from an index on, with others.
func (c *Collection) Splice(ctx context.Context, at, removes int, items Items) error {
	_, err := c.splice(ctx, at, removes, items)
	return err
}

// Replace puts some items, or none, in the place of the one at an index, and returns that.
func (c *Collection) Replace(ctx context.Context, at int, items Items) (Data, error) {
	return c.splice(ctx, at, 1, items)
}

func (c *Collection) splice(ctx context.Context, at, removes int, items Items) (old Data, err error) {
	if at < 0 {
		return nil, c.Errorf("%w: %d is negative", ErrIndex, at)
	}
	result, err := c.submit(ctx, c.Home(), command{Action: actSplice, At: int64(at), Removes: removes, Ops: items.entries})
	if result.Refusal == outOfRange {
		return nil, c.OutOfRange(at, int(result.Number))
	}
	return result.Old, err
}

// OutOfRange returns the error for an index that a list does not have.
func (c *Collection) OutOfRange(index, length int) error {
	return c.Errorf("%w: it is %d, and the length is %d", ErrIndex, index, length)
}

// Slice returns a list's length, and those of the items from one index up to another that it has, as of one instant.
func (c *Collection) Slice(ctx context.Context, from, to int) (items []Data, length int, err error) {
	reply, err := sliceList.call(ctx, c, c.Home(), indexes{from, to})
	return reply.Items, reply.Length, err
}

type indexes struct{ From, To int }

type listSlice struct {
	Items  []Data
	Length int
}

var sliceList = reading("slice", func(s *shard, c *Collection, q indexes) (reply listSlice) {
	if l := s.lists[c.name]; l != nil {
		reply.Length = len(l.items)
		to := min(max(q.To, 0), reply.Length)
		refs := l.items[min(max(q.From, 0), to):to]
		reply.Items = make([]Data, len(refs))
		for i, r := range refs {
			reply.Items[i] = l.at(r).value
		}
	}
	return reply
})

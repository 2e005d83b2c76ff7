package shard

import (
	"container/heap"
	"iter"
	"slices"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
)

// A partition holds one map's entries whose keys hash to it.
type partition struct {
	view
	table
	deadBytes int
	expiries  expiries
	indexes   []*predicate.Index // parallel to the map's attributes
}

// A view is a partition's entries, in the order in which they were written.
type view struct {
	slab
	dead graveyard
}

// frozen returns a view that later writes leave as it is.
func (v *view) frozen() view { return view{slab{slices.Clone(v.chunks), v.size}, slices.Clone(v.dead)} }

// all yields the entries that are not dead, also the expired ones.
func (v *view) all() iter.Seq2[ref, entry] {
	return func(yield func(ref, entry) bool) {
		for _, c := range v.chunks {
			for at := 0; at < len(c.data); {
				e, size := readEntry(c.data[at:])
				if r := ref(c.start + at + 1); !v.dead.has(r) && !yield(r, e) {
					return
				}
				at += size
			}
		}
	}
}

// put gives an entry the slot that find returned for its key, and reports whether the key is new.
func (p *partition) put(slot int, hash int32, e entry) (added bool) {
	if added = p.slots[slot] == 0; added {
		p.count++
	} else {
		p.bury(p.slots[slot] & refMask)
	}
	p.slots[slot] = tagOf(hash)<<refBits | p.store(e)
	return added
}

func (p *partition) store(e entry) ref {
	r := p.append(e)
	if e.expires != 0 {
		p.expiries = append(p.expiries, expiry{e.expires, r})
		heap.Fix(&p.expiries, len(p.expiries)-1)
	}
	for _, index := range p.indexes {
		index.Add(e.key, e.value, r)
	}
	return r
}

func (p *partition) delete(slot int) {
	p.bury(p.slots[slot] & refMask)
	p.remove(slot)
}

func (p *partition) bury(r ref) {
	e, size := readEntry(p.from(r))
	p.dead.add(r)
	p.deadBytes += size
	for _, index := range p.indexes {
		index.Remove(e.key, e.value, r)
	}
}

// wasteful reports whether most of the slab is dead, so that compacting it costs less than the writes that made it so.
func (p *partition) wasteful() bool {
	return p.deadBytes > p.size/2 && (p.deadBytes > 16*minChunk || p.count == 0)
}

// compact moves the entries to a new slab, in the same order, and adds them to the given empty indexes.
func (p *partition) compact(indexes []*predicate.Index) {
	old := p.view
	*p = partition{table: p.table, indexes: indexes}
	if p.count == 0 {
		p.table = table{}
	} else if len(p.slots) > 4*p.count+16 {
		p.resize(2*p.count, p.used != nil)
	}
	// The slots are changed afterwards, since an old ref and a new one can be equal.
	moves := make([]struct{ slot, to uint64 }, 0, p.count)
	for r, e := range old.all() {
		tag := tagOf(hzwire.Hash(e.key))
		slot := p.home(tag)
		for p.slots[slot] != tag<<refBits|r {
			slot = p.after(slot)
		}
		moves = append(moves, struct{ slot, to uint64 }{uint64(slot), tag<<refBits | p.store(e)})
	}
	for _, move := range moves {
		p.slots[move.slot] = move.to
	}
}

// nextExpired returns the entry that expired first, if any has by now.
func (p *partition) nextExpired(now int64) (e entry, ok bool) {
	for len(p.expiries) > 0 && p.expiries[0].at <= now {
		if r := heap.Pop(&p.expiries).(*expiry).entry; !p.dead.has(r) {
			return p.at(r), true
		}
	}
	return entry{}, false
}

// countExpired counts the entries that have expired but are still there, from one node of the heap down.
func (p *partition) countExpired(node int, now int64) int {
	if node >= len(p.expiries) || p.expiries[node].at > now {
		return 0
	}
	n := p.countExpired(2*node+1, now) + p.countExpired(2*node+2, now)
	if !p.dead.has(p.expiries[node].entry) {
		n++
	}
	return n
}

// expiries is a heap, which keeps dead entries until they are due. Its order is total, so that a replay expires entries in the same one.
type expiries []expiry

type expiry struct {
	at    int64
	entry ref
}

func (h expiries) Len() int      { return len(h) }
func (h expiries) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h expiries) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].entry < h[j].entry
}
func (h *expiries) Push(e any) { *h = append(*h, e.(expiry)) }

// Pop returns a pointer, which needs no allocation.
func (h *expiries) Pop() any {
	last := &(*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

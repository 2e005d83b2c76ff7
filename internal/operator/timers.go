package operator

import (
	"iter"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
)

// timers holds each slot's set of timers, and one expiry, and gives them all back in order of time.
//
// Cancelling leaves the agenda's entry where it is. Each entry has an id, and
// counts only while its slot still has that id. The agenda is rebuilt when most entries are stale.
type timers struct {
	agenda keyed.Agenda[timerRef]
	slots  []slotTimers
	// A slot's timers beyond its first are in more[moreOf[slot]]. more[0] stays empty, and the unused are in spare.
	more          []map[int64]uint32
	moreOf, spare []int32
	live          int
	lastID        uint32
}

type timerRef struct {
	slot int32
	id   uint32
}

// slotTimers has room for one timer, which is all that most keys need. An id of 0 means none.
type slotTimers struct {
	at         int64
	id, expiry uint32
}

func (t *timers) grow(slots int) {
	t.slots, t.moreOf, t.more = flow.Cover(t.slots, slots), flow.Cover(t.moreOf, slots), flow.Extend(t.more, 1)
}

func (t *timers) any(slot int32) bool { return t.slots[slot].id != 0 || t.moreOf[slot] != 0 }

// idAt returns the id of the slot's timer at a time, or 0.
func (t *timers) idAt(slot int32, at int64) uint32 {
	if s := &t.slots[slot]; s.id != 0 && s.at == at {
		return s.id
	}
	return t.more[t.moreOf[slot]][at]
}

func (t *timers) set(slot int32, at int64) {
	if t.idAt(slot, at) != 0 {
		return
	}
	id := t.file(slot, at)
	if s := &t.slots[slot]; s.id == 0 {
		s.at, s.id = at, id
		return
	}
	if t.moreOf[slot] == 0 {
		if len(t.spare) == 0 {
			t.spare, t.more = append(t.spare, int32(len(t.more))), append(t.more, map[int64]uint32{})
		}
		t.moreOf[slot], t.spare = t.spare[len(t.spare)-1], t.spare[:len(t.spare)-1]
	}
	t.more[t.moreOf[slot]][at] = id
}

// dropMore cancels a slot's timers beyond its first.
func (t *timers) dropMore(slot int32) {
	if i := t.moreOf[slot]; i != 0 {
		t.live -= len(t.more[i])
		clear(t.more[i])
		t.moreOf[slot], t.spare = 0, append(t.spare, i)
	}
}

func (t *timers) cancel(slot int32, at int64) {
	if s := &t.slots[slot]; s.id != 0 && s.at == at {
		s.id = 0
		t.live--
	} else if more := t.more[t.moreOf[slot]]; more[at] != 0 {
		t.live--
		if delete(more, at); len(more) == 0 {
			t.dropMore(slot)
		}
	}
}

// cancelAll leaves the slot's expiry.
func (t *timers) cancelAll(slot int32) {
	t.dropMore(slot)
	t.cancel(slot, t.slots[slot].at)
}

func (t *timers) hasExpiry(slot int32) bool { return t.slots[slot].expiry != 0 }

// setExpiry gives a slot that has none an expiry.
func (t *timers) setExpiry(slot int32, at int64) { t.slots[slot].expiry = t.file(slot, at) }

func (t *timers) cancelExpiry(slot int32) {
	if t.hasExpiry(slot) {
		t.slots[slot].expiry = 0
		t.live--
	}
}

func (t *timers) file(slot int32, at int64) uint32 {
	const fewStale = 1 << 12
	if t.agenda.Len() > 2*t.live+fewStale {
		t.agenda.DeleteFunc(func(due keyed.Due[timerRef]) bool { return !t.counts(due) })
	}
	t.lastID = max(t.lastID+1, 1)
	t.live++
	t.agenda.Add(at, timerRef{slot, t.lastID})
	return t.lastID
}

func (t *timers) counts(due keyed.Due[timerRef]) bool {
	return t.slots[due.Value.slot].expiry == due.Value.id || t.idAt(due.Value.slot, due.Time) == due.Value.id
}

// takeBefore removes the next timer or expiry that is before the limit.
func (t *timers) takeBefore(limit int64) (slot int32, at int64, isExpiry, ok bool) {
	for t.agenda.Next() < limit {
		due, _ := t.agenda.Take(limit)
		switch slot = due.Value.slot; {
		case t.slots[slot].expiry == due.Value.id:
			t.cancelExpiry(slot)
			return slot, due.Time, true, true
		case t.counts(due):
			t.cancel(slot, due.Time)
			return slot, due.Time, false, true
		}
	}
	return 0, 0, false, false
}

// all yields the slot and time of each timer, apart from expiries. Those of one instant come in their order.
func (t *timers) all() iter.Seq2[int32, int64] {
	return func(yield func(int32, int64) bool) {
		for due := range t.agenda.All() {
			if slot := due.Value.slot; t.idAt(slot, due.Time) == due.Value.id && !yield(slot, due.Time) {
				return
			}
		}
	}
}

package cluster

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ramjet/ramjet/store"
)

// sentries is how many of the oldest members always watch everyone, so that one
// has already counted the silence when the coordinator dies along with others.
// The rest watch the coordinator alone while it shows signs of life, which keeps
// the reads of an idle cluster linear in its size.
const sentries = 3

// A watch probes other members' lease records, and deletes the silent ones.
type watch struct {
	timing    Timing
	sightings map[string]*sighting
	strays    []string // have a record, but were not in the view
	ticks     uint64
	nextSweep instant
	expelling int // calls in flight
}

// A sighting is the latest that is known of one lease record.
type sighting struct {
	revision  store.Revision
	length    time.Duration
	since     instant // the revision was written before this
	moved     bool    // an earlier revision was seen too
	nextProbe instant
	expelling bool
	tick      uint64 // the last at which it was of interest
}

// tick makes the calls that are due. Self holds the observer's own lease.
func (w *watch) tick(now instant, view *View, self *lease, out *outbox) {
	w.ticks++
	if rank := view.rank(self.id); rank >= sentries && w.lively(now, view.Coordinator) {
		w.check(now, view.Coordinator, true, self, out)
	} else if rank >= 0 {
		for _, member := range view.Members {
			if member.ID != self.id {
				w.check(now, member.ID, true, self, out)
			}
		}
	}
	if view.Coordinator == self.id {
		w.sweep(now, view, self, out)
	}
	maps.DeleteFunc(w.sightings, func(_ string, s *sighting) bool { return s.tick != w.ticks })
}

// lively reports whether a member was lately seen to renew.
func (w *watch) lively(now instant, id string) bool {
	s := w.sightings[id]
	return s != nil && s.moved && now-s.since < w.timing.stall()
}

// sweep looks after the records of members that died on their way in or out.
func (w *watch) sweep(now instant, view *View, self *lease, out *outbox) {
	if now >= w.nextSweep {
		w.nextSweep = now + w.timing.sweep()
		out.send(call{op: opSweep})
	}
	w.strays = slices.DeleteFunc(w.strays, view.has)
	for _, id := range w.strays {
		w.check(now, id, false, self, out)
	}
}

func (w *watch) check(now instant, id string, listed bool, self *lease, out *outbox) {
	s := w.sightings[id]
	if s == nil {
		s = &sighting{}
		w.sightings[id] = s
	}
	s.tick = w.ticks
	if w.silent(now, s, self) {
		w.expel(s, call{id: id, expected: s.revision, listed: listed}, out)
	}
	// A probe does not wait for the one before, which may hang in a stall that is over.
	if now >= s.nextProbe {
		s.nextProbe = w.timing.after(now, w.timing.renewal())
		out.send(call{op: opProbe, id: id})
	}
}

// silent reports whether the lease has surely run out, which makes an expulsion
// safe, and whether its holder has had the chance to renew, which makes it fair.
func (w *watch) silent(now instant, s *sighting, self *lease) bool {
	if s.revision == 0 || now-s.since < outlast(s.length) {
		return false
	}
	from, to := self.working(now)
	return to-max(from, s.since) >= w.timing.grace()
}

func (w *watch) expel(s *sighting, c call, out *outbox) {
	if !s.expelling {
		s.expelling = true
		w.expelling++
		c.op = opExpel
		out.send(c)
	}
}

func (w *watch) probed(now instant, r *result, view *View, out *outbox) {
	id := r.call.id
	s := w.sightings[id]
	switch {
	case s == nil || r.err != nil:
	case r.revision > s.revision:
		s.moved = s.revision != 0
		s.revision, s.length, s.since = r.revision, r.lease.Length, now
	case r.revision == 0 && view.has(id):
		// Whoever deleted it has done the waiting, but the read may be stale.
		w.expel(s, call{id: id, listed: true}, out)
	case r.revision == 0:
		w.strays = slices.DeleteFunc(w.strays, func(stray string) bool { return stray == id })
	}
}

// expelled reports whether the member is proven never to serve again. Deleting a
// stray's record proves no such thing: it may yet create the record anew and join.
func (w *watch) expelled(r *result) bool {
	w.expelling--
	if s := w.sightings[r.call.id]; s != nil {
		s.expelling = false
		outdated := errors.Is(r.err, store.ErrConflict) && r.call.expected == s.revision
		if r.err == nil || outdated {
			delete(w.sightings, r.call.id)
		}
	}
	return r.err == nil && r.call.listed
}

func (w *watch) swept(r *result) {
	if r.err == nil {
		w.strays = r.ids
	}
}

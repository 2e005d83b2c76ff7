package cluster

import "github.com/ramjet/ramjet/store"

// A lease keeps one incarnation's record alive, with one call in flight.
//
// Once it knows a revision it never creates the record again, so its renewals
// form one chain of compare-and-sets, which a deletion ends for good. A delayed
// creation may bring the key back, but is no part of that chain.
type lease struct {
	timing   Timing
	id       string
	revision store.Revision // zero before the record is known to exist, and after its end
	until    instant        // the member may serve before this
	steady   instant        // renewals have succeeded without a stall since this
	due      instant        // of the next write
	busy     bool
	resigned bool // it grants nothing any more
}

func (l *lease) fresh(now instant) bool { return now < l.until }

// renewed is when the last successful renewal was sent.
func (l *lease) renewed() instant { return l.until - l.timing.lease() }

// working returns the stretch of time, reaching up to about now, over which this
// member's own writes have succeeded. It is empty during a stall.
func (l *lease) working(now instant) (from, to instant) {
	if now-l.renewed() > l.timing.stall() {
		return now, now
	}
	return l.steady, l.renewed()
}

// renew creates or renews the record, if that is due.
func (l *lease) renew(now instant, out *outbox) {
	if l.busy || now < l.due {
		return
	}
	record := leaseRecord{Length: l.timing.lease()}
	if l.revision != 0 {
		record.Until = now + record.Length
	}
	l.send(call{op: opRenew, expected: l.revision, lease: record}, out)
}

// resign deletes the record, and reports whether there is nothing left to do.
// The lease ends first, since a delayed write may yet give the member shards.
func (l *lease) resign(now instant, out *outbox) (done bool) {
	if !l.resigned {
		l.resigned, l.until, l.due = true, 0, now
	}
	if !l.busy && l.revision != 0 && now >= l.due {
		l.send(call{op: opResign, expected: l.revision}, out)
	}
	return !l.busy && l.revision == 0
}

func (l *lease) send(c call, out *outbox) {
	c.id, l.busy = l.id, true
	out.send(c)
}

// handle takes the result of the call in flight, and reports whether the record
// has been deleted.
func (l *lease) handle(now instant, r *result, out *outbox) (ended bool) {
	l.busy, l.due = false, l.timing.after(now, l.timing.tick())
	switch {
	case r.err != nil:
		if r.call.op == opRenew || r.call.op == opResign && r.call.expected != 0 {
			l.send(call{op: opRecall}, out) // this write or an earlier one may have landed
		}
	case r.call.op == opResign:
		l.revision, l.until = 0, 0
		return true
	case r.revision > l.revision && (l.revision == 0 || r.lease.Until != 0):
		l.adopt(now, r.revision, r.lease)
	case l.revision != 0 && (r.revision == 0 || r.revision > l.revision):
		// The record seems gone, or a delayed creation has taken its place.
		l.send(call{op: opResign, expected: r.revision}, out)
	}
	return false
}

// adopt takes note of a write of ours that landed, however we learnt of it.
func (l *lease) adopt(now instant, revision store.Revision, record leaseRecord) {
	l.revision, l.due = revision, now
	if record.Until == 0 || l.resigned {
		return
	}
	if l.until == 0 || record.Until-l.until > l.timing.stall() {
		l.steady = now
	}
	l.until = record.Until
	l.due = l.timing.after(l.renewed(), l.timing.renewal())
}

package cluster

import (
	"maps"
	"strconv"

	"github.com/ramjet/ramjet/store"
)

// A machine is one member's side of the protocol. It has no clock, goroutine or
// I/O. Its driver feeds it ticks, requests and results, and after each input
// calls step, publishes the standing, and only then makes the calls.
type machine struct {
	proposal
	timing      Timing
	process     string // the unique stem of this process's IDs
	incarnation int
	lease       lease
	watch       watch
	out         outbox

	view     *viewRecord // the latest known
	revision store.Revision
	listed   bool // the view has this incarnation
	busy     bool // a call on the view is in flight
	mustRead bool
	refused  bool // a write failed: wait for a newer view, or a tick
	settled  bool // there was nothing to propose, and nothing has changed since
	left     bool
}

// A standing is what a member may do, as of one step.
type standing struct {
	self  Member
	view  *viewRecord
	holds [Shards]uint64
	until instant
}

// tenure is the number under which a shard may be served at an instant, or zero.
func (s *standing) tenure(shard int, now instant) uint64 {
	if now >= s.until {
		return 0
	}
	return s.holds[shard]
}

// newMachine returns a member that is about to join. Its ID is the stem of those it will use.
func newMachine(self Member, timing Timing) *machine {
	m := &machine{
		proposal: proposal{self: self, gone: map[string]bool{}},
		timing:   timing,
		process:  self.ID,
		watch:    watch{timing: timing, sightings: map[string]*sighting{}},
		view:     &viewRecord{},
		mustRead: true,
	}
	m.incarnate()
	return m
}

func (m *machine) incarnate() {
	m.incarnation++
	m.self.ID = m.process + "-" + strconv.Itoa(m.incarnation)
	m.lease = lease{timing: m.timing, id: m.self.ID}
	m.listed, m.settled = false, false
}

// abandon gives up an incarnation that was expelled, and starts the next.
func (m *machine) abandon() {
	m.gone[m.self.ID] = true
	m.incarnate()
}

func (m *machine) standing() standing {
	s := standing{self: m.self, view: m.view, until: m.lease.until}
	for shard, tenure := range m.view.Tenures {
		if m.holds(m.view, shard) {
			s.holds[shard] = tenure
		}
	}
	return s
}

// tick is the input that comes every [Timing.tick].
func (m *machine) tick(now instant) {
	m.mustRead, m.refused = true, false
	m.watch.tick(now, &m.view.View, &m.lease, &m.out)
}

// refresh asks for a read of the view.
func (m *machine) refresh() { m.mustRead = true }

// leave begins a graceful stop, which is over when left is set.
func (m *machine) leave() { m.self.Leaving, m.settled = true, false }

// handle takes the result of a call.
func (m *machine) handle(now instant, r *result) {
	switch r.call.op {
	case opReadView, opWriteView:
		m.busy = false
		if r.err == nil && r.revision > m.revision {
			m.adopt(r.view, r.revision)
		} else if r.call.op == opWriteView {
			m.refused, m.mustRead = true, true
		}
	case opRenew, opRecall, opResign:
		if r.call.id == m.self.ID && m.lease.handle(now, r, &m.out) && !m.departed() {
			m.abandon()
		}
	case opProbe:
		m.watch.probed(now, r, &m.view.View, &m.out)
	case opExpel:
		if m.watch.expelled(r) {
			m.gone[r.call.id], m.settled = true, false
		}
	case opSweep:
		m.watch.swept(r)
	}
}

func (m *machine) adopt(view *viewRecord, revision store.Revision) {
	wasListed := m.listed
	m.view, m.revision, m.listed = view, revision, view.has(m.self.ID)
	m.refused, m.settled = false, false
	if wasListed && !m.listed && !m.self.Leaving {
		m.abandon()
	}
	maps.DeleteFunc(m.gone, func(id string, _ bool) bool { return !view.has(id) })
}

// departed reports whether the member is leaving, and has no more use for its lease.
func (m *machine) departed() bool { return m.self.Leaving && (!m.listed || m.lease.resigned) }

// step returns the calls to make after an input. They are valid until the next input.
func (m *machine) step(now instant) []call {
	m.stepView(now)
	if m.departed() {
		m.left = m.lease.resign(now, &m.out) && m.settled
	} else {
		m.lease.renew(now, &m.out)
	}
	calls := m.out
	m.out = m.out[:0]
	return calls
}

// stepView keeps one call on the view in flight: a write if there is a change to make.
func (m *machine) stepView(now instant) {
	if m.busy {
		return
	}
	// Waiting for the other expulsions keeps shards from going to the dead.
	if !m.settled && !m.refused && m.watch.expelling == 0 {
		m.join = m.lease.fresh(now)
		if next := m.apply(m.view); next != nil {
			m.busy = true
			m.out.send(call{op: opWriteView, expected: m.revision, view: next})
			return
		}
		m.settled = m.listed || m.self.Leaving
	}
	if m.mustRead {
		m.busy, m.mustRead = true, false
		m.out.send(call{op: opReadView, expected: m.revision})
	}
}

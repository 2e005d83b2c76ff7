package cluster

import (
	"slices"
	"time"

	"github.com/ramjet/ramjet/store"
)

// A modelStore is the store's contract at its weakest: a stale read may see any
// earlier state of a record, and a write may land long after its caller gave up.
type modelStore struct {
	revision store.Revision
	history  map[string][]version // by member ID; the view is under ""
	removed  map[string]bool      // IDs that have been in a view, and then not
	ended    map[string]bool      // IDs whose record was deleted after a renewal

	downUntil  time.Duration
	flakyUntil time.Duration
	flakiness  float64       // the share of calls that go wrong until then
	quietAt    time.Duration // when the last delayed write lands
	reads      int
	writes     int
}

// A version is one state of a record. The zero value is a missing record.
type version struct {
	revision store.Revision
	view     *viewRecord
	lease    leaseRecord
}

func newModelStore() modelStore {
	return modelStore{history: map[string][]version{}, removed: map[string]bool{}, ended: map[string]bool{}}
}

// read returns a record as it was some writes ago.
func (m *modelStore) read(id string, age int) version {
	if history := m.history[id]; age < len(history) {
		return history[len(history)-1-age]
	}
	return version{}
}

func (m *modelStore) view() *viewRecord {
	if view := m.read("", 0).view; view != nil {
		return view
	}
	return &viewRecord{}
}

func (m *modelStore) ids() (ids []string) {
	for id := range m.history {
		if id != "" && m.read(id, 0).revision != 0 {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (o op) writes() bool { return o == opWriteView || o == opRenew || o == opResign || o == opExpel }

// apply is the instant at which a call takes effect.
func (s *simulation) apply(c call, age int) *result {
	m := &s.store
	if c.op == opSweep {
		return &result{call: c, ids: m.ids()}
	}
	v := m.read(c.id, age)
	if c.op.writes() {
		m.writes++
		if m.read(c.id, 0).revision != c.expected {
			return &result{call: c, err: store.ErrConflict}
		}
		if c.op == opWriteView {
			s.checkSuccession(m.view(), c.view)
		}
		if c.op == opResign || c.op == opExpel {
			s.checkEnded(c.id)
		}
		v = version{}
		if c.op == opWriteView || c.op == opRenew {
			m.revision++
			v = version{m.revision, c.view, c.lease}
		}
		m.history[c.id] = append(m.history[c.id], v)
	} else {
		m.reads++
	}
	return &result{call: c, revision: v.revision, view: v.view, lease: v.lease}
}

// request carries a call to the store and its result back, through the faults of the moment.
func (s *simulation) request(p *process, c call) {
	timeout := p.real(p.timing.call())
	answer := func(delay time.Duration, r *result) {
		s.input(p, delay, func(now instant) { p.handle(now, r) })
	}
	fail := func() {
		delay := timeout
		if s.chance(0.5) {
			delay = s.latency()
		}
		answer(delay, &result{call: c, err: store.ErrUnknown})
	}
	landIn := func(delay time.Duration) {
		if c.op.writes() {
			s.counts["late writes"]++
			s.store.quietAt = max(s.store.quietAt, s.now+delay)
			s.after(delay, func() { s.apply(c, 0) })
		}
	}

	there, back, age := s.latency(), s.latency(), 0
	if until := max(s.store.downUntil, p.cutUntil); s.now < until {
		if s.chance(0.2) {
			landIn(until - s.now + s.between(0, 200*time.Millisecond))
		}
		fail()
		return
	}
	if s.now < s.store.flakyUntil && s.chance(s.store.flakiness) {
		switch s.random.IntN(5) {
		case 0:
			fail()
			return
		case 1:
			landIn(there)
			fail()
			return
		case 2:
			landIn(s.between(0, 8*time.Second>>(2*s.random.IntN(4))))
			fail()
			return
		case 3:
			there, back = s.between(0, timeout/2), s.between(0, timeout/2)
		case 4:
			if !c.op.writes() {
				s.counts["stale reads"]++
				age = 1 + s.random.IntN(1<<s.random.IntN(7))
			}
		}
	}
	s.after(there, func() { answer(back, s.apply(c, age)) })
}

// latency is one way's share of a healthy call.
func (s *simulation) latency() time.Duration {
	return s.between(200*time.Microsecond, 3*time.Millisecond)
}

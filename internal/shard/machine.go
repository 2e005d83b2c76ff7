package shard

import (
	"cmp"
	"maps"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/predicate"
)

// A machine is the state of a shard. Commands change it in the same way wherever they are applied.
type machine struct {
	service *Service
	maps    map[Name]*mapState
	lists   map[Name]*listState
	ledger
	// closed is Restore.Reserved, for those who do not hold the lock.
	closed atomic.Bool
}

// A ledger is what keeps commands from being applied twice.
type ledger struct {
	// Now is the time of the latest command. It never falls.
	Now int64
	// Serials has the latest of each source. Those that are old are forgotten at NextPurge.
	Serials   map[string]seen
	NextPurge int64
	// Sinks has the progress of each open sink's processors.
	Sinks map[string]map[int]Progress
	// Restore is the latest that has been here.
	Restore restoration
}

type seen struct {
	Number  uint64
	Outcome outcome
}

// serialMemory is how long a serial is remembered. It is much longer than a caller keeps trying.
const serialMemory = int64(10 * time.Minute)

func newMachine(s *Service) *machine {
	return &machine{
		service: s, maps: map[Name]*mapState{}, lists: map[Name]*listState{},
		ledger: ledger{Serials: map[string]seen{}, Sinks: map[string]map[int]Progress{}},
	}
}

// execute applies a command, unless it is a repeat or has been superseded.
func (m *machine) execute(c *command, now int64) outcome {
	if m.Now = max(m.Now, now); m.Now >= m.NextPurge {
		maps.DeleteFunc(m.Serials, func(_ string, s seen) bool { return s.Outcome.Time < m.Now-serialMemory })
		m.NextPurge = m.Now + serialMemory/10
	}
	switch last := m.Serials[c.Call.Source]; {
	case c.Action.isForRestore():
		return m.applyRestore(c)
	case m.Restore.Reserved:
		return outcome{Refusal: reserved}
	case c.Call.Source != "" && c.Call.Number == last.Number:
		return last.Outcome
	case c.Call.Number < last.Number || c.Fence.Number < m.Serials[c.Fence.Source].Number:
		return outcome{Refusal: superseded}
	}
	var result outcome
	if c.Step == nil {
		result, _ = m.apply(c)
	} else {
		result = m.step(c)
	}
	result.Time = m.Now
	for _, s := range [...]Serial{c.Call, c.Fence} {
		if s.Source != "" {
			m.Serials[s.Source] = seen{s.Number, result}
		}
	}
	return result
}

// step applies a command only if it starts where its transaction stands.
func (m *machine) step(c *command) outcome {
	processors, open := m.Sinks[c.Step.Sink]
	at, want := processors[c.Step.Processor], c.Step.Progress
	switch order := cmp.Or(cmp.Compare(at.Epoch, want.Epoch), cmp.Compare(at.Transaction, want.Transaction)); {
	case !open || order > 0:
		return outcome{Refusal: superseded}
	case order < 0:
		at = Progress{Epoch: want.Epoch, Transaction: want.Transaction}
	}
	if at.Done == want.Done {
		_, applied := m.apply(c)
		at.Done += applied
		processors[c.Step.Processor] = at
	}
	return outcome{Number: int64(at.Done)}
}

// apply also returns the number of operations or items that it has applied.
func (m *machine) apply(c *command) (result outcome, applied int) {
	switch {
	case c.Action == actOpenSink:
		if m.Sinks[c.Subject] == nil {
			m.Sinks[c.Subject] = map[int]Progress{}
		}
	case c.Action == actCloseSink:
		delete(m.Sinks, c.Subject)
	case c.Name.Space == Lists && !c.Action.isForJournal():
		return m.applyToList(c)
	default:
		state := m.mapNamed(c.Name)
		before := state.journal.Next
		if result.Number = state.execute(c, m.Now); c.Action == actExchange {
			result = state.exchange(c, m.Now)
		}
		if result.Next = state.journal.Next; result.Next != before && state.journal.on() {
			state.changed.notify()
		}
		if c.Action != actWrite && state.vacant() {
			delete(m.maps, c.Name)
		}
	}
	return result, int(result.Number)
}

func (m *machine) mapNamed(name Name) *mapState {
	state := m.maps[name]
	if state == nil {
		state = &mapState{Collection: m.service.collection(name), samples: map[form]predicate.Sample{}}
		m.maps[name] = state
	}
	return state
}

func (m *mapState) execute(c *command, now int64) int64 {
	j := &m.journal
	j.configure(c.Journal)
	at := pin{Next: uint64(c.At)}
	if c.Lease > 0 {
		at.Expires = now + int64(c.Lease)
	}
	switch c.Action {
	case actWrite:
		return int64(m.write(c.Ops, c.Hashes, now))
	case actClear:
		m.clear(now)
	case actDestroy:
		m.attributes = nil
		m.clear(now)
		j.trim(j.needed())
	case actAddIndex:
		m.addIndex(c.Subject)
	case actExpire:
		m.expire(now)
	case actSubscribe:
		switch c.At {
		case atOldest:
			at.Next = j.Oldest
		case atEnd:
			at.Next = j.Next
		}
		return int64(j.subscribe(c.Subject, at))
	case actAdvance:
		j.advance(c.Subject, at)
	case actUnsubscribe:
		j.unsubscribe(c.Subject)
	case actTrim:
		j.trim(at.Next)
	}
	return 0
}

// size is about the number of bytes in a checkpoint.
func (m *machine) size() (n int) {
	for _, state := range m.maps {
		n += state.size()
	}
	for _, l := range m.lists {
		n += l.size - l.deadBytes
	}
	return n
}

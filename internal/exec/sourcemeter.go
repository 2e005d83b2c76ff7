package exec

import "time"

// A sourceMeter records how long a source waits for its input. The engine cannot see whether a read computes or waits,
// so a read counts as work for at most sourceTimePerItem for each item that it gave.
type sourceMeter struct {
	task           *task
	items          *output // nil if the source has no edge, or is not metered
	sent           int64
	read           time.Duration // the last one, unless it began with a rest
	running, begun bool
}

const sourceTimePerItem = 20 * time.Microsecond

func newSourceMeter(t *task) sourceMeter {
	m := sourceMeter{task: t}
	if t.metered {
		m.items = t.nodes[0].outputs[0]
	}
	return m
}

// start comes once the items of the last read have been sent. It reports whether the next read is to be
// timed by itself. In a burst of tiny fills, whose items the source gathers, the watch runs on until they are sent.
func (m *sourceMeter) start(progress bool) (timed bool) {
	if m.items == nil {
		return false
	}
	watch, sent := &m.task.waiting[forSource], m.items.sent.Load()
	gathering := progress && sent == m.sent && m.begun
	if gathering && m.running {
		return false
	}
	now := m.task.x.clock()
	if m.running {
		m.read = watch.stop(now)
	}
	watch.total -= min(m.read, time.Duration(sent-m.sent)*sourceTimePerItem)
	m.sent, m.running, m.begun = sent, true, true
	watch.start(now)
	return !gathering
}

func (m *sourceMeter) stop(rested bool) {
	if m.read, m.running = m.task.waiting[forSource].stop(m.task.x.clock()), false; rested {
		m.read = 0
	}
}

// end stops the watch that a last burst has left running.
func (m *sourceMeter) end() {
	if m.running {
		m.stop(false)
	}
}

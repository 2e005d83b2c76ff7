package exec

import "slices"

// A turnReader reads the processors that one dealer dealt to, in the dealer's turn, and so restores its order.
type turnReader struct {
	queues []*queue
	ended  []int // for each queue, the turns that it has ended and the reader has not passed
	turn   int
}

func (r *turnReader) add(q *queue) { r.queues, r.ended = append(r.queues, q), append(r.ended, 0) }

func (r *turnReader) lags() bool { return slices.ContainsFunc(r.queues, (*queue).lags) }

func (r *turnReader) deliverNext() bool {
	for closed := 0; r.ended[r.turn] > 0 || r.queues[r.turn].to.done; r.turn = (r.turn + 1) % len(r.queues) {
		if r.ended[r.turn] > 0 {
			r.ended[r.turn]--
			closed = 0
		} else if closed++; closed > len(r.queues) {
			return false
		}
	}
	if r.deliver(r.turn, nil) {
		return true
	}
	// A watermark need not wait for its turn: it takes effect only when all the queues have brought it.
	delivered := false
	for i := range r.queues {
		delivered = r.deliver(i, func(m *message) bool { return !m.loaded() }) || delivered
	}
	return delivered
}

func (r *turnReader) deliver(i int, wanted func(*message) bool) bool {
	m := r.queues[i].take(wanted)
	if m != nil {
		r.ended[i] += m.turnEnds
		r.queues[i].deliver(m)
	}
	return m != nil
}

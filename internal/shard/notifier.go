package shard

import "sync/atomic"

// A notifier wakes those who wait for something. It costs one load while nobody does.
type notifier struct{ waiting atomic.Pointer[chan struct{}] }

// next returns a channel that the next notify closes.
func (n *notifier) next() <-chan struct{} {
	for {
		if ch := n.waiting.Load(); ch != nil {
			return *ch
		}
		n.waiting.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (n *notifier) notify() {
	if n.waiting.Load() != nil {
		if ch := n.waiting.Swap(nil); ch != nil {
			close(*ch)
		}
	}
}

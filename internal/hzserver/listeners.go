package hzserver

import (
	"errors"
	"slices"
	"sync"
	"uuid"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

// A listener is one registration.
type listener struct {
	id          hzproto.UUID
	correlation int64
	since       [shard.Shards]uint64 // the first events after it was added
	// compose appends the message for an event, if it is wanted.
	compose func(dst []byte, e *shard.Event) []byte
}

// listeners are those of one connection.
type listeners struct {
	mu     sync.Mutex
	relays map[shard.Name]*relay
	count  int
}

// listen returns once no later event can be missed.
func (k *call) listen(compose func(dst []byte, e *shard.Event) []byte) (_ hzproto.UUID, err error) {
	all := &k.listeners
	all.mu.Lock()
	defer all.mu.Unlock()
	if limit := k.server.limits.listeners; all.count >= limit {
		return hzproto.UUID{}, hzproto.Errorf(hzproto.CodeIllegalState, "this connection has %d listeners, which is the limit", limit)
	}
	l := &listener{id: uuid.New(), correlation: k.correlation, compose: compose}
	if l.since, err = k.of.Hold(k.ctx, k.client.String()); err != nil {
		return hzproto.UUID{}, err
	}
	if r := all.relays[k.of.Name()]; r != nil {
		r.listeners.Store(new(append(slices.Clip(*r.listeners.Load()), l)))
	} else if err := all.start(k, l); err != nil {
		return hzproto.UUID{}, err
	}
	all.count++
	return l.id, nil
}

func (all *listeners) start(k *call, first *listener) error {
	r := newRelay(k.conn, k.of, first)
	if earlier, has := k.server.relays.Swap(r.name, r); has {
		earlier.(*relay).conn.drop(errors.New("it has connected again"))
	}
	if err := r.start(k.ctx); err != nil {
		k.server.relays.CompareAndDelete(r.name, r)
		return err
	}
	if all.relays == nil {
		all.relays = map[shard.Name]*relay{}
	}
	all.relays[k.of.Name()] = r
	return nil
}

func removeListener(k *call, q *removeListenerRequest) (removed bool, _ error) {
	all := &k.listeners
	all.mu.Lock()
	defer all.mu.Unlock()
	r := all.relays[k.of.Name()]
	if r == nil {
		return false, nil
	}
	before := *r.listeners.Load()
	left := slices.DeleteFunc(slices.Clone(before), func(l *listener) bool { return l.id == q.Registration })
	if all.count -= len(before) - len(left); len(left) > 0 {
		r.listeners.Store(&left)
	} else {
		r.spent.Store(true)
		all.stop(r)
	}
	return len(left) < len(before), nil
}

func (all *listeners) stop(r *relay) {
	r.cancel()
	<-r.stopped
	r.server.relays.CompareAndDelete(r.name, r)
	delete(all.relays, r.of.Name())
}

// stopAll is for when no request is being served.
func (all *listeners) stopAll() {
	for _, r := range all.relays {
		all.stop(r)
	}
}

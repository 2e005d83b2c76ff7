package hzserver

import (
	"bytes"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
)

// Data is a serialized key or value.
type Data = hzproto.Data

// A manner says how a request runs beside the others of its connection.
type manner int

const (
	// ordered requests take turns with those of their partition or, if they name none, with all.
	ordered manner = 1 << iota
	// gathering requests answer with a list that may be large, so only a few run at once.
	gathering

	free manner = 0
)

// A call is a request that is being served.
type call struct {
	*conn
	ctx         context.Context
	correlation int64
	partition   int
	of          *shard.Collection // that the request names, if any

	weight int64 // that it holds of inFlight
	turn   chan struct{}
	// items, unless nil, go out in the place of the response's list.
	items *hzproto.DataList
	// afterwards, unless nil, runs once the response is sent.
	afterwards func()
}

// dispatch starts to serve a request. It waits while the connection has too much in flight.
func (c *conn) dispatch(m hzproto.Message) error {
	h, known := handlers[m.Type()]
	if !known {
		c.fail(m.Correlation(), unsupported(m.Type()))
		return context.Cause(c.ctx)
	}
	limits := &c.server.limits
	k := &call{conn: c, ctx: c.ctx, correlation: m.Correlation(), partition: m.Partition()}
	k.weight = min(max(int64(len(m)), limits.requestBytes/limits.requests), limits.requestBytes)
	if c.ctx.Err() != nil || !c.inFlight.TryAcquire(k.weight) {
		c.uncork()
		if err := c.inFlight.Acquire(c.ctx, k.weight); err != nil {
			return err
		}
	}
	m = bytes.Clone(m)
	var earlier []chan struct{}
	if h.manner&ordered != 0 {
		c.server.begun.Add(1)
		if k.ctx = c.server.ctx; c.isBrief(&h, m) {
			c.cork()
			defer k.finish()
			k.run(&h, m)
			return nil
		}
		k.turn = make(chan struct{})
		earlier = c.turns.take(k.partition, k.turn)
	}
	c.handlers.Go(func() {
		defer k.finish()
		for _, turn := range earlier {
			<-turn
		}
		if h.manner&gathering != 0 {
			c.gathering <- struct{}{}
			defer func() { <-c.gathering }()
		}
		k.run(&h, m)
	})
	return nil
}

// mostBrief is the size of the largest request that is served in the reader.
const mostBrief = 16 << 10

// isBrief reports whether an ordered request has nothing to wait for, and takes less time than a goroutine of its own would add.
func (c *conn) isBrief(h *handler, m hzproto.Message) bool {
	partition := m.Partition()
	return (h.space == shard.Maps || h.space == shard.Caches) && len(m) <= mostBrief && 0 <= partition && partition < len(c.turns) &&
		c.turns.isFree(partition) && c.server.host.Grid.Prompt(partition, h.need != reads)
}

func (k *call) run(h *handler, m hzproto.Message) {
	if err := h.serve(k, m); err != nil {
		k.fail(k.correlation, protocolError(h.name, err))
	}
}

// endTurn lets the next request of the partition run.
func (k *call) endTurn() {
	if k.turn != nil {
		close(k.turn)
		k.turn = nil
	}
}

func (k *call) finish() {
	if cause := recover(); cause != nil {
		k.drop(fmt.Errorf("serving its request panicked: %v\n%s", cause, debug.Stack()))
	}
	k.endTurn()
	if k.items != nil && k.items.Size() <= mostPooled {
		k.items.Reset()
		lists.Put(k.items)
	}
	if k.afterwards == nil {
		k.inFlight.Release(k.weight)
		return
	}
	k.handlers.Go(func() { // as it may wait, and this may be the reader
		defer k.inFlight.Release(k.weight)
		k.afterwards()
	})
}

// turns holds the latest ordered request of each partition. Each is a channel that closes when it has been carried out.
type turns [hzwire.Partitions]chan struct{}

// isFree reports whether all of a partition's requests have been carried out.
func (t *turns) isFree(partition int) bool {
	select {
	case <-t[partition]:
		t[partition] = nil
	default:
	}
	return t[partition] == nil
}

// take returns the turns that come before a new one.
func (t *turns) take(partition int, turn chan struct{}) (earlier []chan struct{}) {
	taken := t[:]
	if 0 <= partition && partition < len(t) {
		taken = t[partition : partition+1]
	}
	for i, last := range taken {
		if taken[i] = turn; last != nil {
			earlier = append(earlier, last)
		}
	}
	return slices.Compact(earlier)
}

const mostPooled = 8 << 20

var lists = sync.Pool{New: func() any { return new(hzproto.DataList) }}

// emit adds to the list of the response. That list itself stays empty.
func (k *call) emit(items ...Data) error {
	if k.items == nil {
		k.items = lists.Get().(*hzproto.DataList)
	}
	for _, item := range items {
		k.items.Add(item)
	}
	if k.items.Size() > k.server.limits.result {
		return hzproto.Errorf(hzproto.CodeResultTooLarge, "the result from %v has over %d bytes, which is the limit; read it in parts", k.of.Name(), k.server.limits.result)
	}
	return nil
}

func (k *call) emitKey(key, _ Data) error       { return k.emit(key) }
func (k *call) emitValue(_, value Data) error   { return k.emit(value) }
func (k *call) emitEntry(key, value Data) error { return k.emit(key, value) }

// namedPartition returns the partition of a request that must have one.
func (k *call) namedPartition() (int, error) {
	if k.partition < 0 || k.partition >= hzwire.Partitions {
		return 0, illegal("there is no partition %d", k.partition)
	}
	return k.partition, nil
}

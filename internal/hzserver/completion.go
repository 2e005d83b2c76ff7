package hzserver

import (
	"context"
	"encoding/json/v2"
	"errors"
	"time"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/wake"
)

// A completion tells a JCache client that its listeners have been sent the events of a write. If one is
// synchronous, the write waits for that. It must come from the relay that sent them.
type completion struct {
	Relay     string
	ID        int32
	Partition int // or all, each of which is waited for
}

const (
	completionService = "hazelcast completion"
	cacheCompleted    = 7
)

var errNoSender = errors.New("no relay is sending the events")

// completing arranges for the completion of a write that has succeeded, if the client listens. It returns the write's error.
func (k *call) completing(id int32, partition int, err error) error {
	if err != nil || id == hzproto.NoCompletion {
		return err
	}
	c := completion{relayName(k.conn, k.of.Name()), id, partition}
	k.afterwards = func() {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
			if _, listens := k.server.relays.Load(c.Relay); !listens || k.server.route(k.ctx, c) == nil || !wake.After(k.conn.ctx, betweenNotes) {
				return
			}
		}
	}
	return nil
}

// route has the member that holds the baton send a completion.
func (s *Server) route(ctx context.Context, c completion) error {
	if err := s.complete(ctx, c); !errors.Is(err, errNoSender) || s.host.Node == nil {
		return err
	}
	b, err := s.catalog.batons.get(ctx, c.Relay)
	if err != nil || b == nil {
		return errNoSender
	}
	view, _ := s.roster.view()
	holder, alive := view.Member(b.Member)
	request, err := json.Marshal(c)
	if err != nil || !alive {
		return errNoSender
	}
	_, err = s.host.Endpoint.Call(ctx, holder.Address, completionService, request)
	return err
}

func (s *Server) answerCompletion(ctx context.Context, request []byte) ([]byte, error) {
	var c completion
	if err := json.Unmarshal(request, &c); err != nil {
		return nil, err
	}
	return nil, s.complete(ctx, c)
}

func (s *Server) complete(ctx context.Context, c completion) error {
	loaded, _ := s.relays.Load(c.Relay)
	r, _ := loaded.(*relay)
	if r == nil {
		return errNoSender
	}
	from, to := c.Partition, c.Partition+1
	if c.Partition == hzproto.AnyPartition {
		from, to = 0, hzwire.Partitions
	}
	for partition := from; partition < min(to, from+shard.Shards); partition++ {
		if err := r.awaitLevel(ctx, shard.Of(partition)); err != nil {
			return err
		}
	}
	correlation := (*r.listeners.Load())[0].correlation
	return r.conn.sendMessage(func(dst []byte) []byte {
		for partition := from; partition < to; partition++ {
			dst = cacheEvents.Append(dst, correlation, partition, &cacheEvent{Type: cacheCompleted, Completion: c.ID})
		}
		return dst
	})
}

// awaitLevel returns when the relay has sent all the events that a shard has now.
func (r *relay) awaitLevel(ctx context.Context, index int) error {
	if holding, _, _ := r.progress(); !holding {
		return errNoSender
	}
	end, err := r.of.NextEvent(ctx, index)
	for err == nil {
		holding, sent, moved := r.progress()
		if !holding {
			return errNoSender
		}
		if sent[index] >= end {
			break
		}
		select {
		case <-moved:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

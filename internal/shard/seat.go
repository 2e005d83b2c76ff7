package shard

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/ramjet/ramjet/internal/cluster"
)

// A seat is where a shard is served from while this member owns it.
type seat struct {
	shard   atomic.Pointer[shard]
	loading atomic.Pointer[loading]
	route   atomic.Pointer[route] // to the owner, if that is another member
}

type loading struct {
	done chan struct{}
	err  error
}

func (s *Service) tenure(shard int) uint64 {
	if s.host.Node == nil {
		return 1
	}
	return s.host.Node.Tenure(shard)
}

// serving returns a shard if it is current and not being restored, and otherwise nil.
func (s *Service) serving(index int) *shard {
	if sh := s.current(index); sh != nil && !sh.closed.Load() {
		return sh
	}
	return nil
}

// current returns a shard if it is loaded and nobody else can have changed it, and otherwise nil.
func (s *Service) current(index int) *shard {
	if sh := s.seats[index].shard.Load(); sh != nil && sh.tenure == s.tenure(index) && !sh.ended.Load() {
		return sh
	}
	return nil
}

var errNotOwner = &unavailableError{errors.New("the member does not own the shard")}

// own returns a shard that this member owns, and loads it if need be.
func (s *Service) own(ctx context.Context, index int) (*shard, error) {
	for {
		// The tenure is checked again after a load, whose claim may have come late and fenced a successor.
		if sh := s.current(index); sh != nil {
			return sh, nil
		}
		if s.tenure(index) == 0 {
			return nil, errNotOwner
		}
		l := s.startLoading(index)
		select {
		case <-l.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if l.err != nil {
			return nil, l.err
		}
	}
}

func (s *Service) startLoading(index int) *loading {
	seat, l := &s.seats[index], &loading{done: make(chan struct{})}
	for !seat.loading.CompareAndSwap(nil, l) {
		if running := seat.loading.Load(); running != nil {
			return running
		}
	}
	finish := func(err error) {
		l.err = err
		seat.loading.Store(nil)
		close(l.done)
	}
	if !s.spawn(func(ctx context.Context) { finish(s.load(ctx, index)) }) {
		finish(ErrClosed)
	}
	return l
}

func (s *Service) load(ctx context.Context, index int) error {
	tenure := s.tenure(index)
	if sh := s.seats[index].shard.Load(); tenure == 0 || sh != nil && sh.tenure == tenure && !sh.ended.Load() {
		return nil
	}
	s.seats[index].shard.Store(nil)
	sh := &shard{index: index, tenure: tenure, machine: newMachine(s)}
	if !s.host.Volatile {
		if err := sh.load(ctx); err != nil {
			return &unavailableError{fmt.Errorf("loading shard %d of the grid: %w", index, err)}
		}
	}
	s.seats[index].shard.Store(sh)
	s.janitor.wake()
	return nil
}

// loaded returns the shards that are being served.
func (s *Service) loaded() (shards []*shard) {
	for i := range Shards {
		if sh := s.serving(i); sh != nil {
			shards = append(shards, sh)
		}
	}
	return shards
}

// followView loads the shards that the member gains, drops those that it loses, and keeps the routes to the others.
func (s *Service) followView(ctx context.Context) {
	for ctx.Err() == nil {
		view, changed := s.host.Node.View()
		for i := range s.seats {
			seat := &s.seats[i]
			if sh := seat.shard.Load(); sh != nil && sh.tenure != s.host.Node.Holds(i) {
				seat.shard.CompareAndSwap(sh, nil)
			}
			if s.tenure(i) != 0 && s.current(i) == nil {
				s.startLoading(i)
			}
			if sh := seat.shard.Load(); sh != nil {
				sh.dropCutsOfAbsent(view)
			}
			owner, _ := view.Owner(i)
			if owner.ID == s.host.Node.Self().ID {
				owner = cluster.Member{}
			}
			seat.routeTo(ctx, owner)
		}
		s.janitor.wake()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

package exec

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/metrics"
)

// A scope implements [flow.Scope].
type scope struct {
	x      *Execution
	vertex *vertex
	index  int

	helpers sync.WaitGroup

	mu          sync.Mutex
	deferred    []func() error
	stopHelpers []context.CancelFunc
}

func (s *scope) Context() context.Context { return s.x.ctx }

func (s *scope) Place() flow.Place {
	config := &s.x.layout.config
	return flow.Place{
		Job: s.x.options.Job, Stage: s.vertex.Stage, Index: s.index, Parallelism: s.vertex.total(),
		Members: s.vertex.members, MemberIDs: config.MemberIDs[:min(s.vertex.members, len(config.MemberIDs))],
		Restored: s.x.options.Saved != nil, Settling: s.x.options.Settling,
		KeepsState: s.x.options.KeepsState, Submitted: config.Submitted, Grid: config.Grid, Connections: config.Connections, MemberName: config.MemberName,
	}
}

func (s *scope) Logger() *slog.Logger { return s.x.layout.config.Logger.With("stage", s.vertex.Stage) }

func (s *scope) Counter(name string) *metrics.Counter { return s.x.layout.config.Counters.Named(name) }

func (s *scope) Progress() *flow.Progress { return s.x.progressOf[s.vertex] }

func (s *scope) Defer(fn func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deferred = append(s.deferred, fn)
}

func (s *scope) Go(fn func(context.Context) error) {
	ctx, stop := context.WithCancel(s.x.ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopHelpers = append(s.stopHelpers, stop)
	s.helpers.Go(func() {
		s.x.guard(s.vertex.Vertex, func() error {
			if err := fn(ctx); ctx.Err() == nil {
				return err
			}
			return nil
		})
	})
}

type once struct {
	sync.Once
	value any
	err   error
}

func (s *scope) Once(key any, create func(flow.Scope) (any, error)) (any, error) {
	entry, _ := s.x.onces.LoadOrStore(key, &once{err: errors.New("creating a shared object panicked")})
	o := entry.(*once)
	o.Do(func() { o.value, o.err = create(s.x.newMemberScope(s.vertex)) })
	return o.value, o.err
}

// end stops the scope's goroutines and runs what it deferred. A second call does nothing.
func (s *scope) end() {
	s.mu.Lock()
	for _, stop := range s.stopHelpers {
		stop()
	}
	s.mu.Unlock()
	s.helpers.Wait()

	s.mu.Lock()
	deferred := s.deferred
	s.deferred = nil
	s.mu.Unlock()

	s.x.closeStarts.Add(1)
	defer s.x.closeEnds.Add(1)
	for _, fn := range deferred {
		defer s.x.attempt(s.vertex.Vertex, fn, true)
	}
}

func (x *Execution) newMemberScope(v *vertex) *scope {
	s := &scope{x: x, vertex: v, index: x.layout.config.Self}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.memberScopes = append(x.memberScopes, s)
	return s
}

func (x *Execution) endMemberScopes() {
	x.mu.Lock()
	scopes := x.memberScopes
	x.mu.Unlock()
	for _, s := range scopes {
		defer s.end()
	}
}

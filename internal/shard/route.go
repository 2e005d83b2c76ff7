package shard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/transport"
	"github.com/ramjet/ramjet/internal/wake"
	"github.com/ramjet/ramjet/store"
)

const serviceName = "grid"

// A call keeps trying a shard that is unavailable for this long. Only a cluster can mend itself.
const (
	patienceAlone     = 3 * time.Second
	patienceInCluster = time.Minute
)

// An unavailableError may pass: the shard is between owners, its owner is out of reach, or the store is failing.
type unavailableError struct{ error }

func (e *unavailableError) Unwrap() error { return e.error }

// unavailable marks an error of the store, unless it is nil.
func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return &unavailableError{err}
}

// MayPass reports whether an error says only that the grid could not be reached in time.
func MayPass(err error) bool {
	return isUnavailable(err) || errors.Is(err, ErrClosed) || errors.Is(err, store.ErrUnknown) ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func isUnavailable(err error) bool {
	_, is := errors.AsType[*unavailableError](err)
	return is
}

// An operation is something that a shard's owner does for any member. It must be harmless to repeat.
type operation[Q, R any] struct {
	name  string
	serve func(context.Context, *shard, *Collection, Q) (R, error)
}

// handlers serve the operations to other members, by name.
var handlers = map[string]func(context.Context, *Service, []byte) ([]byte, error){}

// serving returns an operation that is unavailable while its shard is being restored.
func serving[Q, R any](name string, serve func(context.Context, *shard, *Collection, Q) (R, error)) operation[Q, R] {
	return alwaysServing(name, func(ctx context.Context, s *shard, c *Collection, q Q) (reply R, _ error) {
		if s.closed.Load() {
			return reply, errReserved
		}
		return serve(ctx, s, c, q)
	})
}

func alwaysServing[Q, R any](name string, serve func(context.Context, *shard, *Collection, Q) (R, error)) operation[Q, R] {
	op := operation[Q, R]{name, serve}
	handlers[name] = op.answer
	return op
}

// reading returns an operation that only looks at the machine. What it returns must stay as it is.
func reading[Q, R any](name string, read func(*shard, *Collection, Q) R) operation[Q, R] {
	return serving(name, func(_ context.Context, s *shard, c *Collection, q Q) (R, error) {
		s.mu.RLock()
		defer s.mu.RUnlock()
		return read(s, c, q), nil
	})
}

// call has the shard's owner serve a request, whoever that is or comes to be.
func (op operation[Q, R]) call(ctx context.Context, c *Collection, shard int, q Q) (reply R, err error) {
	if err = c.service.persist(ctx, func() (err error) {
		reply, err = op.attempt(ctx, c, shard, q)
		return err
	}); err != nil {
		err = c.Errorf("%w", err)
	}
	return reply, err
}

// persist repeats an attempt while it finds something unavailable, until its patience runs out.
func (s *Service) persist(ctx context.Context, attempt func() error) error {
	patience := patienceAlone
	if s.host.Node != nil {
		patience = patienceInCluster
	}
	var since time.Time
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := attempt()
		if err == nil {
			return nil
		}
		if since.IsZero() {
			since = time.Now()
		}
		if s.ctx.Err() != nil {
			return ErrClosed
		}
		if !isUnavailable(err) || time.Since(since) >= patience {
			return err
		}
		if s.host.Node != nil {
			s.host.Node.Refresh()
		}
		if !wake.After(ctx, pause) {
			return fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

func (op operation[Q, R]) attempt(ctx context.Context, c *Collection, shard int, q Q) (reply R, err error) {
	if err := ctx.Err(); err != nil {
		return reply, err
	}
	sh, err := c.service.own(ctx, shard)
	if err == nil {
		return op.serve(ctx, sh, c, q)
	}
	if r := c.service.seats[shard].route.Load(); r != nil && errors.Is(err, errNotOwner) {
		return op.forward(ctx, c.service.host.Endpoint, r, request[Q]{shard, c.name, q})
	}
	return reply, err
}

type request[Q any] struct {
	Shard int
	Name  Name
	Body  Q
}

type response[R any] struct {
	Unavailable string
	Body        R
}

// A route leads to a shard's owner, for as long as its context lasts.
type route struct {
	owner  cluster.Member
	ctx    context.Context
	cancel context.CancelFunc
}

// routeTo ends the calls to an earlier owner, which may be frozen. The zero member is none.
func (s *seat) routeTo(ctx context.Context, owner cluster.Member) {
	old := s.route.Load()
	if old != nil && old.owner.ID == owner.ID {
		return
	}
	var next *route
	if owner.ID != "" {
		next = &route{owner: owner}
		next.ctx, next.cancel = context.WithCancel(ctx)
	}
	if s.route.Store(next); old != nil {
		old.cancel()
	}
}

func (op operation[Q, R]) forward(ctx context.Context, via *transport.Endpoint, r *route, q request[Q]) (reply R, err error) {
	message, err := encode(append([]byte(op.name), 0), q)
	if err != nil {
		return reply, err
	}
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	message, err = via.Call(call, r.owner.Address, serviceName, message)
	if errors.Is(err, transport.ErrUnreachable) || errors.Is(err, transport.ErrBroken) || err != nil && r.ctx.Err() != nil {
		return reply, &unavailableError{fmt.Errorf("calling the owner of shard %d at %s: %w", q.Shard, r.owner.Address, err)}
	}
	if err != nil {
		return reply, err
	}
	answer, err := decode[response[R]](message)
	if answer.Unavailable != "" {
		err = &unavailableError{fmt.Errorf("shard %d at %s: %s", q.Shard, r.owner.Address, answer.Unavailable)}
	}
	return answer.Body, err
}

// answer serves another member's call.
func (s *Service) answer(ctx context.Context, message []byte) ([]byte, error) {
	name, message, _ := bytes.Cut(message, []byte{0})
	handle := handlers[string(name)]
	if handle == nil {
		return nil, fmt.Errorf("this member's release has no grid operation %q", name)
	}
	return handle(ctx, s, message)
}

func (op operation[Q, R]) answer(ctx context.Context, s *Service, message []byte) ([]byte, error) {
	q, err := decode[request[Q]](message)
	if err != nil {
		return nil, err
	}
	var reply R
	sh, err := s.own(ctx, q.Shard)
	if err == nil {
		reply, err = op.serve(ctx, sh, s.collection(q.Name), q.Body)
	}
	if errors.Is(err, errNotOwner) {
		s.host.Node.Refresh()
	}
	switch {
	case err == nil:
		return encode(nil, response[R]{Body: reply})
	case isUnavailable(err) || s.ctx.Err() != nil || ctx.Err() != nil:
		return encode(nil, response[R]{Unavailable: err.Error()})
	}
	return nil, err
}

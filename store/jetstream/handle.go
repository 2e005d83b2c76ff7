package jetstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/store"
)

// A backend is a way to reach JetStream.
type backend interface {
	// current returns the session for the next call, or store.ErrClosed.
	current(context.Context) (*session, error)
	// close may be called more than once.
	close() error
}

// A handle is an open store.
type handle struct {
	backend
	network     *store.Network // nil for a single member
	awaitImport bool
}

// call runs do on the current session.
func (h *handle) call(ctx context.Context, do func(context.Context, *session) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s, err := h.current(ctx)
	if err != nil {
		return err
	}
	return s.call(ctx, do)
}

// read is call for a lookup by name.
func (h *handle) read(ctx context.Context, name string, do func(context.Context, *session) error) error {
	if err := store.CheckName(name); err != nil {
		return err
	}
	return h.call(ctx, do)
}

// write is call for a change: what is neither done nor refused is unknown.
func (h *handle) write(ctx context.Context, name string, do func(context.Context, *session) error) error {
	if err := store.CheckName(name); err != nil {
		return err
	}
	err := h.call(ctx, do)
	if err == nil || errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrFenced) {
		return err
	}
	return fmt.Errorf("%w: %w", store.ErrUnknown, err)
}

func (h *handle) Durable() bool { return true }

func (h *handle) Network() *store.Network { return h.network }

func (h *handle) Close() error { return h.close() }

package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrDenied is wrapped by the error for a caller that lacks a permission.
var ErrDenied = errors.New("permission denied")

// A Caller is someone whom a [Guard] has admitted. A nil Caller has no name and no permission.
type Caller struct {
	name   string
	grants []grant
}

// Name returns the principal's name, or "" if the guard is open.
func (c *Caller) Name() string {
	if c == nil {
		return ""
	}
	return c.name
}

// Has reports whether the caller has a permission.
func (c *Caller) Has(p Permission) bool {
	return c != nil && slices.ContainsFunc(c.grants, func(g grant) bool { return g.gives(p) })
}

// Check returns nil if the caller has a permission, or else an error that names it and wraps [ErrDenied].
func (c *Caller) Check(p Permission) error {
	if c.Has(p) {
		return nil
	}
	return fmt.Errorf("%w: %q lacks %.300q", ErrDenied, c.Name(), p)
}

// CheckGrid returns an error that wraps [ErrDenied] unless the caller has some permission
// on some map, cache, list or replicated map. It guards what all of those share, such as schemas.
func (c *Caller) CheckGrid() error {
	if c != nil && slices.ContainsFunc(c.grants, grant.reachesGrid) {
		return nil
	}
	return fmt.Errorf("%w: %q has no permission on any map, cache or list", ErrDenied, c.Name())
}

type callerKey struct{}

// WithCaller returns a context for work that is done on a caller's behalf. Member.Submit checks that caller.
func WithCaller(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// Check returns the error for the first permission that the context's caller lacks.
// A context with no caller is that of the program itself, which has them all.
func Check(ctx context.Context, needed ...Permission) error {
	c, present := ctx.Value(callerKey{}).(*Caller)
	if !present {
		return nil
	}
	for _, p := range needed {
		if err := c.Check(p); err != nil {
			return err
		}
	}
	return nil
}

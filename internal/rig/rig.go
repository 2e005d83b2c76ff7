// Package rig lets tests change how a member joins its cluster, and crash it. A rig reaches Start in its context.
package rig

import (
	"context"
	"net"

	"github.com/ramjet/ramjet/internal/cluster"
)

// A Rig is one member's. Its zero value changes nothing.
type Rig struct {
	Timing cluster.Timing
	// Dial replaces the transport's dialler.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Build replaces the hash of the executable.
	Build string

	// Crash is set by Start. It stops the member with no last snapshot and no word to the others.
	Crash func()
}

type key struct{}

// With returns a context that has Start use r.
func With(ctx context.Context, r *Rig) context.Context { return context.WithValue(ctx, key{}, r) }

// From returns the context's rig, or a zero one.
func From(ctx context.Context) *Rig {
	if r, rigged := ctx.Value(key{}).(*Rig); rigged {
		return r
	}
	return &Rig{}
}

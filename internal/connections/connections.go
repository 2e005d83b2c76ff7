// Package connections holds a member's named data connections, and the clients that its jobs share through them.
package connections

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
)

// A Connection is a core.DataConnection.
type Connection = interface{ Kind() string }

// A Registry is safe for concurrent use. A nil one has no connections.
type Registry struct{ named map[string]*named }

type named struct {
	connection Connection
	lock       chan struct{} // held while a client opens or closes
	clients    map[any]*shared
}

type shared struct {
	client io.Closer
	users  int
}

// New returns a registry of connections, none of which may be nil.
func New[C Connection](connections map[string]C) (*Registry, error) {
	r := &Registry{named: map[string]*named{}}
	for name, c := range connections {
		if Connection(c) == nil {
			return nil, fmt.Errorf("the data connection %q is nil", name)
		}
		r.named[name] = &named{connection: c, lock: make(chan struct{}, 1), clients: map[any]*shared{}}
	}
	return r, nil
}

// Find returns a connection.
func (r *Registry) Find(name string) (Connection, error) {
	if r == nil {
		return nil, fmt.Errorf("there is no data connection %q, as the pipeline belongs to no member; use Member.NewPipeline or Submit", name)
	}
	if n := r.named[name]; n != nil {
		return n.connection, nil
	}
	return nil, fmt.Errorf("there is no data connection %q; Config.DataConnections has %q", name, slices.Sorted(maps.Keys(r.named)))
}

// Acquire returns the client of type C of a connection that Find has found, and opens it unless it is in use.
// The last release closes it.
func (r *Registry) Acquire[C io.Closer](ctx context.Context, name string, open func() (C, error)) (client C, release func() error, err error) {
	n, key := r.named[name], any((*C)(nil))
	select {
	case n.lock <- struct{}{}:
		defer func() { <-n.lock }()
	case <-ctx.Done():
		return client, nil, ctx.Err()
	}
	s := n.clients[key]
	if s == nil {
		if client, err = open(); err != nil {
			return client, nil, fmt.Errorf("data connection %q: %w", name, err)
		}
		s = &shared{client: client}
		n.clients[key] = s
	}
	s.users++
	return s.client.(C), func() error {
		n.lock <- struct{}{}
		defer func() { <-n.lock }()
		if s.users--; s.users > 0 {
			return nil
		}
		delete(n.clients, key)
		return s.client.Close()
	}, nil
}

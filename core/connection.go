package core

import (
	"context"
	"fmt"
	"io"
	"reflect"

	"github.com/ramjet/ramjet/internal/connections"
)

// A DataConnection is a way to reach an outside system. A member's Config names it, so that
// addresses and credentials stay out of jobs' arguments and snapshots.
type DataConnection interface {
	// Kind names the system, as in "kafka".
	Kind() string
}

// Connection returns the member's data connection of that name, which must be a D.
func (c Context) Connection[D DataConnection](name string) (connection D, err error) {
	found, err := c.connections().Find(name)
	if err != nil {
		return connection, err
	}
	connection, ok := found.(D)
	if !ok {
		return connection, fmt.Errorf("the data connection %q is a %T, of kind %s, and not a %v", name, found, found.Kind(), reflect.TypeFor[D]())
	}
	return connection, nil
}

// Client returns the client that open makes of a data connection. All the member's jobs share it: it is
// opened for the first that asks, and closed when the last has ended. open's context bounds only the opening.
func (c Context) Client[D DataConnection, C io.Closer](name string, open func(context.Context, D) (C, error)) (client C, err error) {
	connection, err := c.Connection[D](name)
	if err != nil {
		return client, err
	}
	client, release, err := c.connections().Acquire(c, name, func() (C, error) { return open(c.Context, connection) })
	if err == nil {
		c.Defer(release)
	}
	return client, err
}

func (c Context) connections() *connections.Registry { return c.scope.Place().Connections }

// Package hzclient is the client of Hazelcast's protocol behind the remote sources and sinks.
//
// A [Client] keeps a connection to every member and follows the cluster's view. A [Collection] is a map,
// cache or list in one life of that cluster: it routes each request to the partition's owner, and retries.
package hzclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/shard"
)

// A Target is the cluster that a source or sink has been given.
type Target struct {
	// DataConnection wins over Config.
	DataConnection string
	Config         *hazelcast.ClientConfig
	// Exclusive keeps a data connection's client from being shared with other jobs. A reader of a journal needs that:
	// the protocol cannot withdraw a read that waits for an event, so members hold it until its client closes.
	Exclusive bool
}

// Check says what is wrong with the target.
func (t Target) Check() error {
	switch {
	case t.DataConnection != "":
		return nil
	case t.Config == nil:
		return errors.New("no cluster is named; call DataConnection or ClientConfig")
	}
	_, err := withDefaults(*t.Config)
	return err
}

// Permissions are what a job's submitter needs. A Config brings its own credentials, which the other cluster judges.
func (t Target) Permissions() []access.Permission {
	if t.DataConnection == "" {
		return nil
	}
	return []access.Permission{access.Connection(t.DataConnection)}
}

// String has no credentials.
func (t Target) String() string {
	if t.DataConnection != "" || t.Config == nil {
		return fmt.Sprintf("data connection %q", t.DataConnection)
	}
	return t.Config.String()
}

// Open returns a collection that a member's processors share until the execution ends.
func (t Target) Open(ctx core.Context, name shard.Name) (*Collection, error) {
	type key struct {
		Target
		shard.Name
	}
	return ctx.Once(key{t, name}, func(member core.Context) (*Collection, error) {
		client, err := t.client(member)
		if err != nil {
			return nil, fmt.Errorf("remote %v: %w", name, err)
		}
		return client.Open(member, name)
	})
}

func (t Target) client(member core.Context) (*Client, error) {
	if t.DataConnection != "" && !t.Exclusive {
		return member.Client(t.DataConnection, Connect)
	}
	cfg, err := t.config(member)
	if err != nil {
		return nil, err
	}
	client, err := Connect(member, cfg)
	if err == nil {
		member.Defer(client.Close)
	}
	return client, err
}

func (t Target) config(member core.Context) (hazelcast.ClientConfig, error) {
	if t.DataConnection == "" {
		return *t.Config, nil
	}
	return member.Connection[hazelcast.ClientConfig](t.DataConnection)
}

func withDefaults(cfg hazelcast.ClientConfig) (hazelcast.ClientConfig, error) {
	switch {
	case len(cfg.Addresses) == 0:
		return cfg, errors.New("the ClientConfig has no Addresses")
	case cfg.ConnectTimeout < 0 || cfg.Timeout < 0:
		return cfg, errors.New("the ClientConfig has a negative timeout")
	}
	addresses := make([]string, len(cfg.Addresses))
	for i, address := range cfg.Addresses {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			host, port = strings.Trim(address, "[]"), "5701"
		}
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || strings.ContainsAny(host, "@/, ") {
			return cfg, fmt.Errorf("address %d of %v is not of the form host or host:port", i+1, cfg)
		}
		addresses[i] = net.JoinHostPort(host, port)
	}
	cfg.Addresses, cfg.ClusterName = addresses, cmp.Or(cfg.ClusterName, "dev")
	cfg.ConnectTimeout, cfg.Timeout = cmp.Or(cfg.ConnectTimeout, 5*time.Second), cmp.Or(cfg.Timeout, 2*time.Minute)
	return cfg, nil
}

// A passingError is one that a later attempt may not meet.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

// MayPass reports whether an error comes from the state that the cluster or the network is in at present.
func MayPass(err error) bool {
	_, passing := errors.AsType[passingError](err)
	return passing || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

package hzclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// A Collection is a map, cache or list of the cluster as it was when the collection was opened. If that is
// replaced, requests fail with [ErrNewCluster]. It is safe for concurrent use.
type Collection struct {
	client   *Client
	view     *view
	name     shard.Name
	wireName string
	schemas  *hzwire.Schemas
	samples  func() ([]predicate.Sample, error)
}

// Open returns a collection. A cache must exist. ctx also bounds the fetching of schemas and samples later on.
func (c *Client) Open(ctx context.Context, name shard.Name) (*Collection, error) {
	c.mu.Lock()
	col := &Collection{client: c, view: c.view, name: name, wireName: name.Text}
	c.mu.Unlock()
	col.schemas = hzwire.NewSchemas(func(id int64) (*hzwire.Schema, error) { return col.fetchSchema(ctx, id) })
	col.samples = sync.OnceValues(func() ([]predicate.Sample, error) { return col.sample(ctx) })

	service := hzproto.MapService
	switch name.Space {
	case shard.Lists:
		service = hzproto.ListService
	case shard.Caches:
		service, col.wireName = hzproto.CacheService, hzproto.CachePrefix+name.Text
		// This also makes the member create a cache that its configuration declares.
		config, err := col.call(ctx, hzproto.CacheGetConfig, anywhere(), &hzproto.CacheNames{Name: col.wireName, SimpleName: name.Text})
		if err != nil {
			return nil, err
		}
		if config == nil {
			return nil, col.Errorf("there is no such cache; create it there first")
		}
	}
	_, err := col.call(ctx, hzproto.CreateProxy, anywhere(), &hzproto.Proxy{Name: col.wireName, Service: service})
	return col, err
}

// Errorf returns an error that names the collection and its cluster.
func (c *Collection) Errorf(format string, args ...any) error {
	return fmt.Errorf("%v of %v: %w", c.name, c.client.cfg, fmt.Errorf(format, args...))
}

// Cluster returns an id that changes when all of the cluster's members are restarted.
func (c *Collection) Cluster() string { return c.view.cluster.String() }

// Partitions returns the number of the cluster's partitions.
func (c *Collection) Partitions() int { return len(c.view.partitions) }

func (c *Collection) partitionOf(key hzproto.Data) int {
	hash := hzwire.Hash(key)
	return int(max(hash, -hash, 0)) % c.Partitions() // the least int32 is its own negation, and goes to 0
}

// home returns a list's partition, which is that of its name, or of what follows an @ in it.
func (c *Collection) home() int {
	key := c.name.Text[strings.IndexByte(c.name.Text, '@')+1:]
	data, _ := hzwire.AppendObject(make([]byte, 4), key)
	return c.partitionOf(data)
}

func (c *Collection) isCache() bool { return c.name.Space == shard.Caches }

// Items returns a list's items as they are at one instant.
func (c *Collection) Items(ctx context.Context) ([]hzproto.Data, error) {
	items, err := c.call(ctx, listGetAll, &delivery{partition: c.home()}, &c.wireName)
	return slices.AppendSeq(make([]hzproto.Data, 0, items.Len()), items.All()), err
}

var listGetAll = hzproto.NewOp[string, hzproto.DataList](0x050a, "List.GetAll", hzproto.Retryable)

// Schemas finds the cluster's Compact schemas, and fetches each when it is first met.
func (c *Collection) Schemas() *hzwire.Schemas { return c.schemas }

func (c *Collection) fetchSchema(ctx context.Context, id int64) (*hzwire.Schema, error) {
	schema, err := c.call(ctx, hzproto.FetchSchema, anywhere(), &id)
	if err != nil || schema == nil {
		return nil, err
	}
	return schema.Parse()
}

// Publish returns when every member has the schemas, as they must before a value that uses one is written.
func (c *Collection) Publish(ctx context.Context, schemas []*hzwire.Schema) error {
	deadline := time.Now().Add(c.client.cfg.Timeout)
	for wait := backoff(0); len(schemas) > 0; {
		holders, err := c.call(ctx, hzproto.SendSchema, anywhere(), &struct{ Schema hzproto.Schema }{hzproto.SchemaOf(schemas[0])})
		c.client.mu.Lock()
		missed := slices.ContainsFunc(c.view.members, func(m hzproto.Member) bool { return !slices.Contains(holders, m.UUID) })
		c.client.mu.Unlock()
		switch {
		case err != nil:
			return err
		case !missed:
			schemas = schemas[1:]
		case time.Now().After(deadline) || !wait.sleep(ctx):
			return c.Errorf("%w", passingError{errors.New("a Compact schema has not reached every member")})
		}
	}
	return nil
}

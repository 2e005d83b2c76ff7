package shard

import (
	"context"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/store"
)

const schemaPrefix = "grid/schemas/"

func schemaKey(id int64) string { return fmt.Sprintf("%s%016x", schemaPrefix, uint64(id)) }

// Publish stores Compact schemas, as must be done before any value of theirs is written.
func (c *Collection) Publish(ctx context.Context, schemas []*hzwire.Schema) error {
	s := c.service
	for _, schema := range schemas {
		if _, done := s.published.Load(schema.ID()); done {
			continue
		}
		value, err := schema.MarshalBinary()
		if err == nil {
			err = s.persist(ctx, func() error {
				_, err := s.host.Store.Put(ctx, schemaKey(schema.ID()), value, 0)
				if errors.Is(err, store.ErrConflict) { // equal ids mean equal schemas
					return nil
				}
				return unavailable(err)
			})
		}
		if err != nil {
			return c.Errorf("storing a schema: %w", err)
		}
		s.schemas.Add(schema)
		s.published.Store(schema.ID(), true)
	}
	return nil
}

// fetchSchema runs when a value has a schema that this member has not met. That can be while it applies a command.
func (s *Service) fetchSchema(id int64) (*hzwire.Schema, error) {
	var r store.Record
	err := s.persist(s.ctx, func() (err error) {
		if r, err = s.host.Store.Get(s.ctx, schemaKey(id)); err == nil && r.Revision == 0 {
			r, err = store.Read(s.ctx, s.host.Store, schemaKey(id))
		}
		return unavailable(err)
	})
	if err != nil || r.Revision == 0 {
		return nil, err
	}
	return hzwire.ParseSchema(r.Value)
}

package hzwire

import (
	"errors"
	"fmt"
	"sync"
)

// ErrUnknownSchema is wrapped by the error for a Compact record whose schema nobody has.
var ErrUnknownSchema = errors.New("unknown Compact schema")

// Schemas is a registry of Compact schemas. It is safe for concurrent use, and reads take no lock.
// A nil *Schemas finds none.
type Schemas struct {
	known sync.Map // int64 to *Schema
	fetch func(id int64) (*Schema, error)
}

// NewSchemas returns an empty registry. Unless it is nil, fetch is asked for an unknown id, perhaps by
// several goroutines at once, and returns nil, nil if there is no such schema.
func NewSchemas(fetch func(id int64) (*Schema, error)) *Schemas { return &Schemas{fetch: fetch} }

// Add registers the schemas whose ids are new.
func (s *Schemas) Add(schemas ...*Schema) {
	for _, schema := range schemas {
		s.known.LoadOrStore(schema.id, schema)
	}
}

// Find returns the schema with that id. If there is none, the error wraps [ErrUnknownSchema].
func (s *Schemas) Find(id int64) (*Schema, error) {
	if s != nil {
		if schema, ok := s.known.Load(id); ok {
			return schema.(*Schema), nil
		}
	}
	if s != nil && s.fetch != nil {
		switch schema, err := s.fetch(id); {
		case err != nil:
			return nil, fmt.Errorf("fetch Compact schema %d: %w", id, err)
		case schema != nil && schema.id != id:
			return nil, fmt.Errorf("fetch Compact schema %d: the answer was schema %d", id, schema.id)
		case schema != nil:
			s.Add(schema)
			return schema, nil
		}
	}
	return nil, fmt.Errorf("%w %d", ErrUnknownSchema, id)
}

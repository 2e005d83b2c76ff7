// Package typed joins Go types to the grid's bytes, for package grid and for the sources, sinks and stages that use the grid.
package typed

import (
	"context"
	"errors"
	"math"
	"reflect"
	"sync/atomic"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// An Origin is where stored bytes come from.
type Origin interface {
	// Errorf returns an error that names it.
	Errorf(format string, args ...any) error
	Schemas() *hzwire.Schemas
}

// A View is a collection, of this cluster or another, whose Go types are known.
type View interface {
	Origin
	// Check refuses a predicate or projection that the caller cannot have meant.
	Check(context.Context, Checked) error
}

// A Shape is a collection with the Go types that a caller has given it.
type Shape struct {
	*shard.Collection
	keyType, valueType *hzwire.Type // a list has no key

	schemas   []*hzwire.Schema
	published atomic.Bool
}

// Prepare must succeed before the first write.
func (s *Shape) Prepare(ctx context.Context) error {
	if s.published.Load() {
		return nil
	}
	if err := s.Publish(ctx, s.schemas); err != nil {
		return err
	}
	s.published.Store(true)
	return nil
}

// A Checked is a predicate or a projection.
type Checked interface {
	Check(key, value *hzwire.Type, schemas *hzwire.Schemas, stored func() ([]predicate.Sample, error)) error
}

// Check implements [View].
func (s *Shape) Check(ctx context.Context, c Checked) error {
	err := c.Check(s.keyType, s.valueType, s.Schemas(), func() ([]predicate.Sample, error) { return s.samples(ctx) })
	if err != nil {
		return s.Errorf("%w", err)
	}
	return nil
}

func (s *Shape) samples(ctx context.Context) ([]predicate.Sample, error) {
	if s.keyType != nil {
		return s.Samples(ctx)
	}
	items, _, err := s.Slice(ctx, 0, math.MaxInt)
	return SampleItems(items), err
}

// SampleItems returns one of a list's items for each form that they have.
func SampleItems(items []shard.Data) (samples []predicate.Sample) {
	forms := map[hzwire.Form]bool{}
	for _, item := range items {
		if form := hzwire.FormOf(item); !forms[form] {
			forms[form], samples = true, append(samples, predicate.Sample{Value: item})
		}
	}
	return samples
}

// A Part is the keys, the values or the items of a collection, as Go values. It is safe for concurrent use.
type Part[T any] struct {
	of      Origin
	role    string
	codec   *hzwire.Codec[T]
	decoder *hzwire.Decoder[T]
}

// NewPart returns a part, or says what is wrong with its type. role is what errors call one T.
func NewPart[T any](of Origin, role string, codecFor func() (*hzwire.Codec[T], error)) (Part[T], error) {
	codec, err := codecFor()
	if err != nil {
		return Part[T]{}, of.Errorf("its %s cannot be stored: %w", role, err)
	}
	of.Schemas().Add(codec.Schemas()...)
	return Part[T]{of, role, codec, codec.Decoder(of.Schemas())}, nil
}

func newPart[T any](s *Shape, role string, codecFor func() (*hzwire.Codec[T], error)) (Part[T], error) {
	p, err := NewPart(s.Collection, role, codecFor)
	if err == nil {
		s.schemas = append(s.schemas, p.codec.Schemas()...)
	}
	return p, err
}

// Codec returns the part's codec.
func (p *Part[T]) Codec() *hzwire.Codec[T] { return p.codec }

// Append appends *v as Data.
func (p *Part[T]) Append(dst []byte, v *T) ([]byte, error) {
	data, err := p.codec.Append(dst, v)
	if err == nil && len(data) == len(dst) {
		err = errors.New("it is nil")
	}
	if err != nil {
		return dst, p.of.Errorf("the %s cannot be stored: %w", p.role, err)
	}
	return data, nil
}

// Decode overwrites *into.
func (p *Part[T]) Decode(data shard.Data, into *T) error {
	if err := p.decoder.Decode(data, into); err != nil {
		return p.unreadable(err)
	}
	return nil
}

// DecodeValue is Decode for a part that lies within other Data.
func (p *Part[T]) DecodeValue(v hzwire.Value, into *T) error {
	if err := p.decoder.DecodeValue(v, into); err != nil {
		return p.unreadable(err)
	}
	return nil
}

func (p *Part[T]) unreadable(err error) error { return p.of.Errorf("reading a %s: %w", p.role, err) }

// open returns what build made of the collection for type T, which is kept with it.
func open[T any](s *shard.Service, name shard.Name, build func(*shard.Collection) (*T, error)) (*T, error) {
	if s == nil {
		return nil, errors.New("there is no grid, as the pipeline belongs to no member; use Member.NewPipeline or Submit")
	}
	c, err := s.Collection(name)
	if err != nil {
		return nil, err
	}
	if kept, ok := c.Attachments.Load(reflect.TypeFor[T]()); ok {
		return kept.(*T), nil
	}
	built, err := build(c)
	if err == nil {
		c.Attachments.Store(reflect.TypeFor[T](), built)
	}
	return built, err
}

// A List is a list of T.
type List[T any] struct {
	Shape
	Item Part[T]
}

// OpenList returns a list, or says what is wrong with its name or type.
func OpenList[T any](s *shard.Service, name shard.Name) (*List[T], error) {
	return open(s, name, func(c *shard.Collection) (l *List[T], err error) {
		l = &List[T]{Shape: Shape{Collection: c}}
		if l.Item, err = newPart(&l.Shape, "list item", hzwire.CodecFor[T]); err != nil {
			return nil, err
		}
		l.valueType = l.Item.codec.Type()
		return l, nil
	})
}

// Encode adds items to those on their way to the list.
func (l *List[T]) Encode(to *shard.Items, items ...T) (err error) {
	data := make(shard.Data, 0, 128)
	for i := range items {
		if data, err = l.Item.Append(data[:0], &items[i]); err != nil {
			return err
		}
		if err := l.CheckSize(nil, data); err != nil {
			return err
		}
		to.Add(data)
	}
	return nil
}

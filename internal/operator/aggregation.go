package operator

import (
	"sync"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/span"
)

// An Aggregation describes a grouping by key and window, of one input or of two together.
// Without keys, K is struct{}. Without a window, all of the input is one window.
//
// Feed i has its items on input i and its partial results on input PartialsPort(i).
// Its late items leave by output LatePort(i).
type Aggregation[K comparable, R, O any] struct {
	Window span.Window
	Feeds  []Feed[K, R]
	Shape  Shape[K, R, O]
	// EvenIfEmpty asks for a result for the zero key when there were no items.
	EvenIfEmpty bool
}

// PartialsPort returns the input for a feed's partial results.
func PartialsPort(feed int) int { return 2 + feed }

// LatePort returns the output for an input's late items.
func LatePort(input int) int { return 1 + input }

// A Shape sets all of an output item. It writes in place, as returning a struct this wide stalls the processor.
type Shape[K comparable, R, O any] func(to *O, w *Bounds, key K, result R)

// Bounds say which window a result is of.
type Bounds struct {
	Start, End time.Time
	Early      bool
}

// Supplier returns the aggregation's processors.
func (a Aggregation[K, R, O]) Supplier() Supplier {
	return supplying(func() core.Processor { return &aggregator[K, R, O]{Aggregation: a} })
}

// A Feed is one input of an aggregation, with its item type hidden. The feeds of
// one aggregation have operations whose columns are interchangeable.
type Feed[K comparable, R any] struct {
	traits    column.Traits
	newColumn func() column.Column[R]
	partials  *sync.Pool // those that have been released
	open      func(ports *core.Ports, input int, receive func(fedBatch[K]) error)
}

// A fedBatch is a batch whose items an operator handles by index.
type fedBatch[K comparable] interface {
	asideBatch
	len() int
	stamps() core.Stamps
	keys() []K
	// add folds the selected items into slots.
	add(to column.Accumulators, slots []int32, sel flow.Selection) error
}

// NewFeed returns the feed that folds items with op. key is nil if K is struct{}.
func NewFeed[T any, K comparable, R any](key func(T) K, op column.Op[T, R]) Feed[K, R] {
	return Feed[K, R]{op.Traits(), op.NewColumn, new(sync.Pool), func(ports *core.Ports, input int, receive func(fedBatch[K]) error) {
		f := &feeding[T, K]{key: key, adder: op.NewAdder(), aside: openAside[T](ports, input)}
		ports.Receive(core.Input[T](input), func(b core.Batch[T]) error {
			f.batch = b
			return receive(f)
		})
	}}
}

type feeding[T any, K comparable] struct {
	aside[T]
	key   func(T) K
	adder column.Adder[T]
	keyed []K
}

func (f *feeding[T, K]) len() int            { return len(f.batch.Items) }
func (f *feeding[T, K]) stamps() core.Stamps { return f.batch.Stamps }

func (f *feeding[T, K]) keys() []K {
	f.keyed = keysOf(f.keyed, f.batch.Items, f.key)
	return f.keyed
}

func (f *feeding[T, K]) add(to column.Accumulators, slots []int32, sel flow.Selection) error {
	return f.adder(to, slots, f.picker.pick(f.batch.Items, sel))
}

package source

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
)

// An acknowledger is the processor of a source with [Partitioned.Committed].
type acknowledger[C, P, T any] struct {
	*partitionReader[C, P, T]
	prepared        []partition[P] // deep copies, as fill may change a position in place
	preparedClosing int            // how many of Closing are among them
	acknowledged    map[string]P
}

func (a *acknowledger[C, P, T]) Prepare() (err error) {
	a.claim()
	a.preparedClosing = len(a.Closing)
	if a.prepared, err = deepCopy(slices.Concat(a.Open, a.Closing)); err != nil {
		return &core.MismatchError{Err: fmt.Errorf("its positions cannot be kept for Committed: %w", err)}
	}
	return nil
}

func (a *acknowledger[C, P, T]) Commit() error {
	for _, p := range a.prepared {
		if last, found := a.acknowledged[p.Name]; found && reflect.DeepEqual(last, p.Position) {
			continue
		}
		if err := a.source.ack(a.ctx, a.state, p.Name, p.Position); err != nil {
			return fmt.Errorf("acknowledging partition %q: %w", p.Name, err)
		}
		a.acknowledged[p.Name] = p.Position
	}
	for _, p := range a.Closing[:a.preparedClosing] {
		a.Closed = append(a.Closed, p.Name)
		delete(a.acknowledged, p.Name)
	}
	a.Closing = slices.Delete(a.Closing, 0, a.preparedClosing)
	a.prepared, a.preparedClosing = nil, 0
	return nil
}

// deepCopy returns the values as a snapshot would give them back.
func deepCopy[T any](values []T) (copies []T, err error) {
	originals := codec.VectorOf(&values)
	schema, err := originals.Schema()
	if err != nil {
		return nil, err
	}
	encoded, err := originals.Encode(nil, flow.Selection{Hi: len(values)})
	if err != nil {
		return nil, err
	}
	decode, err := codec.VectorOf(&copies).Decoder(schema)
	if err == nil {
		_, err = decode(encoded, len(values))
	}
	return copies, err
}

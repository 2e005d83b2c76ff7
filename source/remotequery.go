package source

import (
	"fmt"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
	"github.com/ramjet/ramjet/query"
)

// A pushdown is the projection that goes to a remote map's members with the predicate.
type pushdown[T any] struct {
	projection predicate.Projection[T]
	steps      []string // for Explain
	// results returns a reader that is given each result as its value.
	results func(core.Context, gridSpec, *hzclient.Collection, *hzclient.Query) (typed.Reader[T], error)
}

// wholeEntries returns nil without a predicate, since a plain scan spares the members from deserializing.
func wholeEntries[T any](spec gridSpec, matches opener[T]) *pushdown[T] {
	if spec.where.IsTrue() {
		return nil
	}
	return &pushdown[T]{predicate.Projection[T]{}, nil, func(ctx core.Context, spec gridSpec, _ *hzclient.Collection, _ *hzclient.Query) (typed.Reader[T], error) {
		_, read, err := matches(ctx, spec)
		return read, err
	}}
}

func matchingEntries[K comparable, V any]() opener[grid.Entry[K, V]] {
	return ofMap(func(m openMap[K, V]) typed.Reader[grid.Entry[K, V]] {
		schemas := m.Schemas()
		return func(_, result shard.Data, into *grid.Entry[K, V]) (bool, error) {
			key, value, err := hzclient.EntryOf(result, schemas)
			if err != nil {
				return false, m.Errorf("reading an entry: %w", err)
			}
			if err := m.key.DecodeValue(key, &into.Key); err != nil {
				return false, err
			}
			return true, m.value.DecodeValue(value, &into.Value)
		}
	})
}

// projected reads a result as the same projection of itself, or of its items by their positions.
func projected[R any](p predicate.Projection[R]) *pushdown[R] {
	step := projectStep(query.Projection[R](p))
	return &pushdown[R]{p, []string{step}, func(_ core.Context, _ gridSpec, c *hzclient.Collection, q *hzclient.Query) (typed.Reader[R], error) {
		if q.Columns == 0 {
			return typed.Projecting(resultsOf{c, step}, predicate.Attribute[R]("this"))
		}
		positions := make([]string, q.Columns)
		for i := range positions {
			positions[i] = fmt.Sprintf("this[%d]", i)
		}
		return typed.Projecting(resultsOf{c, step}, predicate.Attributes[R](positions...))
	}}
}

// resultsOf has errors say which projection the positions refer to.
type resultsOf struct {
	typed.Origin
	step string
}

func (r resultsOf) Errorf(format string, args ...any) error {
	return r.Origin.Errorf("in the result of %s: %w", r.step, fmt.Errorf(format, args...))
}

// query returns nil if the source has to run the predicate and projection itself, to be sure of the result.
func (p *pushdown[T]) query(ctx core.Context, spec gridSpec, c *hzclient.Collection) (*hzclient.Query, error) {
	if p == nil {
		return nil, nil
	}
	return ctx.Once(p, func(core.Context) (*hzclient.Query, error) {
		samples, err := c.Samples()
		if err != nil || len(samples) == 0 {
			return nil, err
		}
		q, err := hzclient.NewQuery(spec.where, p.projection, samples, c.Schemas())
		if err != nil {
			ctx.Logger.Warn("Where and Project run here, and not on the remote members", "reason", err)
			return nil, nil
		}
		return q, nil
	})
}

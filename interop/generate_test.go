//go:build interop

package interop

import "math/rand/v2"

// shapes returns every shape that is generated.
func shapes() []shape {
	var all []shape
	for _, op := range []operation{count, sum, maximum} {
		for _, stage := range []stage{tumbling, sliding, session, rolling} {
			all = append(all, shape{stage, op, false}, shape{stage, op, true})
		}
		all = append(all, shape{Stage: innerJoin}, shape{Stage: leftJoin})
	}
	return all
}

// generate returns n scenarios, which take the shapes in turn.
func generate(seed uint64, n int) []scenario {
	g, shapes := generator{rand.New(rand.NewPCG(seed, 0))}, shapes()
	scenarios := make([]scenario, n)
	for i := range scenarios {
		scenarios[i] = g.scenario(shapes[i%len(shapes)])
	}
	return scenarios
}

type generator struct{ *rand.Rand }

func (g generator) oneOf(choices ...int64) int64 { return choices[g.IntN(len(choices))] }
func (g generator) oneIn(n int) bool             { return g.IntN(n) == 0 }

// between includes both bounds.
func (g generator) between(lo, hi int64) int64 { return lo + g.Int64N(hi-lo+1) }

func (g generator) scenario(shape shape) scenario {
	// From 200 up, Jet rounds a session's watermarks; above 1,000, a step is no longer its stride.
	unit := g.oneOf(1, 2, 7, 10, 50, 300, 1500, 20_000)
	keys := g.oneOf(1, 3, 8, 40)
	s := scenario{
		shape:   shape,
		Bounded: g.oneIn(5),
		Size:    unit,
		Lag:     g.oneOf(0, 1, unit/2, unit, 3*unit),
	}
	if shape.Stage == sliding {
		s.Size, s.Step = unit*g.between(2, 6), unit
	}
	s.Items = g.items(keys, unit, s.Lag)
	if shape.Stage.joins() {
		for value := range g.between(0, 2*keys) {
			s.Table = append(s.Table, item{Key: g.Int64N(keys + 1), Value: value + 1})
		}
	}
	return s
}

// items returns a stream whose times cluster at the boundaries that unit and lag make.
// Its values are small and of either sign, so that sums often come to zero.
func (g generator) items(keys, unit, lag int64) []item {
	items := make([]item, g.between(1, g.oneOf(10, 100, 400)))
	top := unit * g.oneOf(-1000, -20, -3, 0, 80_000_000)
	key := int64(0)
	for i := range items {
		if g.oneIn(2) {
			key = g.Int64N(keys)
		}
		var behind int64
		switch g.IntN(4) {
		case 0:
			behind = g.oneOf(lag, lag+1, lag+unit, g.between(0, lag), g.between(0, lag+3*unit))
		case 1:
			top += g.oneOf(unit-1, unit, unit, unit+1, g.between(0, 10*unit))
		default:
			top += g.between(0, max(1, unit/4))
		}
		items[i] = item{Key: key, Value: g.between(-3, 3), Time: top - behind}
	}
	return items
}

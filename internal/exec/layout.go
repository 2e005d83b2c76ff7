package exec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/internal/flow"
)

// A Layout is a checked graph, with its vertices grouped into chains.
type Layout struct {
	config   Config
	vertices []*vertex // producers before consumers
	edges    []*edge
}

type vertex struct {
	*flow.Vertex
	parallelism int // on each of its members
	members     int // it runs on the first so many
	in, out     []*edge
	// head is the first vertex of the chain that this one is fused into. One goroutine runs each copy of a chain.
	head *vertex
	// dealers is the number of processors that dealt out this vertex's input, or 0 if none did.
	// Processor i then gets its input from dealer i mod dealers.
	dealers int
}

type edge struct {
	*flow.Edge
	from, to *vertex
	turns    turnRole
	fused    bool
	crosses  bool // it leads from member to member
	buffered bool // has no limit, because its consumer's waiting could deadlock
}

// turnRole says what an edge does about the turns in which batches are dealt out.
type turnRole uint8

const (
	ignoresTurns turnRole = iota
	dealsTurns
	passesTurns
	readsTurns
)

// Vertices returns the graph's vertices, producers first.
func (l *Layout) Vertices() []*flow.Vertex {
	return flow.Map(nil, l.vertices, func(v *vertex) *flow.Vertex { return v.Vertex })
}

// Parallelism returns the number of processors, on each member, of a vertex that sets none.
func (l *Layout) Parallelism() int { return l.config.Parallelism }

// Shape describes the stages and the flows between them. It does not depend on parallelism.
func (l *Layout) Shape() string {
	var flows []string
	for _, e := range l.edges {
		if e.from.Stage != e.to.Stage {
			flows = append(flows, fmt.Sprintf("%q>%q", e.from.Stage, e.to.Stage))
		}
	}
	slices.Sort(flows)
	return strings.Join(slices.Compact(flows), " ")
}

// NewLayout checks a graph and decides how to run it. It returns a layout or all the mistakes.
func NewLayout(graph *flow.Graph, config Config) (*Layout, []error) {
	l := &Layout{config: config.WithDefaults()}
	if mistakes := append(l.link(graph), l.sort()...); len(mistakes) > 0 {
		return nil, mistakes
	}
	l.markBuffered()
	for _, v := range l.vertices {
		l.place(v)
	}
	return l, nil
}

func (l *Layout) link(graph *flow.Graph) (mistakes []error) {
	byDefinition, names := map[*flow.Vertex]*vertex{}, map[string]bool{}
	for _, def := range graph.Vertices() {
		v := &vertex{Vertex: def, parallelism: def.Parallelism, members: l.membersOf(def)}
		if v.parallelism == 0 {
			v.parallelism = l.config.Parallelism
		}
		if def.Err != nil {
			mistakes = append(mistakes, def.Blame(def.Err))
		}
		if names[def.Name] {
			mistakes = append(mistakes, def.Blame(errors.New("another stage has this name")))
		}
		byDefinition[def], names[def.Name] = v, true
		l.vertices = append(l.vertices, v)
	}
	for _, def := range graph.Edges() {
		e := &edge{Edge: def, from: byDefinition[def.From], to: byDefinition[def.To]}
		switch {
		case e.from == nil || e.to == nil:
			mistakes = append(mistakes, errors.New("an edge has an end that is not a vertex of its DAG"))
			continue
		case def.Err != nil:
			mistakes = append(mistakes, def.To.Blame(def.Err))
		case e.to.Source:
			mistakes = append(mistakes, def.To.Blame(errors.New("a source has no inputs")))
		default:
			if err := l.span(e); err != nil {
				mistakes = append(mistakes, def.To.Blame(err))
			}
		}
		e.from.out, e.to.in = append(e.from.out, e), append(e.to.in, e)
		l.edges = append(l.edges, e)
	}
	return mistakes
}

func (l *Layout) sort() (mistakes []error) {
	sorted, cycle := flow.Sort(l.vertices, func(v *vertex, visit func(*vertex)) {
		for _, e := range v.in {
			visit(e.from)
		}
	})
	for _, v := range cycle {
		mistakes = append(mistakes, v.Blame(flow.ErrCycle))
	}
	l.vertices = sorted
	return mistakes
}

// markBuffered finds the edges whose waiting could deadlock. An edge that waits
// holds back all that is upstream of it, and another edge may be waiting for that.
func (l *Layout) markBuffered() {
	upstream := map[*vertex]map[*vertex]bool{}
	var waiting []*edge
	for _, v := range l.vertices {
		upstream[v] = map[*vertex]bool{v: true}
		for _, e := range v.in {
			maps.Copy(upstream[v], upstream[e.from])
			if len(e.awaited()) > 0 {
				waiting = append(waiting, e)
			}
		}
	}
	holdsUp := func(holder, waiter *edge) bool {
		return slices.ContainsFunc(waiter.awaited(), func(first *edge) bool {
			for v := range upstream[first.from] {
				if upstream[holder.from][v] {
					return true
				}
			}
			return false
		})
	}
	for _, e := range waiting {
		reached := map[*edge]bool{}
		for next := []*edge{e}; len(next) > 0; next = next[1:] {
			for _, waiter := range waiting {
				if !reached[waiter] && holdsUp(next[0], waiter) {
					reached[waiter], next = true, append(next, waiter)
				}
			}
		}
		e.buffered = reached[e]
	}
}

// awaited returns the edges that must end before e is read.
func (e *edge) awaited() []*edge {
	return slices.DeleteFunc(slices.Clone(e.to.in), func(other *edge) bool { return other.Priority >= e.Priority })
}

// isAwaited reports whether another edge waits for e to end.
func (e *edge) isAwaited() bool {
	return slices.ContainsFunc(e.to.in, func(other *edge) bool { return other.Priority > e.Priority })
}

// mainInput returns the edge that is read after all others, or nil if there is no single one.
func (v *vertex) mainInput() *edge {
	for _, e := range v.in {
		if len(e.awaited()) == len(v.in)-1 {
			return e
		}
	}
	return nil
}

// place decides v's chain and its part in turns. Its producers have been placed.
func (l *Layout) place(v *vertex) {
	v.head = v
	for _, e := range v.in {
		if e.Ordered && e.from.dealers > 0 {
			e.turns = readsTurns
		}
	}
	e := v.mainInput()
	if e == nil || e.turns == readsTurns || e.crosses {
		return
	}
	switch producers := e.from.parallelism; {
	case e.Routing == flow.Isolated && !e.Ordered && v.parallelism > producers:
		e.turns, v.dealers = dealsTurns, producers
	case v.parallelism == producers && (e.Routing == flow.Isolated || producers == 1):
		if v.dealers = e.from.dealers; v.dealers > 0 {
			e.turns = passesTurns
		}
		if e.fused = !e.Unfused && !e.buffered && v.members == e.from.members && !l.config.NoFusion; e.fused {
			v.head = e.from.head
		}
	}
}

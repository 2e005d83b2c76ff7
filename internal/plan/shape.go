package plan

import (
	"cmp"
	"errors"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// A shape says how a step's output is laid out over its processors.
type shape struct {
	processors int
	// dealers is the number of processors that dealt the items out in turn, or 0 if none did.
	dealers int
	// shuffled says that there is no order left to keep.
	shuffled bool
	// spreads says that the next step may have more processors without being told to.
	spreads bool
}

// lanes is the number of processors that can each see whole partitions.
func (s shape) lanes() int { return cmp.Or(s.dealers, s.processors) }

// An edge is the planner's choice for a link.
type edge struct {
	routing                 flow.Routing
	priority                int
	ordered, unfused, local bool
}

// ordered reports whether l's items have an order that must be kept.
func (l link) ordered() bool { return l.inOrder() && !l.from.shape.shuffled }

func (l link) rebalances() bool { return l.rebalanced && l.watermarks() == nil }

// build adds a step's vertex and the edges into it.
func (c *compiler) build(s *step) {
	s.shape = shape{processors: c.processors(s), spreads: !s.Sparse && (s.Stage.Parallelism == 0 || s.Source != nil)}
	name := c.names[s.Stage]
	if s.Part != "" {
		name += "/" + s.Part
	}
	if s.absorbed == nil {
		s.vertex = s.Build(c.dag, s.facts)
	} else {
		name = c.names[s.absorbed.Stage] + "+" + name
		s.vertex = s.BuildWithProducer(c.dag, func(err error) error { return flow.Absorbed{StageError: c.stageError(s.absorbed.Stage, err)} })
	}
	c.label(s.vertex, s, name, s.shape.processors).AfterJob(s.AfterJob)
	c.lastVertex().Anonymous = c.anonymous(s)
	if s.Holds {
		s.vertex.HoldsResults()
	}
	for _, in := range s.inputs {
		switch {
		case in.table:
			in.connect(c.dag, in.from.vertex, in.output, s.vertex, in.port, edge{routing: flow.Broadcast, priority: -1, local: true})
		case s.Layout == Replica:
			in.connect(c.dag, in.from.vertex, in.output, s.vertex, in.port, edge{routing: flow.Broadcast, ordered: in.ordered()})
		case s.Layout == ByKey || s.Layout == Single:
			c.gather(in)
		default:
			c.share(in, name)
		}
	}
	s.shape.shuffled = s.shape.shuffled || s.Shuffles && !s.facts.KeepPartitions()
}

// label describes the vertex that was added last.
func (c *compiler) label(v core.Vertex, s *step, name string, processors int) core.Vertex {
	v.Named(name).PartOf(c.names[s.Stage], s.Stage.site).LocalParallelism(processors)
	c.lastVertex().Confined = s.confined
	return v
}

func (c *compiler) lastVertex() *flow.Vertex {
	vertices := (*flow.Graph)(c.dag).Vertices()
	return vertices[len(vertices)-1]
}

// gather connects a step whose processors each get all the items of some keys, or of all.
func (c *compiler) gather(in link) {
	e := edge{routing: flow.AllToOne, ordered: in.ordered(), unfused: in.to.Unfused}
	if in.keyed {
		e.routing = flow.Partitioned
	}
	in.connect(c.dag, in.from.vertex, in.output, in.to.vertex, in.port, e)
	if edges := (*flow.Graph)(c.dag).Edges(); in.newCarrier != nil {
		edges[len(edges)-1].NewCarrier = in.newCarrier
	}
}

// share connects a step whose processors may take any share of the input. Only Rebalance takes items off their member.
func (c *compiler) share(in link, name string) {
	s, up := in.to, in.from.shape
	from, output := in.from.vertex, in.output
	e := edge{routing: flow.Isolated, unfused: s.Unfused}
	switch {
	case in.rebalances():
		e.routing, s.shape.shuffled = flow.Unicast, true
	case s.shape.processors == 1:
		e.routing, e.local, e.ordered, s.shape.shuffled = flow.AllToOne, true, in.ordered(), up.shuffled
	case !in.ordered():
		s.shape.shuffled = up.shuffled || up.dealers > 0 || s.shape.processors > up.processors
	case s.Layout == Whole || s.shape.processors != up.processors && s.shape.processors <= up.lanes():
		e.ordered = true
	case s.shape.processors == up.processors:
		s.shape.dealers = up.dealers
	default:
		s.shape.dealers = up.lanes()
		if up.dealers > 0 { // batches must be back in order before they are dealt again
			relay := c.label(c.dag.AddVertex("", in.relay).Paced(), s, name+"/gather", up.dealers)
			in.connect(c.dag, from, output, relay, 0, edge{routing: flow.Isolated, ordered: true})
			from, output = relay, 0
		}
	}
	if s.Layout == Follow || s.shape.processors == up.processors && s.Layout == Spread {
		s.shape.spreads = s.shape.spreads && up.spreads
	}
	in.connect(c.dag, from, output, s.vertex, in.port, e)
}

// processors decides a step's parallelism on each member.
func (c *compiler) processors(s *step) int {
	asked := s.Stage.Parallelism
	switch {
	case s.Source != nil:
		return c.sourceProcessors(s)
	case s.Layout == Single || s.Layout == Replica:
		if asked > 1 && s.Part == "" {
			c.blame(s.Stage, errors.New("it must see all items, so its local parallelism cannot be more than 1"))
		}
		return 1
	case s.keyedInOrder():
		if asked > 1 {
			c.blame(s.Stage, errors.New("running it in parallel would reorder the items whose timestamps are set later; set them before it"))
		}
		return 1
	case asked > 0 && s.Part == "":
		return asked
	case s.Layout == ByKey:
		return c.cores
	}
	n := 1
	for _, in := range s.inputs {
		switch up := in.from.shape; {
		case in.table:
		case in.rebalances():
			n = max(n, c.cores)
		case s.Layout == Whole && in.ordered():
			n = max(n, up.lanes())
		case s.Layout == Spread && up.spreads && up.dealers == 0:
			n = max(n, up.processors*max(1, c.cores/up.processors))
		default:
			n = max(n, up.processors)
		}
	}
	return n
}

func (c *compiler) sourceProcessors(s *step) int {
	switch asked := s.Stage.Parallelism; {
	case asked > 1 && !s.Source.Distributed:
		c.blame(s.Stage, errors.New("the source is not distributed, so its local parallelism cannot be more than 1"))
	case asked > 0:
		return asked
	case s.perCore():
		return c.cores
	}
	return max(1, s.Source.LocalParallelism)
}

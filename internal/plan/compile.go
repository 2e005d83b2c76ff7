package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// A step is a node in one compilation.
type step struct {
	*Node
	inputs    []link
	consumers []link
	facts     Facts
	out       Facts // of output 0, as input facts

	absorbed *step // the producer whose work it does too

	confined bool // to one member
	vertex   core.Vertex
	shape    shape
}

// A link is an input whose ends have been resolved.
type link struct {
	Input
	from, to *step
}

type compiler struct {
	dag      *core.DAG
	cores    int
	steps    []*step // producers first
	names    map[*Stage]string
	mistakes []error
}

// compile adds the graph's vertices and edges to dag.
// It returns the mistakes that it finds, and compiles
// what it can in spite of them, so that the DAG's own can be found too.
func (g *Graph) compile(dag *core.DAG, settings Settings) []error {
	c := &compiler{dag: dag, cores: settings.Parallelism, names: nameStages(g.nodes)}
	for _, m := range g.mistakes {
		c.blame(m.stage, m.err)
	}
	ours := map[*Node]bool{}
	for _, n := range g.nodes {
		ours[n] = true
	}
	nodes, cyclic := flow.Sort(g.nodes, func(n *Node, visit func(*Node)) {
		for _, in := range n.Inputs {
			if ours[in.from] {
				visit(in.from)
			}
		}
	})
	for _, n := range cyclic {
		c.blame(n.Stage, flow.ErrCycle)
	}
	if len(cyclic) > 0 {
		return c.mistakes
	}
	c.inferForward(nodes)
	if !settings.NoFusion {
		c.absorb()
	}
	c.inferBackward()
	c.confine()
	for _, s := range c.steps {
		c.build(s)
	}
	return c.mistakes
}

func (c *compiler) blame(stage *Stage, err error) {
	if err != nil {
		c.mistakes = append(c.mistakes, c.stageError(stage, err))
	}
}

func (c *compiler) stageError(stage *Stage, err error) *core.StageError {
	return &core.StageError{Stage: cmp.Or(c.names[stage], stage.Name), Site: stage.site, Err: err}
}

// nameStages numbers the stages that the user has not named, where their names would clash.
func nameStages(nodes []*Node) map[*Stage]string {
	names, taken := map[*Stage]string{}, map[string]bool{}
	for _, n := range nodes {
		if n.Stage.Named {
			names[n.Stage], taken[n.Stage.Name] = n.Stage.Name, true
		}
	}
	for _, n := range nodes {
		if _, named := names[n.Stage]; !named {
			name := n.Stage.Name
			for i := 2; taken[name]; i++ {
				name = fmt.Sprintf("%s-%d", n.Stage.Name, i)
			}
			names[n.Stage], taken[name] = name, true
		}
	}
	return names
}

// anonymous reports whether a step's name could mean another stage in a changed program. That of a sink
// is its own, and so is that of a source or of its watermarks, unless it had to be told from others.
func (c *compiler) anonymous(s *step) bool {
	namesake := func(other *step) bool {
		return other.Stage != s.Stage && !other.Stage.Named && other.Stage.Name == s.Stage.Name
	}
	return !s.Stage.Named && !s.IsSink && (s.Source == nil && s.Watermarks == nil || slices.ContainsFunc(c.steps, namesake))
}

// inferForward makes the steps, with the facts about their input, and checks them.
func (c *compiler) inferForward(nodes []*Node) {
	steps, used := map[*Node]*step{}, map[*Node]bool{}
	for _, n := range nodes {
		s := &step{Node: n}
		for _, in := range n.Inputs {
			from := steps[in.from]
			if from == nil {
				c.blame(n.Stage, errors.New("an input is a zero value or a stage of another pipeline"))
				continue
			}
			used[in.from] = used[in.from] || in.output == 0
			s.inputs = append(s.inputs, link{in, from, s})
		}
		s.inferFacts()
		if n.Check != nil {
			c.blame(n.Stage, n.Check(s.facts))
		}
		steps[n], c.steps = s, append(c.steps, s)
	}
	for _, n := range nodes {
		if !used[n] && !n.IsSink {
			c.blame(n.Stage, errors.New("nothing takes its output; add WriteTo, with sink.Discard if it is not wanted"))
		}
	}
	c.dropSkipped()
}

func (s *step) inferFacts() {
	if s.Source != nil {
		s.out = Facts{Unbounded: !s.Source.Bounded, Native: s.Source.Timestamped}
		return
	}
	s.facts = Facts{Timed: true, Native: true}
	for _, in := range s.inputs {
		if in.table {
			continue
		}
		from := in.from.out
		if in.output != 0 && in.from.Part == "" || in.output == flow.DeadLetterOutput {
			from = Facts{Unbounded: from.Unbounded} // late items and dead letters are outside event time
		}
		s.facts.Unbounded = s.facts.Unbounded || from.Unbounded
		s.facts.Timed = s.facts.Timed && from.Timed
		s.facts.PartlyTimed = s.facts.PartlyTimed || from.PartlyTimed
		s.facts.Native = s.facts.Native && from.Native
	}
	s.out = s.facts
	if s.out.Native = s.out.Native && s.Time == KeepsTime; s.Time == SetsTime || s.Time == DropsTime {
		s.out = Facts{Unbounded: s.facts.Unbounded, Timed: s.Time == SetsTime, PartlyTimed: s.Time == SetsTime}
	}
}

// dropSkipped takes out the steps that have nothing to do, and links the others to their consumers.
func (c *compiler) dropSkipped() {
	skipped := func(s *step) bool { return s.Skip != nil && len(s.inputs) > 0 && s.Skip(s.facts) }
	for _, s := range c.steps {
		s.inputs = slices.DeleteFunc(s.inputs, func(in link) bool { return skipped(in.from) && in.output != 0 })
		for i := range s.inputs {
			in := &s.inputs[i]
			if skipped(in.from) {
				through := in.from.inputs[0]
				in.from, in.output, in.rebalanced = through.from, through.output, in.rebalanced || through.rebalanced
			}
			if !skipped(s) {
				in.from.consumers = append(in.from.consumers, *in)
			}
		}
	}
	c.steps = slices.DeleteFunc(c.steps, skipped)
}

// absorb has steps take over the work of a producer that feeds nothing else.
func (c *compiler) absorb() {
	absorbed := map[*step]bool{}
	for _, s := range c.steps {
		if s.BuildWithProducer == nil || len(s.inputs) != 1 || s.inputs[0].rebalanced {
			continue
		}
		producer := s.inputs[0].from
		if len(producer.consumers) > 1 || len(producer.inputs) != 1 || producer.Stage.Parallelism+s.Stage.Parallelism > 0 {
			continue
		}
		in := producer.inputs[0]
		at := slices.IndexFunc(in.from.consumers, func(l link) bool { return l.to == producer })
		in.to = s
		s.inputs[0], in.from.consumers[at], s.absorbed, absorbed[producer] = in, in, producer, true
	}
	c.steps = slices.DeleteFunc(c.steps, func(s *step) bool { return absorbed[s] })
}

// inferBackward finds what each step's consumers need of it.
func (c *compiler) inferBackward() {
	for _, s := range slices.Backward(c.steps) {
		plan := &s.facts.SourcePlan
		plan.OrderFree = true
		for _, out := range s.consumers {
			if policy := out.watermarks(); policy != nil {
				plan.EventTime = strictest(plan.EventTime, policy)
			}
			if out.inOrder() && out.output != flow.DeadLetterOutput {
				plan.OrderFree = false
			}
			if out.to.Stage.Fallible == out.to.Node || out.to.facts.Positions && out.order == passesOrder {
				plan.Positions = true
			}
		}
	}
}

// watermarks returns the policy of a step that makes watermarks from the partitions that flow on l, or nil.
func (l link) watermarks() *core.EventTimePolicy {
	if !l.from.out.Unbounded {
		return nil
	}
	if l.to.Watermarks != nil {
		return l.to.Watermarks
	}
	return l.to.facts.EventTime
}

// strictest returns a policy that tells a source enough to serve both.
func strictest(a, b *core.EventTimePolicy) *core.EventTimePolicy {
	if a == nil {
		return b
	}
	both := core.EventTimePolicy{AllowedLag: max(a.AllowedLag, b.AllowedLag), IdleAfter: min(a.IdleAfter, b.IdleAfter), Native: a.Native && b.Native}
	both.IdleAfter = cmp.Or(both.IdleAfter, a.IdleAfter, b.IdleAfter)
	return &both
}

// inOrder reports whether a result can depend on the order of l's items. Rebalance gives that up,
// but not on the way to watermarks, where it would make items late.
func (l link) inOrder() bool {
	if l.watermarks() != nil {
		return true
	}
	return !l.rebalanced && (l.order == needsOrder || l.order == passesOrder && !l.to.Shuffles && !l.to.facts.OrderFree)
}

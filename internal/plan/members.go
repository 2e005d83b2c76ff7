package plan

import "slices"

// confine finds the steps that run on one member only: those with one processor
// in the whole cluster, and those that no item could reach on another member.
func (c *compiler) confine() {
	for _, s := range c.steps {
		switch {
		case s.Source != nil:
			multiplied := s.Stage.Parallelism > 0 && s.Source.Distributed || s.perCore()
			s.confined = s.Source.LocalParallelism == 0 && !multiplied
		case s.Layout == Single || s.keyedInOrder():
			s.confined = true
		case s.Layout != ByKey:
			s.confined = !slices.ContainsFunc(s.inputs, func(in link) bool { return !in.table && (in.rebalances() || !in.from.confined) })
		}
		for _, in := range s.inputs {
			if in.table {
				in.from.confined = s.confined
			}
		}
	}
}

// keyedInOrder reports whether a keyed step must keep the order of whole partitions, for watermarks that are made later.
func (s *step) keyedInOrder() bool {
	return s.Layout == ByKey && s.facts.KeepPartitions() && s.facts.Unbounded
}

func (s *step) perCore() bool { return s.Source.PerCore != nil && s.Source.PerCore(s.facts.SourcePlan) }

package predicate

import (
	"math"
	"slices"
	"strings"
)

// Plan is how indexes narrow down the entries that a predicate must be tested on. It is immutable.
type Plan struct {
	// A plan is a lookup of tests that one value must all pass, or it is the union or the best of others.
	index int
	tests []*node

	parts []*Plan
	union bool
}

// NewPlan returns the plan for t, given indexes on the attributes, or nil if they do not help.
func NewPlan(t Tree, attributes []string) *Plan {
	if t.err != nil || len(attributes) == 0 {
		return nil
	}
	return plan(t.node(), attributes)
}

func plan(n *node, attributes []string) *Plan {
	if !n.isGroup() {
		return planTest(n, attributes)
	}
	p := &Plan{union: n.op == opOr}
	for _, child := range n.children {
		switch part := plan(child, attributes); {
		case part == nil && p.union:
			return nil
		case part != nil && (p.union || !slices.ContainsFunc(p.parts, part.mergeInto)):
			p.parts = append(p.parts, part)
		}
	}
	if len(p.parts) == 0 && !p.union {
		return nil
	}
	return p
}

func planTest(n *node, attributes []string) *Plan {
	index := slices.IndexFunc(attributes, func(indexed string) bool { return canonical(indexed) == n.attribute })
	if index < 0 || n.negated || n.operands == nil && (n.pattern == nil || n.pattern.prefix == "") {
		return nil
	}
	return &Plan{index: index, tests: []*node{n}}
}

// mergeInto makes one range of two on the same attribute. With [any], different items may satisfy each.
func (p *Plan) mergeInto(other *Plan) bool {
	isRange := func(p *Plan) bool {
		return len(p.tests) > 0 && p.tests[0].isRange() && !strings.Contains(p.tests[0].attribute, "[any]")
	}
	if !isRange(p) || !isRange(other) || p.index != other.index {
		return false
	}
	other.tests = append(other.tests, p.tests...)
	return true
}

// Candidates appends to dst, sorted and distinct, refs that include those of all matching entries.
// The indexes are parallel to the attributes that the plan was made for.
func (p *Plan) Candidates(indexes []*Index, dst []uint64) []uint64 {
	start := len(dst)
	p.visit(indexes, func(run []posting) bool {
		for i := range run {
			dst = append(dst, run[i].ref)
		}
		return true
	})
	slices.Sort(dst[start:])
	return dst[:start+len(slices.Compact(dst[start:]))]
}

// visit yields the postings that the plan selects, and reports whether yield took them all.
func (p *Plan) visit(indexes []*Index, yield func([]posting) bool) bool {
	switch {
	case p.tests != nil:
		return p.lookUp(indexes[p.index], yield)
	case !p.union:
		return p.mostSelective(indexes).visit(indexes, yield)
	}
	for _, part := range p.parts {
		if !part.visit(indexes, yield) {
			return false
		}
	}
	return true
}

// mostSelective counts each part's postings a block at a time, and stops once there are more than the best has.
func (p *Plan) mostSelective(indexes []*Index) *Plan {
	best, fewest := p.parts[0], math.MaxInt
	for i := 0; len(p.parts) > 1 && i < len(p.parts); i++ {
		if count := p.parts[i].count(indexes, fewest); count < fewest {
			best, fewest = p.parts[i], count
		}
	}
	return best
}

// count returns the number of postings that visit yields, or at least limit.
func (p *Plan) count(indexes []*Index, limit int) (count int) {
	if p.tests != nil {
		p.lookUp(indexes[p.index], func(run []posting) bool {
			count += len(run)
			return count < limit
		})
		return count
	}
	for _, part := range p.parts {
		if p.union {
			count += part.count(indexes, limit-count)
		} else {
			limit = min(limit, part.count(indexes, limit))
			count = limit
		}
	}
	return count
}

func (p *Plan) lookUp(x *Index, yield func([]posting) bool) bool {
	for d := range x.eachDomain {
		if !p.eachRange(d, func(r rankRange) bool { return x.ranked.within(r, yield) }) {
			return false
		}
	}
	return x.unreadable.within(rankRange{}, yield)
}

// eachRange yields the ranks in d of the values that may pass the tests. Those that a test cannot be applied to
// are among them, so that the recheck reports the mismatch as a scan would.
func (p *Plan) eachRange(d domain, yield func(rankRange) bool) bool {
	n, all := p.tests[0], wholeDomain(d)
	switch {
	case d == nullDomain:
		return !n.acceptsNull() || yield(all)
	case n.pattern != nil && d == stringDomain:
		return yield(sharingBytes(rankOf(d, &ordinal{text: n.pattern.prefix}), len(n.pattern.prefix)))
	case n.pattern != nil, slices.ContainsFunc(p.tests, func(n *node) bool { return n.convertedTo(d).misfit != nil }):
		return yield(all)
	case n.isRange():
		for _, n := range p.tests {
			all = all.intersect(n.interval(n.convertedTo(d).ordinals).ranks(d))
		}
		return yield(all)
	}
	for _, o := range n.convertedTo(d).ordinals {
		if exact := rankOf(d, &o); o.side == 0 && !yield(rankRange{exact, exact}) {
			return false
		}
	}
	return true
}

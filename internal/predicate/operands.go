package predicate

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// operands are a test's literals. They are converted once for each domain, however many matchers and plans ask.
type operands struct {
	literals []literal
	hasNull  bool

	converted [domains]struct {
		once sync.Once
		*converted
	}
}

// converted is a test's literals in one domain.
type converted struct {
	ordinals []ordinal // without nulls; sorted for an In
	misfit   *literal  // the first that cannot be converted
}

func (n *node) convertedTo(d domain) *converted {
	slot := &n.converted[d]
	slot.once.Do(func() {
		slot.converted = &converted{}
		for i, l := range n.literals {
			if l.isNull() {
				continue
			}
			o, ok := l.convert(d)
			if !ok {
				slot.ordinals, slot.misfit = nil, &n.literals[i]
				return
			}
			slot.ordinals = append(slot.ordinals, o)
		}
		if n.op == opIn {
			slices.SortFunc(slot.ordinals, func(a, b ordinal) int { return a.compare(&b) })
		}
	})
	return slot.converted
}

// interval holds both its ends.
type interval struct{ from, to ordinal }

func (i *interval) contains(o *ordinal) bool { return o.compare(&i.from) >= 0 && o.compare(&i.to) <= 0 }

func (n *node) acceptsNull() bool { return n.operands != nil && n.hasNull }

func (n *node) isRange() bool { return n.op == opBetween || n.op == opCompare }

// interval returns what a range test accepts, given its converted literals.
func (n *node) interval(ordinals []ordinal) interval {
	if n.op == opBetween {
		return interval{ordinals[0], ordinals[1]}
	}
	bound, inward := ordinals[0], int8(1)
	if n.less {
		inward = -1
	}
	if !n.orEqual && bound.side == 0 {
		bound.side = inward
	}
	if n.less {
		return interval{lowest, bound}
	}
	return interval{bound, highest}
}

// appliesTo returns an error if the test cannot be made on an attribute of that kind.
func (n *node) appliesTo(kind hzwire.Kind) error {
	switch {
	case kind == hzwire.Null:
		return nil
	case n.pattern != nil:
		if kind != hzwire.String {
			return fmt.Errorf("attribute %q is %v, but %s needs a string", n.attribute, kind, n.operator())
		}
		return nil
	}
	misfit := n.convertedTo(domainOf[kind]).misfit
	switch {
	case misfit == nil:
		return nil
	case kind == hzwire.Array:
		return fmt.Errorf("attribute %q is an array; to test its items, name %q", n.attribute, n.attribute+"[any]")
	}
	return cannotCompare(n.attribute, kind, *misfit)
}

func cannotCompare(attribute string, kind hzwire.Kind, l literal) error {
	return fmt.Errorf("attribute %q is %v, and cannot be compared with the %v %.100v", attribute, kind, l.Kind(), l)
}

package predicate

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// Matcher tests entries against a Tree. It is for one goroutine.
type Matcher struct {
	node     *node
	children []Matcher
	classes  *classMatcher

	path   *hzwire.Path
	values []hzwire.Value
	placer placer
	array  *outerArray // of a test for null on [any]

	// The test as it applies to the kind that the attribute last had, which is seldom another.
	kind     hzwire.Kind
	interval interval
	set      []ordinal // in place of the interval, unless it is nil

	// An interval of integers is the commonest test, so it has a short cut.
	integers    bool
	least, most int64
}

// NewMatcher returns a matcher that finds Compact schemas in schemas, or the tree's error.
func NewMatcher(t Tree, schemas *hzwire.Schemas) (*Matcher, error) {
	if t.err != nil {
		return nil, t.err
	}
	m := new(Matcher)
	return m, m.init(t.node(), schemas)
}

func (m *Matcher) init(n *node, schemas *hzwire.Schemas) (err error) {
	m.node = n
	switch {
	case n.isGroup():
		m.children = make([]Matcher, len(n.children))
		for i := 0; err == nil && i < len(n.children); i++ {
			err = m.children[i].init(n.children[i], schemas)
		}
	case n.op == opInstanceOf:
		m.classes = &classMatcher{class: n.class, schemas: schemas, names: map[*hzwire.Schema]string{}}
	case n.op != opPartition:
		m.values = make([]hzwire.Value, 0, 1)
		m.path, err = hzwire.NewPath(n.attribute, schemas)
		if array, _, many := strings.Cut(n.attribute, "[any]"); many && err == nil && n.acceptsNull() {
			m.array = new(outerArray)
			m.array.path, err = hzwire.NewPath(array, schemas)
		}
	}
	return err
}

// Match reports whether the entry satisfies the predicate. It fails if an attribute that it needs
// cannot be read, or is of a kind that the predicate cannot be applied to.
func (m *Matcher) Match(key, value hzwire.Data) (bool, error) {
	if m.path == nil {
		return m.matchEntry(key, value)
	}
	values, err := m.path.Read(key, value, m.values)
	if err != nil {
		return false, err
	}
	if len(values) == 1 && values[0].Kind() == m.kind && m.integers {
		n := values[0].Int()
		return (uint64(n-m.least) <= uint64(m.most-m.least)) != m.node.negated, nil
	}
	return m.matchValues(key, value, values)
}

func (m *Matcher) matchValues(key, value hzwire.Data, values []hzwire.Value) (bool, error) {
	if cap(values) > cap(m.values) {
		m.values = values[:0]
	}
	if m.array != nil && m.array.isJSON(key, value) {
		// An item of a JSON array that lacks the attribute is passed over. Only a written null is null.
		values = slices.DeleteFunc(values, func(v hzwire.Value) bool { return !v.FromJSON() })
	}
	for i := range values {
		if accepted, err := m.accepts(&values[i]); accepted || err != nil {
			return err == nil && !m.node.negated, err
		}
	}
	return m.node.negated, nil
}

// outerArray reads the array that a path's first [any] goes through.
type outerArray struct {
	path  *hzwire.Path
	value [1]hzwire.Value
}

func (a *outerArray) isJSON(key, value hzwire.Data) bool {
	found, err := a.path.Read(key, value, a.value[:0])
	return err == nil && found[0].Kind() == hzwire.Array && found[0].FromJSON()
}

// matchEntry is Match for the nodes that have no attribute.
func (m *Matcher) matchEntry(key, value hzwire.Data) (bool, error) {
	switch m.node.op {
	case opPartition:
		return slices.Contains(m.node.partitions, partitionOfData(key)), nil
	case opInstanceOf:
		is, err := m.classes.match(value)
		return err == nil && is != m.node.negated, err
	}
	decisive := m.node.op == opOr
	for i := range m.children {
		if matched, err := m.children[i].Match(key, value); matched == decisive || err != nil {
			return matched, err
		}
	}
	return !decisive, nil
}

// accepts applies the test, without its negation, to one value of the attribute.
func (m *Matcher) accepts(v *hzwire.Value) (bool, error) {
	n := m.node
	kind, o := m.placer.place(v)
	switch {
	case kind == hzwire.Null:
		return n.acceptsNull(), nil
	case domainOf[kind] == unorderedDomain && v.FromJSON():
		return false, nil
	case kind != m.kind:
		if err := m.adapt(kind); err != nil {
			return false, fmt.Errorf("%.200v: %w", n, err)
		}
	}
	if n.pattern != nil {
		return n.pattern.matches(o.text), nil
	}
	if m.set == nil {
		return m.interval.contains(&o), nil
	}
	_, found := slices.BinarySearchFunc(m.set, o, func(a, b ordinal) int { return a.compare(&b) })
	return found, nil
}

// adapt prepares the test for an attribute of another kind.
func (m *Matcher) adapt(kind hzwire.Kind) error {
	n := m.node
	if err := n.appliesTo(kind); err != nil {
		return err
	}
	m.kind, m.set, m.integers = kind, nil, false
	if n.pattern != nil {
		return nil
	}
	switch ordinals := n.convertedTo(domainOf[kind]).ordinals; {
	case n.isRange():
		m.interval = n.interval(ordinals)
	case len(ordinals) == 0:
		m.interval = interval{highest, lowest}
	case len(ordinals) == 1:
		m.interval = interval{ordinals[0], ordinals[0]}
	default:
		m.set = ordinals
	}
	if kind.IsInt() && m.set == nil {
		m.least, m.most, m.integers = m.interval.integers()
	}
	return nil
}

// integers returns the least and the greatest int64 in an interval of the integer domain, if it holds any.
func (i *interval) integers() (least, most int64, ok bool) {
	least, most = i.from.major, i.to.major
	if i.from.side > 0 && least == math.MaxInt64 || i.to.side < 0 && most == math.MinInt64 {
		return 0, 0, false
	}
	least, most = least+int64(max(i.from.side, 0)), most+int64(min(i.to.side, 0))
	return least, most, least <= most
}

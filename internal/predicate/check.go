package predicate

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// Sample is a stored entry that stands for all those of its form.
type Sample struct {
	Key, Value hzwire.Data
}

// Check returns the tree's error, or one for a test that a Go caller cannot have meant: on an attribute
// that neither the Go types nor any stored sample has, or with a value that cannot be compared to it.
// It calls stored, which may be nil, at most once, and only if the types lack an attribute.
// Schemas are those of the samples.
func (t Tree) Check(key, value *hzwire.Type, schemas *hzwire.Schemas, stored func() ([]Sample, error)) error {
	if t.err != nil {
		return t.err
	}
	c := newChecker(key, value, schemas, stored)
	return t.node().eachTest(func(n *node) error {
		switch n.op {
		case opInstanceOf:
			return nil
		case opPartition:
			return c.check("__key", n.checkKeyKind)
		}
		return c.check(n.attribute, n.checkKind)
	})
}

// checkKind is stricter than a matcher, which follows Hazelcast in taking any string but "true" for false.
func (n *node) checkKind(kind hzwire.Kind) error {
	isUUID := func(l literal) bool { return l.Kind() == hzwire.UUID }
	if kind == hzwire.Array && n.operands != nil && slices.ContainsFunc(n.literals, isUUID) {
		kind = hzwire.UUID // a [16]byte field
	}
	if err := n.appliesTo(kind); err != nil || kind != hzwire.Bool {
		return err
	}
	for _, l := range n.literals {
		if l.Kind() == hzwire.String && !strings.EqualFold(l.Text(), "true") && !strings.EqualFold(l.Text(), "false") {
			return cannotCompare(n.attribute, kind, l)
		}
	}
	return nil
}

func (n *node) checkKeyKind(kind hzwire.Kind) error {
	if n.keyKind != hzwire.Null && n.keyKind != kind {
		return fmt.Errorf("the partition's key is %v but the keys are %v, which hash differently", n.keyKind, kind)
	}
	return nil
}

// checker looks attributes up in a map's Go types, and then in its samples.
type checker struct {
	key, value *hzwire.Type
	schemas    *hzwire.Schemas
	samples    func() ([]Sample, error)
}

func newChecker(key, value *hzwire.Type, schemas *hzwire.Schemas, stored func() ([]Sample, error)) checker {
	if stored == nil {
		stored = func() ([]Sample, error) { return nil, nil }
	}
	return checker{key, value, schemas, sync.OnceValues(stored)}
}

// check returns an error unless the attribute exists with a kind that suits, or nothing can be known of it.
func (c checker) check(attribute string, suits func(hzwire.Kind) error) error {
	path, err := hzwire.NewPath(attribute, c.schemas)
	if err != nil {
		return err
	}
	owner := c.value
	if path.OnKey() {
		owner = c.key
	}
	declared, err := path.KindIn(c.key, c.value)
	switch {
	case err != nil:
		return err
	case declared.Presence == hzwire.Present:
		return suits(declared.Kind)
	case declared.Presence == hzwire.Unknowable && owner != nil:
		return nil
	}
	samples, err := c.samples()
	if err != nil || owner == nil && len(samples) == 0 {
		return err
	}
	var unsuitable error
	others := slices.Clone(declared.Others)
	for _, sample := range samples {
		found, err := lookUp(path, sample, owner != nil)
		switch {
		case err != nil:
			unsuitable = err
		case found.Presence == hzwire.Unknowable:
			return nil
		case found.Presence == hzwire.Present:
			if unsuitable = suits(found.Kind); unsuitable == nil {
				return nil
			}
		}
		others = append(others, found.Others...)
	}
	if unsuitable != nil {
		return unsuitable
	}
	return missing(attribute, owner, others)
}

// lookUp finds a path in a sample. If the caller has a Go type, JSON is taken to have only what the sample shows.
func lookUp(path *hzwire.Path, sample Sample, typed bool) (hzwire.Attribute, error) {
	found, err := path.KindInData(sample.Key, sample.Value)
	if err != nil || found.Presence != hzwire.Unknowable || !typed {
		return found, err
	}
	data := sample.Value
	if path.OnKey() {
		data = sample.Key
	}
	if whole, err := hzwire.ValueOf(data); err != nil || !whole.FromJSON() {
		return found, err
	}
	values, err := path.Read(sample.Key, sample.Value, nil)
	if len(values) > 0 && !slices.ContainsFunc(values, func(v hzwire.Value) bool { return v.Kind() != hzwire.Null }) {
		found.Presence = hzwire.Absent
	}
	return found, err
}

func missing(attribute string, owner *hzwire.Type, others []string) error {
	where, hint := "any stored entry", "there are no attributes there"
	if owner != nil {
		where = owner.String() + " or in " + where
	}
	if slices.Sort(others); len(others) > 0 {
		hint = "the attributes there are " + strings.Join(slices.Compact(others), ", ")
	}
	return fmt.Errorf("no attribute %q in %s; %s", attribute, where, hint)
}

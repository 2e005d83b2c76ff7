package predicate

import (
	"errors"
	"fmt"
	"slices"
)

// A Renamer returns the name that is to stand for an attribute.
type Renamer func(attribute string) (string, error)

func (rename Renamer) apply(attribute string) (string, error) {
	name, err := rename(canonical(attribute))
	if err != nil {
		return "", fmt.Errorf("attribute %q: %w", attribute, err)
	}
	return canonical(name), nil
}

// Renamed returns the tree with other names for its attributes. It carries rename's first error.
func (t Tree) Renamed(rename Renamer) Tree {
	if t.err != nil {
		return t
	}
	root, err := t.node().renamed(rename)
	if err != nil {
		return failed(err)
	}
	return Tree{root: root}
}

func (n node) renamed(rename Renamer) (_ *node, err error) {
	if n.testsAttribute() {
		n.attribute, err = rename.apply(n.attribute)
	}
	n.children = slices.Clone(n.children)
	for i := 0; i < len(n.children) && err == nil; i++ {
		n.children[i], err = n.children[i].renamed(rename)
	}
	return &n, err
}

func (n *node) testsAttribute() bool {
	return !n.isGroup() && n.op != opInstanceOf && n.op != opPartition
}

// TestsOnlyAttributes reports whether the tree has no mistake, no InstanceOf and no Partition.
func (t Tree) TestsOnlyAttributes() bool {
	return t.err == nil && t.node().eachTest(func(n *node) error {
		if !n.testsAttribute() {
			return errors.ErrUnsupported
		}
		return nil
	}) == nil
}

// Renamed is as [Tree.Renamed].
func (p Projection[R]) Renamed(rename Renamer) Projection[R] {
	p.attributes = slices.Clone(p.attributes)
	for i := 0; i < len(p.attributes) && p.err == nil; i++ {
		p.attributes[i], p.err = rename.apply(p.attributes[i])
	}
	return p
}

// Package predicate evaluates Hazelcast's predicates and projections on serialized keys and values,
// and holds the index that serves them.
package predicate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// The limits of a Tree, however it is built.
const (
	MaxDepth = 100    // levels of nesting
	MaxNodes = 10_000 // tests and groups of them; an In counts as one
)

var (
	errTooDeep         = fmt.Errorf("the predicate is nested more than %d levels deep", MaxDepth)
	errTooLarge        = fmt.Errorf("the predicate has more than %d parts", MaxNodes)
	errPartitionInside = errors.New("a Partition predicate cannot be inside Or or Not")
)

// Tree is an immutable predicate. The zero Tree is true of every entry.
// A Tree built from a mistake carries the error, as does every Tree built from that one.
type Tree struct {
	root *node
	err  error
}

type op uint8

const (
	opAnd op = iota // true without children
	opOr            // false without children
	opEqual
	opIn
	opBetween
	opCompare
	opLike
	opILike
	opRegex
	opInstanceOf
	opPartition
)

// node is a group or a test. Only tests are negated, and never opCompare; see [Not].
type node struct {
	op            op
	negated       bool
	less, orEqual bool // of opCompare

	attribute string
	*operands
	pattern    *pattern
	class      string      // of opInstanceOf
	partitions []int       // of opPartition, sorted
	keyKind    hzwire.Kind // of a Go caller's opPartition

	children     []*node
	depth, nodes int // below this one
}

var trueNode = &node{op: opAnd}

func failed(err error) Tree { return Tree{err: err} }

func (t Tree) node() *node {
	if t.root == nil {
		return trueNode
	}
	return t.root
}

// Err returns the first mistake that was made in building the tree.
func (t Tree) Err() error { return t.err }

// IsTrue reports whether the tree is the constant true, so that no entry needs testing.
func (t Tree) IsTrue() bool {
	return t.err == nil && t.node().op == opAnd && len(t.node().children) == 0
}

func (n *node) isGroup() bool { return n.op == opAnd || n.op == opOr }

// conjuncts returns the nodes that must all hold for n to hold.
func (n *node) conjuncts() []*node {
	if n.op == opAnd {
		return n.children
	}
	return []*node{n}
}

func (n *node) restrictsPartitions() bool {
	return slices.ContainsFunc(n.conjuncts(), func(part *node) bool { return part.op == opPartition })
}

// eachTest calls visit with each test below n, until one call fails.
func (n *node) eachTest(visit func(*node) error) error {
	if !n.isGroup() {
		return visit(n)
	}
	for _, child := range n.children {
		if err := child.eachTest(visit); err != nil {
			return err
		}
	}
	return nil
}

// False is true of no entry.
func False() Tree { return Or() }

// And is true where all the trees are.
func And(trees ...Tree) Tree { return group(opAnd, trees) }

// Or is true where any of the trees is.
func Or(trees ...Tree) Tree { return group(opOr, trees) }

// group takes in the children of its own kind, so that a group grown in a loop stays flat.
func group(op op, trees []Tree) Tree {
	n := &node{op: op}
	for _, tree := range trees {
		if tree.err != nil {
			return tree
		}
		if op == opOr && len(trees) > 1 && tree.node().restrictsPartitions() {
			return failed(errPartitionInside)
		}
		if child := tree.node(); child.op == op {
			n.children = append(n.children, child.children...)
			n.depth, n.nodes = max(n.depth, child.depth), n.nodes+child.nodes
		} else {
			n.children = append(n.children, child)
			n.depth, n.nodes = max(n.depth, child.depth+1), n.nodes+child.nodes+1
		}
		if n.nodes > MaxNodes {
			return failed(errTooLarge)
		}
	}
	switch {
	case len(n.children) == 1:
		return Tree{root: n.children[0]}
	case n.depth >= MaxDepth:
		return failed(errTooDeep)
	}
	return Tree{root: n}
}

// Not negates a tree as Hazelcast's optimizer does: by De Morgan's laws down to the tests, where an order
// comparison becomes the opposite one. So a null attribute satisfies neither x > 1 nor its negation.
func Not(t Tree) Tree {
	if t.err != nil {
		return t
	}
	if t.node().restrictsPartitions() {
		return failed(errPartitionInside)
	}
	return Tree{root: t.node().negation()}
}

func (n node) negation() *node {
	switch n.op {
	case opAnd:
		n.op = opOr
	case opOr:
		n.op = opAnd
	case opCompare:
		n.less, n.orEqual = !n.less, !n.orEqual
	default:
		n.negated = !n.negated
	}
	n.children = slices.Clone(n.children)
	for i, child := range n.children {
		n.children[i] = child.negation()
	}
	return &n
}

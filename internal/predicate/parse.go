package predicate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/internal/hzwire"
)

var errTruncated = errors.New("it is cut short or damaged")

// Parse reads one of Hazelcast's built-in predicates, other than the paging one. Null is true.
// The result does not alias data.
func Parse(data hzwire.Data) (Tree, error) {
	if len(data) == 0 {
		return Tree{}, nil
	}
	r := wireReader{buf: bytes.Clone(data)}
	r.int() // the partition hash
	tree := r.predicate(0)
	if r.at < len(r.buf) {
		r.fail(errors.New("bytes follow its end"))
	}
	if r.err != nil {
		tree = failed(fmt.Errorf("reading a serialized predicate: %w", r.err))
	}
	return tree, tree.err
}

// wireReader keeps its first error, after which it reads only zeros.
type wireReader struct {
	buf   []byte
	at    int
	nodes int
	err   error
}

func (r *wireReader) predicate(depth int) Tree {
	// A Tree at its limits is wrapped in a partition predicate, and each test in a Not.
	if r.nodes++; r.nodes > 2*MaxNodes+2 {
		r.fail(errTooLarge)
	} else if depth > MaxDepth+1 {
		r.fail(errTooDeep)
	}
	typeID, identified, factory, class := r.int(), r.flag(), r.int(), r.int()
	if typeID != hzwire.IDIdentified || !identified || factory != predicateFactory {
		r.fail(fmt.Errorf("it is not a built-in predicate, and custom code cannot run here (type id %d)", typeID))
	}
	if r.err != nil {
		return Tree{}
	}
	tree := r.fields(class, func() Tree { return r.predicate(depth + 1) })
	if tree.err != nil {
		r.fail(tree.err)
	}
	return tree
}

func (r *wireReader) fields(class int, inner func() Tree) Tree {
	switch class {
	case trueClass:
		return Tree{}
	case falseClass:
		return False()
	case sqlClass:
		return SQL(r.text())
	case andClass:
		return And(counted(r, inner)...)
	case orClass:
		return Or(counted(r, inner)...)
	case notClass:
		return Not(inner())
	case equalClass:
		return withLiterals(node{op: opEqual, attribute: r.text()}, r.literal())
	case notEqualClass:
		return Not(r.fields(equalClass, inner))
	case inClass:
		return withLiterals(node{op: opIn, attribute: r.text()}, counted(r, r.literal)...)
	case betweenClass:
		attribute, to, from := r.text(), r.literal(), r.literal()
		return withLiterals(node{op: opBetween, attribute: attribute}, from, to)
	case greaterLessClass:
		attribute, bound := r.text(), r.literal()
		return withLiterals(node{op: opCompare, attribute: attribute, orEqual: r.flag(), less: r.flag()}, bound)
	case likeClass, iLikeClass, regexClass:
		attribute := r.text()
		if source, present := r.nullableText(); present {
			return withPattern(op(slices.Index(classOf[:], class)), attribute, source)
		}
		return Equal(attribute, nil)
	case instanceOfClass:
		return InstanceOf(r.text())
	case partitionClass:
		return And(inPartitions(r.partition()), inner())
	case multiPartitionClass:
		r.int() // the set's class; every set is a count and the items
		return And(inPartitions(counted(r, r.partition)...), inner())
	}
	return failed(fmt.Errorf("predicate class %d is not supported", class))
}

func inPartitions(partitions ...int) Tree {
	slices.Sort(partitions)
	return Tree{root: &node{op: opPartition, partitions: slices.Compact(partitions)}}
}

// partition reads a key, and returns its partition.
func (r *wireReader) partition() int {
	return partitionOfData(append(newData(), r.literal().object...))
}

func counted[T any](r *wireReader, item func() T) (items []T) {
	count := r.int()
	if count < 0 {
		r.fail(errTruncated)
	}
	for len(items) < count && r.err == nil {
		items = append(items, item())
	}
	return items
}

func (r *wireReader) literal() literal {
	l, end, err := readLiteral(r.buf, r.at)
	if err != nil {
		r.fail(err)
	} else {
		r.at = end
	}
	return l
}

func (r *wireReader) text() string {
	text, present := r.nullableText()
	if !present {
		r.fail(errors.New("a name is null"))
	}
	return text
}

func (r *wireReader) nullableText() (text string, present bool) {
	if length := r.int(); length != -1 {
		return string(r.take(length)), true
	}
	return "", false
}

func (r *wireReader) int() int {
	if b := r.take(4); b != nil {
		return int(int32(binary.BigEndian.Uint32(b)))
	}
	return 0
}

func (r *wireReader) flag() bool {
	b := r.take(1)
	return b != nil && b[0] != 0
}

func (r *wireReader) take(n int) []byte {
	if n < 0 || n > len(r.buf)-r.at {
		r.fail(errTruncated)
		return nil
	}
	r.at += n
	return r.buf[r.at-n : r.at]
}

func (r *wireReader) fail(err error) {
	if r.err == nil {
		r.err, r.at = err, len(r.buf)
	}
}

package predicate

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// The factory and class ids of Hazelcast's IdentifiedDataSerializable predicates.
const (
	predicateFactory = -20

	sqlClass            = 0
	andClass            = 1
	betweenClass        = 2
	equalClass          = 3
	greaterLessClass    = 4
	likeClass           = 5
	iLikeClass          = 6
	inClass             = 7
	instanceOfClass     = 8
	notEqualClass       = 9
	notClass            = 10
	orClass             = 11
	regexClass          = 12
	falseClass          = 13
	trueClass           = 14
	partitionClass      = 16
	multiPartitionClass = 21
)

var classOf = [...]int{
	opAnd: andClass, opOr: orClass, opEqual: equalClass, opIn: inClass, opBetween: betweenClass,
	opCompare: greaterLessClass, opLike: likeClass, opILike: iLikeClass, opRegex: regexClass, opInstanceOf: instanceOfClass,
}

// MarshalBinary returns the predicate as Hazelcast's Data, or the tree's error. SQL travels as its parsed form.
func (t Tree) MarshalBinary() ([]byte, error) {
	if t.err != nil {
		return nil, t.err
	}
	w := newData()
	rest := t.node()
	if rest.restrictsPartitions() {
		rest = w.restriction(rest)
	}
	w.node(rest)
	return w, nil
}

// restriction starts the partition predicate, which Hazelcast takes only at the root, and returns what goes inside.
func (w *wireWriter) restriction(root *node) *node {
	var restrictions []*node
	var rest []Tree
	for _, part := range root.conjuncts() {
		if part.op == opPartition {
			restrictions = append(restrictions, part)
		} else {
			rest = append(rest, Tree{root: part})
		}
	}
	partitions := slices.DeleteFunc(slices.Clone(restrictions[0].partitions), func(partition int) bool {
		return slices.ContainsFunc(restrictions, func(n *node) bool { return !slices.Contains(n.partitions, partition) })
	})
	switch len(partitions) {
	case 0:
		return False().node()
	case 1:
		w.identified(predicateFactory, partitionClass)
	default:
		w.identified(predicateFactory, multiPartitionClass)
		w.ints(hzwire.IDHashSet, len(partitions))
	}
	for _, partition := range partitions {
		w.ints(hzwire.Int32.TypeID(), standInKeys()[partition])
	}
	return And(rest...).node()
}

// standInKeys holds an int32 key of each partition. Sending one of these spares the reader the real key's schema.
var standInKeys = sync.OnceValue(func() map[int]int {
	keys := map[int]int{}
	for key := 0; len(keys) < hzwire.Partitions; key++ {
		data := newData()
		data.ints(hzwire.Int32.TypeID(), key)
		keys[partitionOfData(data)] = key
	}
	return keys
})

func (w *wireWriter) node(n *node) {
	class := classOf[n.op]
	switch {
	case n.op == opAnd && len(n.children) == 0:
		class = trueClass
	case n.op == opOr && len(n.children) == 0:
		class = falseClass
	case n.negated && n.op == opEqual:
		class = notEqualClass
	case n.negated:
		w.identified(predicateFactory, notClass)
	}
	w.identified(predicateFactory, class)
	switch class {
	case trueClass, falseClass:
	case andClass, orClass:
		w.ints(len(n.children))
		for _, child := range n.children {
			w.node(child)
		}
	case instanceOfClass:
		w.text(n.class)
	case likeClass, iLikeClass, regexClass:
		w.text(n.attribute)
		w.text(n.pattern.source)
	case betweenClass:
		w.text(n.attribute)
		w.literals(n.literals[1], n.literals[0])
	case inClass:
		w.text(n.attribute)
		w.ints(len(n.literals))
		w.literals(n.literals...)
	default:
		w.text(n.attribute)
		w.literals(n.literals...)
		if class == greaterLessClass {
			w.flag(n.orEqual)
			w.flag(n.less)
		}
	}
}

// wireWriter is Data that is being written.
type wireWriter []byte

// newData returns Data with no partition hash, ready for a nested object.
func newData() wireWriter { return make(wireWriter, 4, 64) }

func (w *wireWriter) ints(numbers ...int) {
	for _, n := range numbers {
		*w = binary.BigEndian.AppendUint32(*w, uint32(n))
	}
}

func (w *wireWriter) flag(set bool) { *w = append(*w, byte(boolOrdinal(set).major)) }

func (w *wireWriter) text(s string) {
	w.ints(len(s))
	*w = append(*w, s...)
}

func (w *wireWriter) literals(literals ...literal) {
	for _, l := range literals {
		*w = append(*w, l.object...)
	}
}

func (w *wireWriter) identified(factory, class int) {
	w.ints(hzwire.IDIdentified)
	w.flag(true)
	w.ints(factory, class)
}

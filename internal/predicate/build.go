package predicate

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// Package query documents what these tests mean.

// Equal tests attribute = value.
func Equal(attribute string, value any) Tree {
	return withValues(node{op: opEqual, attribute: attribute}, value)
}

// NotEqual tests attribute != value.
func NotEqual(attribute string, value any) Tree { return Not(Equal(attribute, value)) }

// Greater tests attribute > value.
func Greater(attribute string, value any) Tree {
	return withValues(node{op: opCompare, attribute: attribute}, value)
}

// GreaterOrEqual tests attribute >= value.
func GreaterOrEqual(attribute string, value any) Tree {
	return withValues(node{op: opCompare, attribute: attribute, orEqual: true}, value)
}

// Less tests attribute < value.
func Less(attribute string, value any) Tree { return Not(GreaterOrEqual(attribute, value)) }

// LessOrEqual tests attribute <= value.
func LessOrEqual(attribute string, value any) Tree { return Not(Greater(attribute, value)) }

// Between tests from <= attribute <= to.
func Between(attribute string, from, to any) Tree {
	return withValues(node{op: opBetween, attribute: attribute}, from, to)
}

// In tests that the attribute equals one of the values, or of the items of a lone slice.
func In(attribute string, values ...any) Tree {
	if len(values) == 1 && reflect.ValueOf(values[0]).Kind() == reflect.Slice {
		items := reflect.ValueOf(values[0])
		values = make([]any, items.Len())
		for i := range values {
			values[i] = items.Index(i).Interface()
		}
	}
	return withValues(node{op: opIn, attribute: attribute}, values...)
}

// Like tests the attribute against an SQL pattern.
func Like(attribute, pattern string) Tree { return withPattern(opLike, attribute, pattern) }

// ILike is Like, ignoring case.
func ILike(attribute, pattern string) Tree { return withPattern(opILike, attribute, pattern) }

// Regex tests the whole attribute against a Java regular expression.
func Regex(attribute, pattern string) Tree { return withPattern(opRegex, attribute, pattern) }

// InstanceOf tests the value's Java class or Compact type name.
func InstanceOf(class string) Tree {
	if class == "" {
		return failed(errors.New("InstanceOf needs the name of a class"))
	}
	return Tree{root: &node{op: opInstanceOf, class: class}}
}

// Partition restricts t to the partition of a key.
func Partition[K comparable](key K, t Tree) Tree {
	restriction, err := partitionOf(key)
	if err != nil {
		return failed(fmt.Errorf("the partition's key: %w", err))
	}
	return And(Tree{root: restriction}, t)
}

func partitionOf[K comparable](key K) (*node, error) {
	codec, err := hzwire.KeyCodecFor[K]()
	if err != nil {
		return nil, err
	}
	data, err := codec.Append(nil, &key)
	if err != nil {
		return nil, err
	}
	value, err := hzwire.ValueOf(data)
	return &node{op: opPartition, partitions: []int{partitionOfData(data)}, keyKind: value.Kind()}, err
}

func partitionOfData(key hzwire.Data) int { return hzwire.PartitionOf(hzwire.Hash(key)) }

func withValues(n node, values ...any) Tree {
	literals := make([]literal, len(values))
	for i, value := range values {
		var err error
		if literals[i], err = newLiteral(value); err != nil {
			return failed(fmt.Errorf("attribute %q: %w", n.attribute, err))
		}
	}
	return withLiterals(n, literals...)
}

func withLiterals(n node, literals ...literal) Tree {
	n.operands = &operands{literals: literals, hasNull: slices.ContainsFunc(literals, literal.isNull)}
	if n.hasNull && n.isRange() {
		return failed(fmt.Errorf("attribute %q: null has no order, so it cannot be a bound", n.attribute))
	}
	return onAttribute(n)
}

func withPattern(op op, attribute, source string) Tree {
	n := node{op: op, attribute: attribute}
	var err error
	if op == opRegex {
		n.pattern, err = compileRegex(source)
	} else {
		n.pattern, err = compileLike(source, op == opILike)
	}
	if err != nil {
		return failed(fmt.Errorf("attribute %q: %s pattern %.100q: %w", attribute, n.operator(), source, err))
	}
	return onAttribute(n)
}

// canonical drops a leading "this.", which Hazelcast takes for a field's name in a serialized predicate.
func canonical(attribute string) string { return strings.TrimPrefix(attribute, "this.") }

func onAttribute(n node) Tree {
	n.attribute = canonical(n.attribute)
	if _, err := hzwire.NewPath(n.attribute, nil); err != nil {
		return failed(err)
	}
	return Tree{root: &n}
}

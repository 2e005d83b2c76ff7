// Package query holds predicates and projections that run where the data is, on the stored bytes,
// without decoding whole values. They are Hazelcast's, and mean what they mean there.
//
// # Attributes
//
// An attribute is a field of the value, such as "Age" or "Address.City". "Tags[0]" is an item of an array, and a
// test on "Tags[any]" holds if it holds for any item. "this" is the whole value, "__key" is the key, and
// "__key.Region" is a field of it. An exact name wins, and otherwise case is ignored. What an entry lacks is null.
//
// # Values
//
// A value to compare with is a bool, number or string, a named form of one, a [time.Time], a *[math/big.Int],
// a UUID as [16]byte, a pointer to any of those, or nil. It is converted to the attribute's type, so "42" equals 42,
// but it is never rounded to fit: no integer equals 2.5, and no float32 equals the float64 0.1.
// As in Java, NaN equals itself and is above all other numbers, and -0 is below 0.
//
// # Mistakes
//
// Building a predicate or a projection cannot fail. The query or job that uses it reports bad syntax, an attribute
// that neither the Go types nor the stored entries have, and a value that cannot be compared with its attribute.
package query

import "github.com/ramjet/ramjet/internal/predicate"

// Predicate is a condition on an entry. It is immutable, and the zero Predicate is [True].
type Predicate predicate.Tree

// Err returns the first mistake made in building p, such as bad SQL. Whatever uses p reports it too.
func (p Predicate) Err() error { return predicate.Tree(p).Err() }

// String returns p as text that is like SQL.
func (p Predicate) String() string { return predicate.Tree(p).String() }

// True holds for every entry.
func True() Predicate { return Predicate{} }

// False holds for no entry.
func False() Predicate { return Predicate(predicate.False()) }

// Equal holds where the attribute equals value. A nil value finds the entries where it is null.
func Equal(attribute string, value any) Predicate {
	return Predicate(predicate.Equal(attribute, value))
}

// NotEqual holds wherever [Equal] does not: also where the attribute is null, and for [any] where no item is equal.
func NotEqual(attribute string, value any) Predicate {
	return Predicate(predicate.NotEqual(attribute, value))
}

// Greater holds where attribute > value. Like all comparisons of order, it never holds for a null.
func Greater(attribute string, value any) Predicate {
	return Predicate(predicate.Greater(attribute, value))
}

// GreaterOrEqual holds where attribute >= value.
func GreaterOrEqual(attribute string, value any) Predicate {
	return Predicate(predicate.GreaterOrEqual(attribute, value))
}

// Less holds where attribute < value.
func Less(attribute string, value any) Predicate { return Predicate(predicate.Less(attribute, value)) }

// LessOrEqual holds where attribute <= value.
func LessOrEqual(attribute string, value any) Predicate {
	return Predicate(predicate.LessOrEqual(attribute, value))
}

// Between holds where from <= attribute <= to.
func Between(attribute string, from, to any) Predicate {
	return Predicate(predicate.Between(attribute, from, to))
}

// In holds where the attribute equals one of the values. A lone slice stands for its items.
func In(attribute string, values ...any) Predicate {
	return Predicate(predicate.In(attribute, values...))
}

// Like holds where a string matches an SQL pattern, in which % is any text and _ is one character.
// A backslash makes a following % or _ literal.
func Like(attribute, pattern string) Predicate { return Predicate(predicate.Like(attribute, pattern)) }

// ILike is [Like], ignoring case.
func ILike(attribute, pattern string) Predicate {
	return Predicate(predicate.ILike(attribute, pattern))
}

// Regex holds where the whole of a string matches a regular expression in Java's syntax. What [regexp] cannot do
// is an error: look-around, back-references, atomic groups, possessive quantifiers and nested character classes.
func Regex(attribute, pattern string) Predicate {
	return Predicate(predicate.Regex(attribute, pattern))
}

// InstanceOf holds where the value has a Compact type name, such as a Go struct's, or is of a built-in Java class,
// such as "java.lang.String" or "java.lang.Number".
func InstanceOf(class string) Predicate { return Predicate(predicate.InstanceOf(class)) }

// Partition holds where p does, but only in the partition of key, which must be of the map's key type.
// It cannot be inside [Or] or [Not].
func Partition[K comparable](key K, p Predicate) Predicate {
	return Predicate(predicate.Partition(key, predicate.Tree(p)))
}

// And holds where all the predicates do. A predicate may be nested 100 deep, and have 10,000 parts.
func And(predicates ...Predicate) Predicate { return Predicate(predicate.And(trees(predicates)...)) }

// Or holds where any of the predicates does.
func Or(predicates ...Predicate) Predicate { return Predicate(predicate.Or(trees(predicates)...)) }

// Not holds where p does not, except that each comparison of order inside p becomes the opposite one, as it does
// in Hazelcast. Not(Greater(a, 1)) is LessOrEqual(a, 1): a null satisfies neither, and with [any] both may hold.
func Not(p Predicate) Predicate { return Predicate(predicate.Not(predicate.Tree(p))) }

// SQL parses a condition such as
//
//	active AND (age BETWEEN 18 AND 65 OR name NOT IN ('Ann', 'O''Neil')) AND email != null
//
// It has =, != or <>, <, <=, >, >=, BETWEEN, IN, LIKE, ILIKE, REGEX, NOT, AND and OR. Each test has an attribute on
// its left and values on its right, quoted or not. An attribute alone is a test that it is true.
// Build predicates on untrusted values with the other functions, not by joining text.
func SQL(condition string) Predicate { return Predicate(predicate.SQL(condition)) }

func trees(predicates []Predicate) []predicate.Tree {
	converted := make([]predicate.Tree, len(predicates))
	for i, p := range predicates {
		converted[i] = predicate.Tree(p)
	}
	return converted
}

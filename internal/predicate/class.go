package predicate

import (
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/internal/hzwire"
)

const (
	javaObject     = "java.lang.Object"
	javaNumber     = "java.lang.Number"
	javaComparable = "java.lang.Comparable"
	javaCollection = "java.util.Collection"
	javaList       = "java.util.List"
)

// javaClasses lists the class of each built-in type id, and the supertypes that are worth asking for.
var javaClasses = map[int32][]string{
	-3:  {"java.lang.Byte", javaNumber, javaComparable},
	-4:  {"java.lang.Boolean", javaComparable},
	-5:  {"java.lang.Character", javaComparable},
	-6:  {"java.lang.Short", javaNumber, javaComparable},
	-7:  {"java.lang.Integer", javaNumber, javaComparable},
	-8:  {"java.lang.Long", javaNumber, javaComparable},
	-9:  {"java.lang.Float", javaNumber, javaComparable},
	-10: {"java.lang.Double", javaNumber, javaComparable},
	-11: {"java.lang.String", "java.lang.CharSequence", javaComparable},
	-12: {"[B"}, -13: {"[Z"}, -14: {"[C"}, -15: {"[S"}, -16: {"[I"}, -17: {"[J"}, -18: {"[F"}, -19: {"[D"},
	-20:  {"[Ljava.lang.String;", "[Ljava.lang.Object;"},
	-21:  {"java.util.UUID", javaComparable},
	-25:  {"java.util.Date", javaComparable},
	-26:  {"java.math.BigInteger", javaNumber, javaComparable},
	-27:  {"java.math.BigDecimal", javaNumber, javaComparable},
	-28:  {"[Ljava.lang.Object;"},
	-29:  {"java.util.ArrayList", javaList, javaCollection},
	-30:  {"java.util.LinkedList", javaList, javaCollection},
	-32:  {"java.util.HashMap", "java.util.Map"},
	-37:  {"java.util.HashSet", "java.util.Set", javaCollection},
	-51:  {"java.time.LocalDate", javaComparable},
	-52:  {"java.time.LocalTime", javaComparable},
	-53:  {"java.time.LocalDateTime", javaComparable},
	-54:  {"java.time.OffsetDateTime", javaComparable},
	-130: {"com.hazelcast.core.HazelcastJsonValue", javaComparable},
}

// classMatcher tests whether values are instances of a class.
type classMatcher struct {
	class   string
	schemas *hzwire.Schemas
	names   map[*hzwire.Schema]string
}

func (c *classMatcher) match(value hzwire.Data) (bool, error) {
	switch form := hzwire.FormOf(value); {
	case form.TypeID == 0:
		return false, nil
	case c.class == javaObject:
		return true, nil
	case form.TypeID == hzwire.IDCompact:
		schema, err := c.schemas.Find(form.Class)
		return err == nil && c.nameOf(schema) == c.class, err
	case javaClasses[form.TypeID] == nil:
		return false, fmt.Errorf("InstanceOf(%q): the class of a value with type id %d is known only to its writer", c.class, form.TypeID)
	default:
		return slices.Contains(javaClasses[form.TypeID], c.class), nil
	}
}

// nameOf returns a schema's type name, which its binary form starts with.
func (c *classMatcher) nameOf(schema *hzwire.Schema) string {
	name, known := c.names[schema]
	if !known {
		encoded, _ := schema.MarshalBinary()
		name, _ = (&wireReader{buf: encoded}).nullableText()
		c.names[schema] = name
	}
	return name
}

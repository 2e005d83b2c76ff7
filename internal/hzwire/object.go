package hzwire

import (
	"fmt"
	"reflect"
)

// objectKinds gives the scalars and their arrays by type id, negated.
var objectKinds = func() (byID [-IDCompact]fieldKind) {
	for kind := Bool; kind <= UUID; kind++ {
		byID[-kinds[kind].id] = fieldKind{kind: kind}
		if id := kinds[kind].arrayID; id != 0 {
			byID[-id] = fieldKind{kind: kind, array: true}
		}
	}
	return byID
}()

// unmeasured stands for the end of a container, which takes work to find.
const unmeasured = -1

// objectAt returns the nested object at a position, and where it ends unless that is unmeasured.
func objectAt(buf []byte, at int) (v Value, end int, err error) {
	if !holds(buf, at, 4) {
		return Value{}, 0, errDamaged
	}
	id, at := int32At(buf, at), at+4
	if 0 < -id && -id < len(objectKinds) && objectKinds[-id].kind != Null {
		k := objectKinds[-id]
		if !k.array {
			return scalarAt(k.kind, buf, at)
		}
		if v, err = arrayAt(layoutPacked, k, buf, at); v.kind == Null {
			return v, at + 4, err
		}
		return v, unmeasured, nil
	}
	switch id {
	case idNull:
		return Value{}, at, nil
	case IDCompact:
		return container(Record, layoutCompact, buf, at), unmeasured, nil
	case IDPortable:
		return container(Record, layoutPortable, buf, at+portableClassSize), unmeasured, nil
	case IDJSON:
		return jsonAt(buf, at)
	case -24: // a class, by its name
		return scalarAt(String, buf, at)
	case -22, -23: // map entries
		return container(Record, layoutObjects, buf, at), unmeasured, nil
	case IDObjectArray, idArrayList, -30, -31, IDHashSet, -39, -40, -42: // Object[], lists, sets and ArrayDeque
		return container(Array, layoutObjects, buf, at), unmeasured, nil
	case idHashMap, -34, -35: // also ConcurrentHashMap and LinkedHashMap
		return container(Map, layoutObjects, buf, at), unmeasured, nil
	case -38, -41: // sorted sets
		return sortedAt(Array, id, buf, at), unmeasured, nil
	case -33, -36: // sorted maps
		return sortedAt(Map, id, buf, at), unmeasured, nil
	}
	return opaque(id), unmeasured, nil
}

// sortedAt returns a collection that starts with its comparator. Only the natural order, a null, can be skipped.
func sortedAt(kind Kind, id int, buf []byte, at int) Value {
	if holds(buf, at, 4) && int32At(buf, at) == idNull {
		return container(kind, layoutObjects, buf, at+4)
	}
	return opaque(id)
}

func opaque(id int) Value { return Value{bits: uint64(id), shape: shape{kind: Opaque}} }

var opaqueNames = map[int]string{
	-2:   "DataSerializable object",
	-100: "Java-serialized object",
	-101: "Java Externalizable object",
	-110: ".NET-serialized object",
	-120: "Python pickle",
	-140: "gob of Hazelcast's Go client",
}

func describeOpaque(id int) string {
	if name, ok := opaqueNames[id]; ok {
		return name
	}
	return fmt.Sprintf("object of serializer type %d", id)
}

func errOpaque(v Value) error {
	return fmt.Errorf("the stored %v can be read only with its writer's code; store it as Compact or JSON", v)
}

// ReadObject returns the nested object at a position in buf, and the position after it. Only Compact
// records need schemas. An object whose length cannot be known, such as a nested predicate, is an error.
func ReadObject(buf []byte, at int, schemas *Schemas) (v Value, end int, err error) {
	return readObject(buf, at, schemas, 0)
}

func readObject(buf []byte, at int, schemas *Schemas, depth int) (v Value, end int, err error) {
	if v, end, err = objectAt(buf, at); err == nil && end == unmeasured {
		end, err = v.measure(schemas, depth)
	}
	return v, end, err
}

// measure returns where a container that is a nested object ends.
func (v Value) measure(schemas *Schemas, depth int) (end int, err error) {
	buf, at := v.place()
	switch {
	case v.kind == Opaque:
		return 0, errOpaque(v)
	case depth >= maxDepth:
		return 0, errTooDeep
	case v.layout == layoutPortable:
		return portableEnd(buf, at)
	case v.layout == layoutCompact:
		var record compactRecord
		err := record.find(buf, at, schemas)
		return record.end, err
	}
	items, err := v.open(schemas, depth+1)
	for err == nil && items.more() {
		_, err = items.next()
	}
	return items.at, err
}

// AppendObject appends a Go value as a nested object: a type id and a payload. A nil literal is null.
func AppendObject(dst []byte, literal any) ([]byte, error) {
	if literal == nil {
		return appendInt32(dst, idNull), nil
	}
	compiled, err := compile(reflect.TypeOf(literal), false)
	if err != nil {
		return nil, err
	}
	variable := reflect.New(compiled.root.goType)
	variable.Elem().Set(reflect.ValueOf(literal))
	return compiled.root.appendRoot(dst, variable.UnsafePointer())
}

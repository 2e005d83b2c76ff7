package hzproto

import (
	"encoding/binary"
	"reflect"
	"uuid"
)

// UUID names a member, a cluster, a client or a registration. The zero UUID is null.
type UUID = uuid.UUID

// A fixed is the format of a fixed-size type. It has no frame of its own, but is packed with others.
type fixed struct {
	size int
	put  func(dst []byte, v reflect.Value) []byte
	get  func(src []byte, v reflect.Value)
}

// fixedOf returns nil if t is not of fixed size.
func fixedOf(t reflect.Type) *fixed {
	switch {
	case t == reflect.TypeFor[UUID]():
		return &fixed{17, putUUID, getUUID}
	case isPair(t):
		return pairOf(fixedOf(t.Field(0).Type), fixedOf(t.Field(1).Type))
	}
	switch t.Kind() {
	case reflect.Bool:
		return &fixed{1, func(dst []byte, v reflect.Value) []byte { return appendBool(dst, v.Bool()) },
			func(src []byte, v reflect.Value) { v.SetBool(src[0] != 0) }}
	case reflect.Uint8:
		return &fixed{1, func(dst []byte, v reflect.Value) []byte { return append(dst, byte(v.Uint())) },
			func(src []byte, v reflect.Value) { v.SetUint(uint64(src[0])) }}
	case reflect.Int32:
		return &fixed{4, func(dst []byte, v reflect.Value) []byte { return le.AppendUint32(dst, uint32(v.Int())) },
			func(src []byte, v reflect.Value) { v.SetInt(int64(int32(le.Uint32(src)))) }}
	case reflect.Int64:
		return &fixed{8, func(dst []byte, v reflect.Value) []byte { return le.AppendUint64(dst, uint64(v.Int())) },
			func(src []byte, v reflect.Value) { v.SetInt(int64(le.Uint64(src))) }}
	}
	return nil
}

func isPair(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.Implements(reflect.TypeFor[interface{ isPair() }]())
}

func pairOf(key, value *fixed) *fixed {
	if key == nil || value == nil {
		return nil
	}
	return &fixed{key.size + value.size, func(dst []byte, v reflect.Value) []byte {
		return value.put(key.put(dst, v.Field(0)), v.Field(1))
	}, func(src []byte, v reflect.Value) {
		key.get(src, v.Field(0))
		value.get(src[key.size:], v.Field(1))
	}}
}

func appendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// A UUID is a byte that says whether it is null, and its two halves as numbers.
func putUUID(dst []byte, v reflect.Value) []byte {
	id := v.Addr().Interface().(*UUID)
	dst = appendBool(dst, *id == UUID{})
	return le.AppendUint64(le.AppendUint64(dst, binary.BigEndian.Uint64(id[:])), binary.BigEndian.Uint64(id[8:]))
}

func getUUID(src []byte, v reflect.Value) {
	if id := v.Addr().Interface().(*UUID); src[0] == 0 {
		binary.BigEndian.PutUint64(id[:], le.Uint64(src[1:]))
		binary.BigEndian.PutUint64(id[8:], le.Uint64(src[9:]))
	}
}

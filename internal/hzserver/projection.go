package hzserver

import (
	"encoding/binary"

	"github.com/ramjet/ramjet/internal/hzwire"
)

var be = binary.BigEndian

// Data has a partition hash before its type id. Without the hash it is a nested object.
const hashSize, headerSize = 4, 8

func appendInt(dst []byte, n int) []byte { return be.AppendUint32(dst, uint32(n)) }
func intAt(b []byte, at int) int         { return int(int32(be.Uint32(b[at:]))) }

func appendSized[S string | []byte](dst []byte, s S) []byte {
	return append(appendInt(dst, len(s)), s...)
}

// identified returns the start of the Data of an IdentifiedDataSerializable.
func identified(factory, class int) string {
	return string(appendInt(appendInt(append(appendInt(make([]byte, hashSize), hzwire.IDIdentified), 1), factory), class))
}

var (
	singleAttribute = identified(-30, 0)
	multiAttribute  = identified(-30, 1)
	identity        = identified(-30, 2)
	wholeEntry      = identified(-4, 120)
)

// mostAttributes bounds those of one projection.
const mostAttributes = 1000

// projecting returns a visitor that emits one of the built-in projections of each entry.
func (k *call) projecting(projection Data) (visitor, error) {
	if err := refuseJava("projection", projection); err != nil {
		return nil, err
	}
	var buf []byte
	head, fields := projection[:min(len(projection), len(identity))], projection[min(len(projection), len(identity)):]
	switch {
	case string(head) == identity:
		return func(key, value Data) (err error) {
			if buf, err = appendNested(append(buf[:0], wholeEntry...), key, k.of.Schemas()); err == nil {
				buf, err = appendNested(buf, value, k.of.Schemas())
			}
			return k.emitUnless(err, buf)
		}, nil
	case string(head) == singleAttribute:
		columns, err := parseColumns(1, fields, k.of.Schemas())
		return func(key, value Data) (err error) {
			if buf, err = columns[0].append(appendInt(buf[:0], 0), key, value); err == nil && intAt(buf, hashSize) == 0 {
				return k.emit(Data(nil))
			}
			return k.emitUnless(err, buf)
		}, err
	case string(head) == multiAttribute && len(fields) >= 4:
		columns, err := parseColumns(intAt(fields, 0), fields[4:], k.of.Schemas())
		return func(key, value Data) (err error) {
			buf = appendInt(appendInt(appendInt(buf[:0], 0), hzwire.IDObjectArray), len(columns))
			for i := 0; i < len(columns) && err == nil; i++ {
				buf, err = columns[i].append(buf, key, value)
			}
			return k.emitUnless(err, buf)
		}, err
	}
	return nil, foreignCode("projection", projection)
}

func (k *call) emitUnless(err error, item Data) error {
	if err != nil {
		return k.of.Errorf("%w", err)
	}
	return k.emit(item)
}

func parseColumns(count int, names []byte, schemas *hzwire.Schemas) ([]column, error) {
	if count < 1 || count > mostAttributes {
		return nil, illegal("a projection must have 1 to %d attributes, and this has %d", mostAttributes, count)
	}
	columns := make([]column, count)
	for i := range columns {
		if len(names) < 4 || intAt(names, 0) < 0 || intAt(names, 0) > len(names)-4 {
			return nil, illegal("the projection is cut short")
		}
		end := 4 + intAt(names, 0)
		path, err := hzwire.NewPath(string(names[4:end]), schemas)
		if err != nil {
			return nil, illegal("%v", err)
		}
		if path.Many() {
			return nil, illegal("attribute %v: [any] cannot be projected", path)
		}
		columns[i], names = column{path: path, schemas: schemas, whole: path.String() == "this" || path.String() == "__key"}, names[end:]
	}
	return columns, nil
}

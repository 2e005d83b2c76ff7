package hzwire

import (
	"encoding/binary"
	"math"
)

// offsetTable finds the variable parts of a Compact record or array.
type offsetTable struct {
	data    []byte // what the offsets count into; a record's starts with its fixed area
	offsets []byte
	width   int
	end     int // in the buffer that it was opened on
}

// offsetWidth returns the size of an offset into so much data. The largest number of each size means null.
func offsetWidth(dataSize int) int {
	switch {
	case dataSize < math.MaxUint8:
		return 1
	case dataSize < math.MaxUint16:
		return 2
	}
	return 4
}

func (t *offsetTable) open(buf []byte, at, dataSize, count int) error {
	t.width = offsetWidth(dataSize)
	t.end = at + dataSize + count*t.width
	if dataSize < 0 || count < 0 || !holds(buf, at, t.end-at) {
		return errDamaged
	}
	t.data, t.offsets = buf[at:at+dataSize], buf[at+dataSize:t.end]
	return nil
}

func (t *offsetTable) openArray(buf []byte, at int) (count int, err error) {
	if !holds(buf, at, 8) {
		return 0, errDamaged
	}
	count = int32At(buf, at+4)
	return count, t.open(buf, at+8, int32At(buf, at), count)
}

// offset returns where a slot's value starts in data, or nullLength.
func (t *offsetTable) offset(slot int) int {
	switch t.width {
	case 1:
		return int(t.offsets[slot]+1) - 1
	case 2:
		return int(binary.BigEndian.Uint16(t.offsets[2*slot:])+1) - 1
	}
	return int32At(t.offsets, 4*slot)
}

func (t *offsetTable) value(slot int, k fieldKind) (Value, error) {
	at := t.offset(slot)
	switch {
	case at == nullLength:
		return nullOf(k), nil
	case k.array && !k.item().isFixed():
		return arrayAt(layoutCompact, k, t.data, at)
	case k.array && k.kind == Bool:
		return arrayAt(layoutBits, k, t.data, at)
	case k.array:
		return arrayAt(layoutPacked, k, t.data, at)
	case k.kind == Record:
		return container(Record, layoutCompact, t.data, at), nil
	}
	v, _, err := scalarAt(k.kind, t.data, at)
	return v, err
}

// appendOffsets ends a record or array whose data runs from start to the end of dst, and
// whose data length is to be written at lengthAt.
func appendOffsets(dst []byte, lengthAt, start int, offsets []int32) []byte {
	size := len(dst) - start
	binary.BigEndian.PutUint32(dst[lengthAt:], uint32(size))
	width := offsetWidth(size)
	for _, offset := range offsets {
		dst = appendUint(dst, width, uint64(offset))
	}
	return dst
}

// appendUint appends the low bytes of n.
func appendUint(dst []byte, width int, n uint64) []byte {
	switch width {
	case 1:
		return append(dst, byte(n))
	case 2:
		return binary.BigEndian.AppendUint16(dst, uint16(n))
	case 4:
		return binary.BigEndian.AppendUint32(dst, uint32(n))
	}
	return binary.BigEndian.AppendUint64(dst, n)
}

// compactRecord is a record whose fixed area and offset table are known to be in bounds.
type compactRecord struct {
	offsetTable
	schema *Schema
}

func schemaIDAt(buf []byte, at int) (int64, error) {
	if !holds(buf, at, 8) {
		return 0, errDamaged
	}
	return int64At(buf, at), nil
}

// find opens the record at a position with the schema that it names.
func (r *compactRecord) find(buf []byte, at int, schemas *Schemas) error {
	id, err := schemaIDAt(buf, at)
	if err != nil {
		return err
	}
	schema, err := schemas.Find(id)
	if err != nil {
		return err
	}
	return r.open(buf, at, schema)
}

func (r *compactRecord) open(buf []byte, at int, s *Schema) error {
	r.schema, at = s, at+8
	size := s.fixedSize
	if s.variables > 0 {
		if !holds(buf, at, 4) || int32At(buf, at) < size {
			return errDamaged
		}
		size, at = int32At(buf, at), at+4
	}
	return r.offsetTable.open(buf, at, size, s.variables)
}

func (r *compactRecord) field(f *schemaField) (Value, error) {
	switch {
	case !f.isFixed():
		return r.value(f.at, f.fieldKind)
	case f.kind == Bool:
		return boolOf(r.data[f.at] >> f.bit & 1), nil
	}
	v, _, err := scalarAt(f.kind, r.data, f.at)
	return v, err
}

func compactMembers(buf []byte, at int, schemas *Schemas, dst []member) ([]member, error) {
	var record compactRecord
	if err := record.find(buf, at, schemas); err != nil {
		return dst, err
	}
	for i := range record.schema.fields {
		f := &record.schema.fields[i]
		v, err := record.field(f)
		if err != nil {
			return dst, err
		}
		dst = append(dst, member{f.name, v})
	}
	return dst, nil
}

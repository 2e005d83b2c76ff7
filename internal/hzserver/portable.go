package hzserver

import (
	"errors"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// appendNested appends Data as a nested object, to the start of other Data.
func appendNested(dst []byte, d Data, schemas *hzwire.Schemas) ([]byte, error) {
	shift := len(dst) - hashSize
	if dst = append(dst, d[hashSize:]...); intAt(d, hashSize) != hzwire.IDPortable {
		return dst, checkMovable(d, schemas)
	}
	m := portableMover{from: d, to: dst[shift:], shift: shift, budget: len(d)}
	if m.record(headerSize+portableClassSize, 0); m.budget < 0 {
		return nil, errors.New("a Portable value is damaged")
	}
	return dst, nil
}

func checkMovable(d Data, schemas *hzwire.Schemas) error {
	if intAt(d, hashSize) == hzwire.IDCompact {
		return nil
	}
	v, err := hzwire.ValueOf(d)
	if err != nil {
		return err
	}
	holds, err := v.HoldsPortable(schemas)
	if holds {
		return errors.New("a collection that holds a Portable cannot be projected; read the entry without a projection")
	}
	return err
}

// A portableMover corrects the positions in a copy of a Portable, as they count from the start of the whole Data.
type portableMover struct {
	from, to []byte
	shift    int
	budget   int // of numbers to read; negative once the value is known to be damaged
}

const (
	portableClassSize = 8
	deepestPortable   = 100

	// The types of the fields that hold positions. So do the arrays from decimals on, which have the odd numbers.
	portableField      = 0
	portableArrayField = 10
	decimalArrayField  = 21
)

func (m *portableMover) read(at, size int) (n int) {
	if m.budget--; at < headerSize || at > len(m.from)-size {
		m.budget = -1
		return 0
	}
	for _, b := range m.from[at : at+size] {
		n = n<<8 | int(b)
	}
	return int(int32(n))
}

// move corrects the position that is stored at a place, and returns what it was. Zero is none.
func (m *portableMover) move(at int) int {
	position := m.read(at, 4)
	if position > 0 {
		be.PutUint32(m.to[at:], uint32(position+m.shift))
	}
	return position
}

// record moves a version, an end, a count of fields, their positions, and that of the raw data.
func (m *portableMover) record(at, depth int) {
	if depth > deepestPortable {
		m.budget = -1
	}
	m.move(at + 4)
	count, positions := m.read(at+8, 4), at+12
	for i := 0; i < count && m.budget >= 0; i++ {
		name := m.move(positions + 4*i)
		m.field(name+2+m.read(name, 2), depth)
	}
	m.move(positions + 4*count)
}

// field moves a type and a value.
func (m *portableMover) field(at, depth int) {
	switch kind := m.read(at, 1); {
	case kind == portableField && m.read(at+1, 1) == 0: // it is not null
		m.record(at+2+portableClassSize, depth+1)
	case kind == portableArrayField:
		for i, count := 0, m.read(at+1, 4); i < count && m.budget >= 0; i++ {
			m.record(m.move(at+5+portableClassSize+4*i), depth+1)
		}
	case kind >= decimalArrayField && kind%2 == 1:
		for i, count := 0, m.read(at+1, 4); i < count && m.budget >= 0; i++ {
			m.move(at + 5 + 4*i)
		}
	}
}

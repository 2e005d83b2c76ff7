package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"time"
	"unsafe"
)

var errMalformed = errors.New("the encoded values are malformed or truncated")

// A decoder reads values from src into memory that is zero. Once it has failed, it reads zeros.
type decoder struct {
	src       []byte
	err       error
	unclaimed int // the bytes of input that no allocation has been justified by
	depth     int // in values of recursive shapes
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.src, d.err = nil, err
	}
}

func (d *decoder) require(ok bool) bool {
	if !ok {
		d.fail(errMalformed)
	}
	return d.err == nil
}

// claim reports whether the input can hold n more values of a width. No byte is counted
// twice, so what is allocated stays in proportion to the input, however counts are nested.
func (d *decoder) claim(n uint64, width int) bool {
	overflow, size := bits.Mul64(n, uint64(width))
	if !d.require(overflow == 0 && size <= uint64(d.unclaimed)) {
		return false
	}
	d.unclaimed -= int(size)
	return true
}

// run decodes n values that lie one after another.
func (d *decoder) run(s *shape, first unsafe.Pointer, n int) {
	if s.raw {
		copy(memory(first, n*s.width), d.take(uint64(n*s.width)))
		return
	}
	for i := 0; i < n && d.err == nil; i++ {
		d.value(s, s.nth(first, i))
	}
}

func (d *decoder) value(s *shape, p unsafe.Pointer) {
	if s.recursive {
		if d.depth++; d.depth > MaxDepth+1 {
			d.fail(errTooDeep)
		}
	}
	switch s.kind {
	case signedKind, bitsKind:
		word := d.word(s.width)
		if storeWord(p, s.size, word); s.size < uintptr(s.width) {
			d.checkFits(s, p, word)
		}
	case boolKind:
		*(*bool)(p) = d.flag()
	case stringKind:
		*(*string)(p) = string(d.sized())
	case timeKind:
		*(*time.Time)(p) = d.time()
	case binaryKind, gobKind:
		if data := d.sized(); d.err == nil {
			if err := s.unmarshal(p, data); err != nil {
				d.fail(err)
			}
		}
	case pointerKind:
		if d.flag() && d.claim(1, s.elem.width) {
			_, target := s.elem.variable()
			*(*unsafe.Pointer)(p) = target
			d.value(s.elem, target)
		}
	case sliceKind:
		d.elements(s, p)
	case mapKind:
		d.entries(s, p)
	case arrayKind:
		d.run(s.elem, p, s.length)
	case structKind:
		for _, f := range s.fields {
			d.value(f.shape, unsafe.Add(p, f.offset))
		}
	}
	if s.hollow() {
		d.require(d.word(1) == 0)
	}
	if s.recursive {
		d.depth--
	}
}

// checkFits fails if the integer at p lost bits of word, as an int can on a 32-bit platform.
func (d *decoder) checkFits(s *shape, p unsafe.Pointer, word uint64) {
	switch kept := loadWord(p, s.size); {
	case s.kind == signedKind && signExtend(kept, s.size) != word:
		d.fail(fmt.Errorf("the saved value %d does not fit %v", int64(word), s.typ))
	case s.kind == bitsKind && kept != word:
		d.fail(fmt.Errorf("the saved value %d does not fit %v", word, s.typ))
	}
}

func (d *decoder) elements(s *shape, p unsafe.Pointer) {
	n, ok := d.count(s.elem.width)
	if !ok {
		return
	}
	*(*[]struct{})(p) = []struct{}{} // empty, but not nil
	slice := s.at(p)
	slice.Grow(n)
	slice.SetLen(n)
	d.run(s.elem, slice.UnsafePointer(), n)
}

func (d *decoder) entries(s *shape, p unsafe.Pointer) {
	n, ok := d.count(s.key.width + s.elem.width)
	if !ok {
		return
	}
	m := reflect.MakeMapWithSize(s.typ, n)
	s.at(p).Set(m)
	if n == 0 {
		return
	}
	key, keyAt := s.key.variable()
	elem, elemAt := s.elem.variable()
	for ; n > 0 && d.err == nil; n-- {
		d.value(s.key, keyAt)
		d.value(s.elem, elemAt)
		m.SetMapIndex(key, elem)
		key.SetZero()
		elem.SetZero()
	}
}

// count returns the length of a slice or map whose elements have a width, unless it is nil.
func (d *decoder) count(width int) (n int, ok bool) {
	count := d.uvarint()
	if count == 0 || !d.claim(count-1, width) {
		return 0, false
	}
	return int(count - 1), true
}

// take returns the next n bytes, or nil.
func (d *decoder) take(n uint64) (data []byte) {
	if n > uint64(len(d.src)) {
		d.fail(errMalformed)
		return nil
	}
	data, d.src = d.src[:n], d.src[n:]
	return data
}

func (d *decoder) sized() []byte { return d.take(d.uvarint()) }

func (d *decoder) uvarint() uint64 {
	value, n := binary.Uvarint(d.src)
	if !d.require(n > 0) {
		return 0
	}
	d.src = d.src[n:]
	return value
}

func (d *decoder) flag() bool {
	flag := d.word(1)
	return d.require(flag <= 1) && flag == 1
}

func (d *decoder) word(width int) uint64 {
	switch data := d.take(uint64(width)); len(data) {
	case 8:
		return binary.LittleEndian.Uint64(data)
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	case 2:
		return uint64(binary.LittleEndian.Uint16(data))
	case 1:
		return uint64(data[0])
	}
	return 0
}

func storeWord(p unsafe.Pointer, size uintptr, word uint64) {
	switch size {
	case 8:
		*(*uint64)(p) = word
	case 4:
		*(*uint32)(p) = uint32(word)
	case 2:
		*(*uint16)(p) = uint16(word)
	default:
		*(*uint8)(p) = uint8(word)
	}
}

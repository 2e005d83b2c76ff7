package codec

import (
	"encoding/binary"
	"fmt"
	"time"
	"unsafe"
)

var errTooDeep = fmt.Errorf("a value contains itself, or is nested more than %d deep", MaxDepth)

// An encoder appends values to dst. Once it has failed, it does nothing.
type encoder struct {
	dst       []byte
	err       error
	enclosing []visit // the values of recursive shapes that are being encoded, outermost first
	inKey     bool    // of a map
}

type visit struct {
	shape *shape
	at    unsafe.Pointer
}

// run encodes n values that lie one after another.
func (e *encoder) run(s *shape, first unsafe.Pointer, n int) {
	if s.raw {
		e.dst = append(e.dst, memory(first, n*s.width)...)
		return
	}
	for i := range n {
		e.value(s, s.nth(first, i))
	}
}

func (e *encoder) value(s *shape, p unsafe.Pointer) {
	if e.err != nil || s.recursive && !e.enter(visit{s, p}) {
		return
	}
	switch s.kind {
	case signedKind, bitsKind, boolKind:
		word := loadWord(p, s.size)
		if s.kind == signedKind {
			word = signExtend(word, s.size)
		}
		e.word(word, s.width)
	case stringKind:
		e.dst = appendSized(e.dst, *(*string)(p))
	case timeKind:
		e.time(*(*time.Time)(p))
	case binaryKind, gobKind:
		var data []byte
		data, e.err = s.marshal(p)
		e.dst = appendSized(e.dst, data)
	case pointerKind:
		if target := *(*unsafe.Pointer)(p); e.count(target == nil, 0) {
			e.value(s.elem, target)
		}
	case sliceKind:
		if slice := *(*[]struct{})(p); e.count(slice == nil, len(slice)) {
			e.run(s.elem, unsafe.Pointer(unsafe.SliceData(slice)), len(slice))
		}
	case mapKind:
		e.entries(s, p)
	case arrayKind:
		e.run(s.elem, p, s.length)
	case structKind:
		for _, f := range s.fields {
			e.value(f.shape, unsafe.Add(p, f.offset))
		}
	}
	if s.hollow() {
		e.dst = append(e.dst, 0)
	}
	if s.recursive {
		e.enclosing = e.enclosing[:len(e.enclosing)-1]
	}
}

// enter finds most cycles within a few rounds, as Floyd does, so that they do not fill memory before the limit stops them.
func (e *encoder) enter(v visit) bool {
	if depth := len(e.enclosing); depth > MaxDepth || depth > 0 && e.enclosing[depth/2] == v {
		e.err = errTooDeep
		return false
	}
	e.enclosing = append(e.enclosing, v)
	return true
}

// word appends the low bytes of a word.
func (e *encoder) word(word uint64, width int) {
	switch order := binary.LittleEndian; width {
	case 8:
		e.dst = order.AppendUint64(e.dst, word)
	case 4:
		e.dst = order.AppendUint32(e.dst, uint32(word))
	case 2:
		e.dst = order.AppendUint16(e.dst, uint16(word))
	default:
		e.dst = append(e.dst, byte(word))
	}
}

// count starts a value that may be nil, and reports whether it has contents to follow.
func (e *encoder) count(isNil bool, n int) bool {
	if isNil {
		e.dst = append(e.dst, 0)
	} else {
		e.dst = binary.AppendUvarint(e.dst, uint64(n)+1)
	}
	return !isNil
}

func (e *encoder) entries(s *shape, p unsafe.Pointer) {
	m := s.at(p)
	if !e.count(m.IsNil(), m.Len()) || m.Len() == 0 {
		return
	}
	key, keyAt := s.key.variable()
	elem, elemAt := s.elem.variable()
	for entry := m.MapRange(); entry.Next(); {
		key.SetIterKey(entry)
		elem.SetIterValue(entry)
		e.inKey = true
		e.value(s.key, keyAt)
		e.inKey = false
		e.value(s.elem, elemAt)
	}
}

func appendSized[S string | []byte](dst []byte, data S) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// signExtend widens a signed integer of size bytes.
func signExtend(word uint64, size uintptr) uint64 {
	unused := (64 - 8*size) & 63
	return uint64(int64(word<<unused) >> unused)
}

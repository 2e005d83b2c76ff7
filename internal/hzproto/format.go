package hzproto

import (
	"fmt"
	"reflect"
)

// A writer appends frames.
type writer struct {
	buf  []byte
	last int // where the last frame starts
}

// open starts a frame, whose payload the caller appends before it calls close.
func (w *writer) open(flags uint16) { w.last, w.buf = len(w.buf), appendHeader(w.buf, 0, flags) }
func (w *writer) close()            { le.PutUint32(w.buf[w.last:], uint32(len(w.buf)-w.last)) }

// mark appends a frame that has only flags.
func (w *writer) mark(flags uint16) { w.open(flags) }

// A format writes and reads a type that has frames of its own. The value is addressable, and zero before a read.
type format struct {
	write func(w *writer, v reflect.Value)
	read  func(f *frames, v reflect.Value) error
}

// formatOf panics on a type that the protocol does not have, as messages are described while the program starts.
func formatOf(t reflect.Type) format {
	switch {
	case t == reflect.TypeFor[DataList]():
		return format{
			func(w *writer, v reflect.Value) { v.Addr().Interface().(*DataList).write(w) },
			func(f *frames, v reflect.Value) error { return v.Addr().Interface().(*DataList).read(f) },
		}
	case t.Kind() == reflect.String:
		return oneFrame(func(dst []byte, v reflect.Value) []byte { return append(dst, v.String()...) },
			func(src []byte, v reflect.Value) error { v.SetString(string(src)); return nil })
	case t == reflect.TypeFor[Data]():
		return oneFrame(func(dst []byte, v reflect.Value) []byte { return append(dst, v.Bytes()...) },
			func(src []byte, v reflect.Value) error { v.SetBytes(src); return nil })
	case t.Kind() == reflect.Slice:
		return sliceFormat(t.Elem())
	case t.Kind() == reflect.Pointer:
		to := formatOf(t.Elem())
		return nullable(format{
			func(w *writer, v reflect.Value) { to.write(w, v.Elem()) },
			func(f *frames, v reflect.Value) error { v.Set(reflect.New(t.Elem())); return to.read(f, v.Elem()) },
		})
	case isPair(t):
		key, value := formatOf(t.Field(0).Type), formatOf(t.Field(1).Type)
		return format{func(w *writer, v reflect.Value) {
			key.write(w, v.Field(0))
			value.write(w, v.Field(1))
		}, func(f *frames, v reflect.Value) error {
			if err := key.read(f, v.Field(0)); err != nil {
				return err
			}
			return value.read(f, v.Field(1))
		}}
	case t.Kind() == reflect.Struct:
		return parametersOf(t).custom()
	}
	panic(fmt.Sprintf("hzproto: the protocol has no type like %v", t))
}

func oneFrame(put func([]byte, reflect.Value) []byte, get func([]byte, reflect.Value) error) format {
	return format{func(w *writer, v reflect.Value) {
		w.open(0)
		w.buf = put(w.buf, v)
		w.close()
	}, func(f *frames, v reflect.Value) error {
		payload, err := f.plain()
		if err != nil {
			return err
		}
		return get(payload, v)
	}}
}

func nullable(of format) format {
	return format{func(w *writer, v reflect.Value) {
		if v.IsZero() || v.Type() == reflect.TypeFor[Data]() && v.Len() == 0 {
			w.mark(flagNull)
		} else {
			of.write(w, v)
		}
	}, func(f *frames, v reflect.Value) error {
		if f.flags()&flagNull != 0 {
			f.next()
			return nil
		}
		return of.read(f, v)
	}}
}

func sliceFormat(item reflect.Type) format {
	whole := func(v reflect.Value) reflect.Value { return v }
	if packed := fixedOf(item); packed != nil {
		return packedFormat(packed, whole)
	}
	if !isPair(item) || fixedOf(item.Field(0).Type) == nil {
		return listFormat(formatOf(item), whole)
	}
	// Fixed-size keys are packed after a list of the values.
	values := listFormat(formatOf(item.Field(1).Type), func(v reflect.Value) reflect.Value { return v.Field(1) })
	keys := packedFormat(fixedOf(item.Field(0).Type), func(v reflect.Value) reflect.Value { return v.Field(0) })
	return format{func(w *writer, v reflect.Value) {
		values.write(w, v)
		keys.write(w, v)
	}, func(f *frames, v reflect.Value) error {
		if err := values.read(f, v); err != nil {
			return err
		}
		return keys.read(f, v)
	}}
}

// packedFormat has a part of each item in one frame. It reads into the slice's items, if there are any yet.
func packedFormat(of *fixed, part func(item reflect.Value) reflect.Value) format {
	return oneFrame(func(dst []byte, v reflect.Value) []byte {
		for i := range v.Len() {
			dst = of.put(dst, part(v.Index(i)))
		}
		return dst
	}, func(src []byte, v reflect.Value) error {
		n := len(src) / of.size
		if len(src)%of.size != 0 || v.Len() > 0 && v.Len() != n {
			return malformed("a packed list cannot have %d bytes", len(src))
		}
		v.Grow(n - v.Len())
		v.SetLen(n)
		for i := range n {
			of.get(src[i*of.size:], part(v.Index(i)))
		}
		return nil
	})
}

func listFormat(of format, part func(item reflect.Value) reflect.Value) format {
	return format{func(w *writer, v reflect.Value) {
		w.mark(flagBegin)
		for i := range v.Len() {
			of.write(w, part(v.Index(i)))
		}
		w.mark(flagEnd)
	}, func(f *frames, v reflect.Value) error {
		err := f.begin()
		for i := 0; err == nil && !f.atEnd(); i++ {
			v.Grow(1)
			v.SetLen(i + 1)
			err = of.read(f, part(v.Index(i)))
		}
		if err != nil {
			return err
		}
		return f.end()
	}}
}

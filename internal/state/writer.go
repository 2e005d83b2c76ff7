// Package state lays out a processor's saved state as parts, and reads it back.
//
// A part is a value or a table:
//
//	part    = name kind tag count(schemas) schema... body
//	value   = the encoded value
//	table   = { partition count(rows) size(data) data }
//
// A table's first schema is its keys'. Its rows are grouped by key partition, so that a processor decodes
// only its own; data is the rows' keys and then each of their vectors. Strings and data are preceded by
// their length, and all numbers are varints.
package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
)

const (
	valuePart = iota
	tablePart
)

// A MismatchError says that state cannot be saved, or that a snapshot does not fit the program.
type MismatchError struct{ Err error }

func (e *MismatchError) Error() string { return e.Err.Error() }
func (e *MismatchError) Unwrap() error { return e.Err }

// Mismatch returns a [MismatchError].
func Mismatch(format string, args ...any) error { return &MismatchError{fmt.Errorf(format, args...)} }

// A Writer collects a processor's parts. The zero value is empty. Errors are kept for Parts.
type Writer struct {
	parts []*flow.Part
	err   error
}

// Parts returns what was put.
func (w *Writer) Parts() ([]*flow.Part, error) { return w.parts, w.err }

// Put saves a value for all processors. It is encoded at once.
func (w *Writer) Put[S any](name string, value S) { w.add(w.encodedNow(w.valueEncoder(name, value))) }

// PutLasting is Put for a list that will never change. It is encoded only once, and later if its items
// are flat: on the first call *part is nil and is set, and on later ones it stands for the list.
func (w *Writer) PutLasting[T any](name string, part **flow.Part, items []T) {
	w.Lasting(part, func() *flow.Part {
		encode := w.valueEncoder(name, items)
		if !codec.VectorOf(&items).Flat() {
			encode = w.encodedNow(encode)
		}
		return w.add(encode)
	})
}

// Lasting saves *part again. If that is nil, it calls put to make it.
func (w *Writer) Lasting(part **flow.Part, put func() *flow.Part) {
	if *part != nil {
		w.parts = append(w.parts, *part)
		return
	}
	*part = put()
	(*part).Lasting = true
}

func (w *Writer) valueEncoder[S any](name string, value S) func() ([]byte, error) {
	vector := codec.VectorOf(&[]S{value})
	header := w.header(name, valuePart, 0, vector)
	return func() ([]byte, error) { return vector.Encode(slices.Clip(header), flow.Selection{Hi: 1}) }
}

// PutTable saves the selected keys, each with its row of the vectors, for the key's owner. Keys may repeat,
// and a key's rows keep their order. Flat rows are copied now and encoded later; others are encoded at once.
func (w *Writer) PutTable[K comparable](name string, tag int64, keys []K, sel flow.Selection, vectors ...codec.Vector) *flow.Part {
	copies := flow.Map(nil, vectors, func(v codec.Vector) codec.Vector { return v.Copy(sel) })
	return w.GiveTable(name, tag, flow.Append(nil, keys, sel), copies...)
}

// GiveTable is PutTable for all rows of slices that the caller will not use again.
func (w *Writer) GiveTable[K comparable](name string, tag int64, keys []K, vectors ...codec.Vector) *flow.Part {
	vectors = append([]codec.Vector{codec.VectorOf(&keys)}, vectors...)
	header := w.header(name, tablePart, tag, vectors...)
	encode := func() ([]byte, error) { return appendRows(slices.Clip(header), keys, vectors) }
	if slices.ContainsFunc(vectors, func(v codec.Vector) bool { return !v.Flat() }) {
		encode = w.encodedNow(encode)
	}
	return w.add(encode)
}

func (w *Writer) add(encode func() ([]byte, error)) *flow.Part {
	part := flow.NewPart(encode)
	w.parts = append(w.parts, part)
	return part
}

func (w *Writer) encodedNow(encode func() ([]byte, error)) func() ([]byte, error) {
	var data []byte
	if w.err == nil {
		data, w.err = encode()
	}
	return func() ([]byte, error) { return data, nil }
}

func (w *Writer) header(name string, kind byte, tag int64, vectors ...codec.Vector) []byte {
	header := binary.AppendVarint(append(appendString(nil, name), kind), tag)
	header = binary.AppendUvarint(header, uint64(len(vectors)))
	for _, v := range vectors {
		schema, err := v.Schema()
		if err != nil {
			w.err = errors.Join(w.err, Mismatch("its %s cannot be saved: %w", name, err))
		}
		header = appendString(header, string(schema))
	}
	return header
}

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

func appendRows[K comparable](dst []byte, keys []K, vectors []codec.Vector) ([]byte, error) {
	key, err := codec.KeyOf[K]()
	if err != nil {
		return nil, err
	}
	partitions := make([]uint16, len(keys))
	key.Partitions(keys, partitions)
	var groups flow.Grouping
	groups.Sort(partitions, flow.KeyPartitions)
	var data []byte
	for partition := range flow.KeyPartitions {
		rows := groups.Group(partition)
		if rows.Len() == 0 {
			continue
		}
		first := data == nil
		data = data[:0]
		for _, v := range vectors {
			if data, err = v.Encode(data, rows); err != nil {
				return nil, err
			}
		}
		if first && rows.Len() > 100 { // enough to tell the size of the rest
			dst = slices.Grow(dst, (len(data)/rows.Len()+1)*len(keys))
		}
		for _, n := range []int{partition, rows.Len(), len(data)} {
			dst = binary.AppendUvarint(dst, uint64(n))
		}
		dst = append(dst, data...)
	}
	return dst, nil
}

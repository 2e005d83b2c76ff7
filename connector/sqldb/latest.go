package sqldb

import (
	"bytes"
	"cmp"
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"time"
)

func (l layout) keyFields() []field {
	fields := make([]field, len(l.Key))
	for i, column := range l.Key {
		fields[i] = l.fields[slices.Index(l.Columns, column)]
	}
	return fields
}

// A latestByKey reduces a batch to each key's last item, since one statement cannot change a row twice.
// It sorts them by key, so that all writers lock rows in one order and none waits for another in a circle.
type latestByKey[T any] struct {
	key []field

	encoded []byte
	entries []keyEntry
	items   []T
}

type keyEntry struct{ start, end, item int }

// of returns a slice that is valid until the next call.
func (l *latestByKey[T]) of(items []T) (_ []T, err error) {
	clear(l.items)
	l.encoded, l.entries, l.items = l.encoded[:0], l.entries[:0], l.items[:0]
	for i := range items {
		start, item := len(l.encoded), reflect.ValueOf(&items[i]).Elem()
		for _, f := range l.key {
			if l.encoded, err = appendKey(l.encoded, f, item); err != nil {
				return nil, err
			}
		}
		l.entries = append(l.entries, keyEntry{start, len(l.encoded), i})
	}
	compare := func(a, b keyEntry) int { return bytes.Compare(l.encoded[a.start:a.end], l.encoded[b.start:b.end]) }
	slices.SortFunc(l.entries, func(a, b keyEntry) int { return cmp.Or(compare(a, b), a.item-b.item) })
	for i, e := range l.entries {
		if i+1 == len(l.entries) || compare(e, l.entries[i+1]) != 0 {
			l.items = append(l.items, items[e.item])
		}
	}
	return l.items, nil
}

// appendKey encodes a key field so that different values never give the same bytes.
func appendKey(to []byte, f field, item reflect.Value) ([]byte, error) {
	value := f.of(item)
	if value.Type().PkgPath() == "" { // it has no Value method
		switch {
		case value.CanInt():
			return appendInt(to, value.Int()), nil
		case value.Kind() == reflect.String:
			return appendText(to, value.String()), nil
		}
	}
	plain, err := driver.DefaultParameterConverter.ConvertValue(value.Interface())
	if err != nil { // the driver may know more types
		plain = reflect.Indirect(value).Interface()
	}
	if data, isBytes := plain.([]byte); plain == nil || isBytes && data == nil {
		return nil, fmt.Errorf("the key field %s is NULL, so its row could never be replaced", f.goName)
	}
	if at, isTime := plain.(time.Time); isTime {
		// With its offset, since a column of dates or times of day tells one instant's spellings apart.
		_, offset := at.Zone()
		return appendInt(appendInt(appendInt(to, at.Unix()), int64(at.Nanosecond())), int64(offset)), nil
	}
	return appendText(to, fmt.Sprintf("%#v", plain)), nil
}

func appendInt(to []byte, n int64) []byte { return binary.BigEndian.AppendUint64(to, uint64(n)^1<<63) }

func appendText(to []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint32(to, uint32(len(text))), text...)
}

package store

import (
	"fmt"
	"unicode/utf8"
)

const (
	// MaxNameSize is the most bytes in a key, or in the name of a blob or log.
	MaxNameSize = 512
	// MaxValueSize is the most bytes in a record's value or a log's entry.
	MaxValueSize = 4 << 20
)

// CheckName returns [ErrInvalid] unless name may be a key, or name a blob or log.
func CheckName(name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%w: the name is empty", ErrInvalid)
	case len(name) > MaxNameSize:
		return fmt.Errorf("%w: the name has %d bytes, and the limit is %d", ErrInvalid, len(name), MaxNameSize)
	case !utf8.ValidString(name):
		return fmt.Errorf("%w: the name %q is not UTF-8", ErrInvalid, name)
	}
	return nil
}

// CheckValue returns [ErrInvalid] unless value fits in a record or a log's entry.
func CheckValue(value []byte) error {
	if len(value) > MaxValueSize {
		return fmt.Errorf("%w: the value has %d bytes, and the limit is %d", ErrInvalid, len(value), MaxValueSize)
	}
	return nil
}

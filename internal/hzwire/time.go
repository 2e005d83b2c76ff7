package hzwire

import (
	"fmt"
	"time"
)

// Java's limits.
const (
	maxYear   = 999_999_999
	maxOffset = 18 * 60 * 60
)

// civil is a date, a time of day and an offset, as they are stored.
type civil struct {
	year, month, day, hour, minute, second, nano, offset int
}

// parseCivil reads a time of any kind but Date. Portable's year is two bytes shorter, as the length shows.
func parseCivil(kind Kind, b []byte) civil {
	c := civil{month: 1, day: 1}
	if kind != LocalTime {
		if len(b) == kinds[kind].width {
			c.year, b = int32At(b, 0), b[4:]
		} else {
			c.year, b = int16At(b, 0), b[2:]
		}
		c.month, c.day, b = int(b[0]), int(b[1]), b[2:]
	}
	if kind != LocalDate {
		c.hour, c.minute, c.second, c.nano = int(b[0]), int(b[1]), int(b[2]), int32At(b, 3)
	}
	if kind == OffsetDateTime {
		c.offset = int32At(b, clockWidth)
	}
	return c
}

func timeOf(kind Kind, b []byte) (Value, error) {
	c := parseCivil(kind, b)
	if c.year < -maxYear || c.year > maxYear || c.month < 1 || c.month > 12 || c.day < 1 || c.day > 31 ||
		c.hour > 23 || c.minute > 59 || c.second > 59 || c.nano < 0 || c.nano >= 1e9 ||
		c.offset < -maxOffset || c.offset > maxOffset {
		return Value{}, errDamaged
	}
	return Value{raw: view(b), shape: shape{kind: kind}}, nil
}

func (c civil) time() time.Time {
	zone := time.UTC
	if c.offset != 0 {
		zone = time.FixedZone("", c.offset)
	}
	return time.Date(c.year, time.Month(c.month), c.day, c.hour, c.minute, c.second, c.nano, zone)
}

// appendTime appends an offset date-time. An offset that Java would refuse gives way to UTC.
func appendTime(dst []byte, t time.Time) ([]byte, error) {
	_, offset := t.Zone()
	if offset < -maxOffset || offset > maxOffset {
		t, offset = t.UTC(), 0
	}
	year, month, day := t.Date()
	if year < -maxYear || year > maxYear {
		return nil, fmt.Errorf("the year %d has more than nine digits", year)
	}
	hour, minute, second := t.Clock()
	dst = append(appendInt32(dst, year), byte(month), byte(day), byte(hour), byte(minute), byte(second))
	return appendInt32(appendInt32(dst, t.Nanosecond()), offset), nil
}

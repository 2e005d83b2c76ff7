package codec

import (
	"fmt"
	"reflect"
	"sync"
	"time"
)

// The kinds of zone, as they are encoded.
const (
	utcZone = iota
	localZone
	fixedZone
	namedZone
)

const timeWidth = 8 + 4 + 1

// isTime reports whether t is [time.Time] or a type defined as that.
func isTime(t reflect.Type) bool { return t.Kind() == reflect.Struct && t.ConvertibleTo(timeType) }

func (e *encoder) time(t time.Time) {
	e.word(uint64(t.Unix()), 8)
	e.word(uint64(t.Nanosecond()), 4)
	switch location := t.Location(); location {
	case time.UTC:
		e.word(utcZone, 1)
	case time.Local:
		e.word(localZone, 1)
	default:
		// A fixed zone may share its name with one that has summer time, as "CET" does.
		kind := uint64(namedZone)
		abbreviation, offset := t.Zone()
		// A Go map tells times apart by their locations' addresses, and no decoder can know the program's.
		// Package time shares only those of unnamed zones of whole hours.
		if e.inKey && location != time.FixedZone("", offset) {
			e.err = fmt.Errorf("a map's key has the time %v, which would be another key once restored or sent, "+
				"since a Go map compares the address of its zone; use its UTC() or its Unix()", t)
		}
		if start, end := t.ZoneBounds(); start.IsZero() && end.IsZero() && abbreviation == location.String() {
			kind = fixedZone
		}
		e.word(kind, 1)
		e.dst = appendSized(e.dst, location.String())
		e.word(uint64(offset), 8)
	}
}

func (d *decoder) time() time.Time {
	seconds, nanoseconds := d.word(8), d.word(4)
	d.require(nanoseconds < 1e9)
	return time.Unix(int64(seconds), int64(nanoseconds)).In(d.location())
}

func (d *decoder) location() *time.Location {
	switch kind := d.word(1); kind {
	case utcZone:
	case localZone:
		return time.Local
	default:
		if name, offset := d.sized(), int64(d.word(8)); d.require(kind <= namedZone) {
			return zone{string(name), int(offset), kind == namedZone}.location()
		}
	}
	return time.UTC
}

// A zone is a location as it was saved.
type zone struct {
	name   string
	offset int
	named  bool
}

// locations and databaseZones spare each time the reading of a file, and give equal zones one address.
var locations, databaseZones sync.Map // zone, and name, to *time.Location

func (z zone) location() *time.Location {
	known, ok := locations.Load(z)
	if !ok {
		known, _ = locations.LoadOrStore(z, z.load())
	}
	return known.(*time.Location)
}

func (z zone) load() *time.Location {
	// LoadLocation takes these names for other zones than the one that was saved.
	if z.named && z.name != "" && z.name != "Local" {
		if location, err := time.LoadLocation(z.name); err == nil {
			shared, _ := databaseZones.LoadOrStore(z.name, location)
			return shared.(*time.Location)
		}
	}
	return time.FixedZone(z.name, z.offset)
}

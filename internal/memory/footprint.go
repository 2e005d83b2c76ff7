package memory

import (
	"math"
	"math/rand/v2"
	"reflect"
)

// Effort is about how many elements of a collection [Footprint] looks into.
type Effort int

const (
	// Glance takes well under a millisecond, and can miss one huge value among many small ones.
	Glance Effort = 256
	// Count takes up to about a second.
	Count Effort = 1 << 22
)

const (
	leastSamples = 3
	// Pointers are followed this deep, or only to lazyDepth once the effort has been spent.
	fullDepth, lazyDepth = 10_000, 10
	// Past mostRemembered objects, only those that lead to much are remembered, so that counting takes little memory itself.
	mostRemembered, largeBytes = 1 << 15, 1 << 10
)

// Like stands for a slice of Len elements that are like those of the slice Sample.
type Like struct {
	Sample any
	Len    int
}

// Except keeps [Footprint] from following a pointer in the values that come after it.
type Except struct{ Pointer any }

// Footprint estimates the bytes that the values refer to, from samples of their slices and maps.
// Nothing may change them meanwhile. It stays out of functions and of whatever is made for concurrent use.
func Footprint(effort Effort, values ...any) (bytes int64) {
	s := scale{seen: map[uintptr]int64{}, fuel: 8 * effort}
	for _, value := range values {
		switch value := value.(type) {
		case Except:
			s.seen[reflect.ValueOf(value.Pointer).Pointer()] = math.MaxInt64
		case Like:
			sample := reflect.ValueOf(value.Sample)
			bytes += int64(value.Len)*sizeOf(sample.Type().Elem()) + s.elements(sample, value.Len, effort)
		default:
			bytes += s.beyond(reflect.ValueOf(value), effort)
		}
	}
	return bytes
}

type scale struct {
	seen  map[uintptr]int64 // the bytes counted at each address
	fuel  Effort
	depth int
}

func sizeOf(t reflect.Type) int64 { return int64(t.Size()) }

// beyond returns the bytes that v refers to, without its own.
func (s *scale) beyond(v reflect.Value, effort Effort) (bytes int64) {
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range layoutOf(v.Type()).referring {
			bytes += s.beyond(v.Field(field), effort)
		}
	case reflect.Array:
		return s.elements(v, v.Len(), effort)
	case reflect.Interface:
		if v = v.Elem(); v.IsValid() && v.Kind() != reflect.Pointer {
			bytes = sizeOf(v.Type())
		}
		bytes += s.beyond(v, effort)
	case reflect.String:
		return s.follow(v, effort)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		if !v.IsNil() && s.depth < fullDepth && (s.fuel > 0 || s.depth < lazyDepth) {
			s.depth++
			s.fuel--
			bytes = s.follow(v, effort)
			s.depth--
		}
	default:
	}
	return bytes
}

// follow returns the bytes at the address that v holds and beyond, unless they have been counted before.
func (s *scale) follow(v reflect.Value, effort Effort) int64 {
	address, own := uintptr(v.UnsafePointer()), bytesAt(v)
	bytes := own - s.seen[address]
	if bytes <= 0 {
		return 0
	}
	s.seen[address] = own
	switch v.Kind() {
	case reflect.Slice:
		bytes += s.elements(v, v.Len(), effort)
	case reflect.Map:
		bytes += s.entries(v, effort)
	case reflect.Pointer:
		if layoutOf(v.Type().Elem()).refers {
			bytes += s.beyond(v.Elem(), effort)
		}
	default:
	}
	if len(s.seen) > mostRemembered && bytes < largeBytes {
		delete(s.seen, address)
	}
	return bytes
}

func bytesAt(v reflect.Value) int64 {
	switch t := v.Type(); v.Kind() {
	case reflect.String:
		return int64(v.Len())
	case reflect.Slice:
		return int64(v.Len()) * sizeOf(t.Elem())
	case reflect.Map:
		const header, leastSlots = 48, 8
		return header + int64(max(leastSlots, v.Len()*3/2))*(sizeOf(t.Key())+sizeOf(t.Elem())+1)
	default:
		return sizeOf(t.Elem())
	}
}

// elements returns what n elements like v's refer to.
func (s *scale) elements(v reflect.Value, n int, effort Effort) int64 {
	if !layoutOf(v.Type().Elem()).refers {
		return 0
	}
	return s.extrapolate(v.Len(), n, effort, func(lo, hi int, effort Effort) int64 {
		return s.beyond(v.Index(lo+rand.IntN(hi-lo)), effort) //nolint:gosec // it is only a sample
	})
}

func (s *scale) entries(v reflect.Value, effort Effort) int64 {
	if !layoutOf(v.Type().Key()).refers && !layoutOf(v.Type().Elem()).refers {
		return 0
	}
	entries := v.MapRange() // in a random order
	return s.extrapolate(v.Len(), v.Len(), effort, func(_, _ int, effort Effort) int64 {
		if !entries.Next() {
			return 0
		}
		return s.beyond(entries.Key(), effort) + s.beyond(entries.Value(), effort)
	})
}

// extrapolate divides the elements at hand into ranges, weighs one of each, and scales the sum to n elements.
// The heaviest stands only for itself: it may be an outlier, or the first to reach what they all share.
func (s *scale) extrapolate(atHand, n int, effort Effort, weigh func(lo, hi int, effort Effort) int64) int64 {
	samples := min(atHand, max(leastSamples, int(min(effort, s.fuel))))
	bound := func(i int) int { return int(int64(i) * int64(atHand) / int64(samples)) }
	var sum, heaviest int64
	for i := range samples {
		bytes := weigh(bound(i), bound(i+1), effort/Effort(samples))
		sum, heaviest = sum+bytes, max(heaviest, bytes)
	}
	if samples < 2 {
		return sum
	}
	return heaviest + int64(float64(sum-heaviest)*float64(n-1)/float64(samples-1))
}

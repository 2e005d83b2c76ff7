package parquet

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	pq "github.com/parquet-go/parquet-go"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/ramjet/ramjet/internal/format"
)

// A setter sets a zero field to a value that is not null. Unlike the library's conversions, it refuses one that does not fit.
type setter func(field reflect.Value, v pq.Value) error

var timeType = reflect.TypeFor[time.Time]()

// isPlain reports whether a field is one value, and not one that its tag has the library treat in a way of its own.
func isPlain(f format.Field) bool {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	special := slices.ContainsFunc(f.Options, func(option string) bool {
		name, _, _ := strings.Cut(option, "(")
		return slices.Contains([]string{"json", "uuid", "decimal", "date", "time", "timestamp", "list"}, name)
	})
	v := reflect.Zero(t)
	return t == timeType || !special && (v.CanInt() || v.CanUint() || v.CanFloat() || t.Kind() == reflect.Bool || t.Kind() == reflect.String || isBytes(t))
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// setterOf returns nil if a column's values do not fit a type.
func setterOf(t reflect.Type, column pq.Type) setter {
	if t.Kind() == reflect.Pointer {
		set := setterOf(t.Elem(), column)
		if set == nil {
			return nil
		}
		return func(field reflect.Value, v pq.Value) error {
			field.Set(reflect.New(t.Elem()))
			return set(field.Elem(), v)
		}
	}
	var logical meta.LogicalTypeValue
	if column.LogicalType() != nil {
		logical = column.LogicalType().Value
	}
	switch l := logical.(type) {
	case *meta.NullType:
		return func(reflect.Value, pq.Value) error { return nil }
	case *meta.TimestampType:
		perSecond := int64(time.Second / l.Unit.Value.Duration())
		return timeSetter(t, func(v pq.Value) time.Time { return time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond)) })
	case *meta.DateType:
		return timeSetter(t, func(v pq.Value) time.Time { return time.Unix(int64(v.Int32())*secondsPerDay, 0) })
	case *meta.TimeType:
		return only(t == reflect.TypeFor[time.Duration](), func(field reflect.Value, v pq.Value) error {
			return setInt(field, signed(v)*int64(l.Unit.Value.Duration()))
		})
	case *meta.DecimalType:
		return decimalSetter(t, l.Scale)
	case *meta.IntType:
		if !l.IsSigned {
			return only(isNumber(t), func(field reflect.Value, v pq.Value) error { return setUint(field, unsigned(v)) })
		}
	case *meta.UUIDType:
		if t.Kind() == reflect.String {
			return setUUID
		}
	}
	return physicalSetter(t, column.Kind())
}

const secondsPerDay = 24 * 60 * 60

func physicalSetter(t reflect.Type, kind pq.Kind) setter {
	switch kind {
	case pq.Boolean:
		return only(t.Kind() == reflect.Bool, func(field reflect.Value, v pq.Value) error {
			field.SetBool(v.Boolean())
			return nil
		})
	case pq.Int32, pq.Int64:
		return only(isNumber(t), func(field reflect.Value, v pq.Value) error { return setInt(field, signed(v)) })
	case pq.Float:
		return only(isNumber(t), func(field reflect.Value, v pq.Value) error { return setFloat(field, float64(v.Float())) })
	case pq.Double:
		return only(isNumber(t), func(field reflect.Value, v pq.Value) error { return setFloat(field, v.Double()) })
	case pq.Int96: // a time as Hive and Spark write it: nanoseconds, and then the Julian day
		const julianEpoch = 2440588
		return timeSetter(t, func(v pq.Value) time.Time {
			words := v.Int96()
			return time.Unix((int64(words[2])-julianEpoch)*secondsPerDay, int64(words[1])<<32|int64(words[0]))
		})
	}
	if isBytes(t) {
		return func(field reflect.Value, v pq.Value) error {
			field.SetBytes(bytes.Clone(v.ByteArray()))
			return nil
		}
	}
	return only(t.Kind() == reflect.String, func(field reflect.Value, v pq.Value) error {
		field.SetString(string(v.ByteArray()))
		return nil
	})
}

func only(fits bool, set setter) setter {
	if !fits {
		return nil
	}
	return set
}

func isNumber(t reflect.Type) bool {
	v := reflect.Zero(t)
	return v.CanInt() || v.CanUint() || v.CanFloat()
}

func timeSetter(t reflect.Type, of func(pq.Value) time.Time) setter {
	return only(t == timeType, func(field reflect.Value, v pq.Value) error {
		*field.Addr().Interface().(*time.Time) = of(v).UTC()
		return nil
	})
}

func signed(v pq.Value) int64 {
	if v.Kind() == pq.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func unsigned(v pq.Value) uint64 {
	if v.Kind() == pq.Int32 {
		return uint64(v.Uint32())
	}
	return v.Uint64()
}

func setInt(field reflect.Value, n int64) error {
	switch {
	case field.CanInt() && !field.OverflowInt(n):
		field.SetInt(n)
	case field.CanUint() && n >= 0 && !field.OverflowUint(uint64(n)):
		field.SetUint(uint64(n))
	case field.CanFloat():
		field.SetFloat(float64(n))
	default:
		return misfit(n, field)
	}
	return nil
}

func setUint(field reflect.Value, n uint64) error {
	switch {
	case n <= math.MaxInt64:
		return setInt(field, int64(n))
	case field.CanUint() && !field.OverflowUint(n):
		field.SetUint(n)
	case field.CanFloat():
		field.SetFloat(float64(n))
	default:
		return misfit(n, field)
	}
	return nil
}

// setFloat takes a whole number for an integer, since pandas makes floats of a column that has a null.
func setFloat(field reflect.Value, f float64) error {
	switch {
	case field.CanFloat() && !field.OverflowFloat(f):
		field.SetFloat(f)
		return nil
	case !field.CanFloat() && f == math.Trunc(f) && math.Abs(f) <= 1<<53:
		return setInt(field, int64(f))
	}
	return misfit(f, field)
}

func misfit[V any](value V, field reflect.Value) error {
	return fmt.Errorf("%v does not fit a field of the type %v", value, field.Type())
}

func setUUID(field reflect.Value, v pq.Value) error {
	b := v.ByteArray()
	field.SetString(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
	return nil
}

// decimalSetter gives a string the exact digits, a float the nearest value, and an integer only a whole number.
func decimalSetter(t reflect.Type, scale int32) setter {
	const mostScale = 1000
	if scale < 0 || scale > mostScale {
		return nil
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return only(isNumber(t) || t.Kind() == reflect.String, func(field reflect.Value, v pq.Value) error {
		switch exact := new(big.Rat).SetFrac(unscaled(v), divisor); {
		case field.Kind() == reflect.String:
			field.SetString(exact.FloatString(int(scale)))
			return nil
		case field.CanFloat():
			f, _ := exact.Float64()
			return setFloat(field, f)
		case exact.IsInt() && exact.Num().IsInt64():
			return setInt(field, exact.Num().Int64())
		default:
			return misfit(exact.FloatString(int(scale)), field)
		}
	})
}

func unscaled(v pq.Value) *big.Int {
	if v.Kind() == pq.Int32 || v.Kind() == pq.Int64 {
		return big.NewInt(signed(v))
	}
	b := v.ByteArray() // two's complement
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

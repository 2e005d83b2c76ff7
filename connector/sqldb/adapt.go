package sqldb

import (
	"database/sql"
	"fmt"
	"reflect"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
)

// An adapter changes or refuses a value that the driver would write as another one in silence.
type adapter func(value any) (any, error)

// adapterFor returns nil if a field's values can go to its column as they are, and an error if none of them can.
func adapterFor(f field, column string, t columnType) (adapter, error) {
	cutOff := fmt.Errorf("field %s is a float, but column %q is %s, and the driver would cut off the fraction in silence; round it to an integer",
		f.goName, column, t.exact)
	switch {
	case t.isInteger() && isFloat(f.goType):
		return nil, cutOff
	case t.isInteger() && f.goType.Kind() == reflect.Interface:
		return func(value any) (any, error) {
			if value != nil && isFloat(reflect.TypeOf(value)) {
				return nil, cutOff
			}
			return value, nil
		}, nil
	case t.lacksZone():
		return func(value any) (any, error) { return inUTC(value), nil }, nil
	}
	return nil, nil
}

// inUTC keeps a time's instant in a column with no zone. The driver writes the wall clock there, and reads it as UTC.
func inUTC(value any) any {
	switch v := value.(type) {
	case time.Time:
		return v.UTC()
	case *time.Time:
		if v != nil {
			return v.UTC()
		}
	case sql.NullTime:
		return sql.NullTime{Time: v.Time.UTC(), Valid: v.Valid}
	case sql.Null[time.Time]:
		return sql.NullTime{Time: v.V.UTC(), Valid: v.Valid}
	case []time.Time:
		if len(v) > 0 {
			return flow.Map(nil, v, time.Time.UTC)
		}
	}
	return value
}

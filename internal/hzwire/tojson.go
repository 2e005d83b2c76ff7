package hzwire

import (
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"uuid"
)

// ErrLongJSON is wrapped by the error for a value whose JSON is past the caller's limit.
var ErrLongJSON = errors.New("its JSON is too long")

// timeLayouts are how JSON has the dates and times.
var timeLayouts = map[Kind]string{
	Date: time.RFC3339Nano, OffsetDateTime: time.RFC3339Nano,
	LocalDate: time.DateOnly, LocalTime: "15:04:05.999999999", LocalDateTime: "2006-01-02T15:04:05.999999999",
}

// ToJSON returns d as JSON of at most limit bytes, which a [Mould] turns back.
//
// Numbers keep all their digits. Bytes are base64, and times, UUIDs and floats that are not finite are strings.
// A map is an object whose names are its keys' strings, or else their JSON. Two things are lost: invalid UTF-8 is
// replaced, and a value that only its writer can read is a string that says so.
func ToJSON(d Data, schemas *Schemas, limit int) (jsontext.Value, error) {
	v, err := ValueOf(d)
	if err != nil {
		return nil, err
	}
	p := jsonPrinter{schemas: schemas, limit: limit}
	err = p.value(v, 0)
	if len(p.out) > limit {
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrLongJSON, limit)
	}
	return p.out, err
}

// The limit also bounds the work on a damaged value, as each part of one prints something.
type jsonPrinter struct {
	out     []byte
	schemas *Schemas
	limit   int
}

func (p *jsonPrinter) value(v Value, depth int) (err error) {
	switch {
	case len(p.out) > p.limit:
		return ErrLongJSON
	case depth >= maxDepth:
		return errTooDeep
	case v.FromJSON():
		p.out, err = jsontext.AppendFormat(p.out, v.raw, lenientJSON)
		return err
	case v.isBytes():
		content, _, ok := sizedAt(v.place())
		if !ok {
			return errDamaged
		}
		p.quote(base64.StdEncoding.EncodeToString(content))
		return nil
	case v.kind == Array:
		return p.array(v, depth)
	case v.kind == Map:
		items, err := v.open(p.schemas, depth+1)
		if err != nil {
			return err
		}
		return p.entries(&items, &items, depth)
	case v.kind == Record:
		return p.record(v, depth)
	}
	return p.scalar(v)
}

func (p *jsonPrinter) quote(text string) {
	p.out, _ = jsontext.AppendQuote(p.out, text) // it replaces invalid UTF-8, and goes on
}

// separate writes a comma, unless an array or an object has just begun.
func (p *jsonPrinter) separate() {
	if last := p.out[len(p.out)-1]; last != '[' && last != '{' {
		p.out = append(p.out, ',')
	}
}

func (p *jsonPrinter) scalar(v Value) error {
	switch kind := v.kind; {
	case kind == Null:
		p.out = append(p.out, "null"...)
	case kind == Bool:
		p.out = strconv.AppendBool(p.out, v.Bool())
	case kind.IsInt():
		p.out = strconv.AppendInt(p.out, v.Int(), 10)
	case kind.IsFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		p.quote(strconv.FormatFloat(v.Float(), 'g', -1, 64))
	case kind.IsFloat():
		p.out = jsontext.AppendFloat(p.out, v.Float(), 8*kinds[kind].width)
	case kind.IsNumber():
		return p.decimal(v)
	case kind.IsTime():
		p.quote(v.Time().Format(timeLayouts[kind]))
	case kind == Char:
		p.quote(string(rune(v.bits)))
	case kind == UUID:
		p.quote(uuid.UUID(v.UUID()).String())
	case kind == String:
		p.quote(v.Text())
	default:
		p.quote("(" + v.String() + ")")
	}
	return nil
}

// decimal keeps the scale, as 1.0 and 1.00 are different keys.
func (p *jsonPrinter) decimal(v Value) error {
	if len(v.raw) > maxDigits {
		return fmt.Errorf("the stored %v has more than %d bytes", v, maxDigits)
	}
	if unscaled, scale := v.Decimal(); scale < 0 || scale > maxDigits {
		p.out = fmt.Appendf(p.out, "%de%d", unscaled, -int(scale))
	} else {
		p.out = append(p.out, v.rational().FloatString(int(scale))...)
	}
	return nil
}

func (p *jsonPrinter) next(items *cursor, depth int) error {
	item, err := items.next()
	if err != nil {
		return err
	}
	return p.value(item, depth+1)
}

func (p *jsonPrinter) array(v Value, depth int) error {
	items, err := v.open(p.schemas, depth+1)
	for p.out = append(p.out, '['); err == nil && items.more(); err = p.next(&items, depth) {
		p.separate()
	}
	p.out = append(p.out, ']')
	return err
}

func (p *jsonPrinter) entries(keys, values *cursor, depth int) error {
	for p.out = append(p.out, '{'); keys.more(); {
		p.separate()
		start := len(p.out)
		if err := p.next(keys, depth); err != nil {
			return err
		}
		if key := string(p.out[start:]); key[0] != '"' {
			p.out = p.out[:start]
			p.quote(key)
		}
		p.out = append(p.out, ':')
		if err := p.next(values, depth); err != nil {
			return err
		}
	}
	p.out = append(p.out, '}')
	return nil
}

func (p *jsonPrinter) record(v Value, depth int) error {
	members, err := v.members(p.schemas, nil)
	if err != nil {
		return err
	}
	fields := fieldsOf(members)
	if schema, err := v.schema(p.schemas); err == nil && schema.name == wrapperName && len(fields) == 1 {
		return p.field(members, fields[0], depth)
	}
	p.out = append(p.out, '{')
	for _, f := range fields {
		p.separate()
		p.quote(f.name)
		p.out = append(p.out, ':')
		if err := p.field(members, f, depth); err != nil {
			return inField(f.name, err)
		}
	}
	p.out = append(p.out, '}')
	return nil
}

func (p *jsonPrinter) field(members []member, f jsonField, depth int) error {
	v := members[f.stored].value
	if f.storedValues == missing || v.kind != Array {
		return p.value(v, depth+1)
	}
	values := members[f.storedValues].value
	if values.kind != Array {
		return errDamaged
	}
	keyItems, keyErr := v.open(p.schemas, depth+1)
	valueItems, valueErr := values.open(p.schemas, depth+1)
	if keyErr != nil || valueErr != nil || keyItems.count != valueItems.count {
		return errDamaged
	}
	return p.entries(&keyItems, &valueItems, depth+1)
}

// schema returns that of a Compact record.
func (v Value) schema(schemas *Schemas) (*Schema, error) {
	if v.kind != Record || v.layout != layoutCompact {
		return nil, ErrUnknownSchema
	}
	var record compactRecord
	buf, at := v.place()
	err := record.find(buf, at, schemas)
	return record.schema, err
}

// A jsonField is a record's field as JSON has it, by the index of the stored one. A Go map is two of those.
type jsonField struct {
	name                 string
	stored, storedValues int
}

func (f jsonField) fieldName() string { return f.name }

func fieldsOf[F named](stored []F) (fields []jsonField) {
	index := func(name string) int {
		return slices.IndexFunc(stored, func(f F) bool { return f.fieldName() == name })
	}
	for i, f := range stored {
		ofKeys, isKeys := strings.CutSuffix(f.fieldName(), keysSuffix)
		ofValues, isValues := strings.CutSuffix(f.fieldName(), valuesSuffix)
		switch {
		case isKeys && index(ofKeys+valuesSuffix) != missing:
			fields = append(fields, jsonField{ofKeys, i, index(ofKeys + valuesSuffix)})
		case !isValues || index(ofValues+keysSuffix) == missing:
			fields = append(fields, jsonField{f.fieldName(), i, missing})
		}
	}
	return fields
}

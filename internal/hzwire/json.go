package hzwire

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"
)

var (
	// lenientJSON accepts what Hazelcast's queries do.
	lenientJSON = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	jsonToGo    = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsonv1.FormatDurationAsNano(true))

	noName = jsontext.Value(`""`)

	errInvalidJSON = errors.New("the text is not valid JSON")
)

// jsonAt returns the document at a position. Objects and arrays are checked only when they are opened.
func jsonAt(buf []byte, at int) (Value, int, error) {
	text, end, ok := sizedAt(buf, at)
	if !ok {
		return Value{}, 0, errDamaged
	}
	document := jsontext.Value(bytes.Trim(text, " \t\r\n"))
	if kind := document.Kind(); kind != '{' && kind != '[' && !document.IsValid(lenientJSON) {
		return Value{}, 0, errInvalidJSON
	}
	return jsonValue(document), end, nil
}

func jsonValue(text jsontext.Value) Value {
	v := Value{raw: view(text), shape: shape{layout: layoutJSON}}
	switch text.Kind() {
	case '{':
		v.kind = Record
	case '[':
		v.kind = Array
	case '"':
		v.kind = String
	case 't':
		v.kind, v.bits = Bool, 1
	case 'f':
		v.kind = Bool
	case '0':
		v.kind, v.bits = parseJSONNumber(v.raw)
	}
	return v
}

func parseJSONNumber(text string) (Kind, uint64) {
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Int64, uint64(n)
		}
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range gives an infinity, as in Java
	return Float64, math.Float64bits(f)
}

// unquote returns the content of a valid JSON string.
func unquote(literal jsontext.Value) string {
	if bytes.IndexByte(literal, '\\') < 0 {
		return view(literal[1 : len(literal)-1])
	}
	content, _ := jsontext.AppendUnquote(nil, literal) // it replaces invalid UTF-8, and goes on
	return view(content)
}

// jsonScanner reads from a bytes.Buffer, which jsontext neither copies nor changes.
type jsonScanner struct {
	jsontext.Decoder
	input bytes.Buffer
}

var jsonScanners = sync.Pool{New: func() any { return new(jsonScanner) }}

// jsonMembers appends an object's members, or an array's items without names.
func (v Value) jsonMembers(dst []member) ([]member, error) {
	s := jsonScanners.Get().(*jsonScanner)
	defer jsonScanners.Put(s)
	text := bytesOf(v.raw)
	s.input = *bytes.NewBuffer(text)
	s.Reset(&s.input, lenientJSON)

	_, err := s.ReadToken()
	next := func() jsontext.Value {
		var part jsontext.Value
		if err == nil {
			part, err = s.ReadValue()
		}
		end := int(s.InputOffset())
		return text[end-len(part) : end]
	}
	for err == nil && s.PeekKind() != '}' && s.PeekKind() != ']' {
		name := noName
		if v.kind == Record {
			name = next()
		}
		if value := next(); err == nil {
			dst = append(dst, member{unquote(name), jsonValue(value)})
		}
	}
	if err != nil {
		return dst, fmt.Errorf("%w: %w", errInvalidJSON, err)
	}
	return dst, nil
}

// unmarshalJSON decodes v into the zero variable that target points to.
func unmarshalJSON(v Value, target reflect.Value, isStruct bool) error {
	if err := json.Unmarshal(bytesOf(v.raw), target.Interface(), jsonToGo); err != nil {
		return fmt.Errorf("%w: %w", errMismatch(v, target.Type().Elem()), err)
	}
	if !isStruct || v.kind != Record || target.Elem().NumField() == 0 || !target.Elem().IsZero() {
		return nil
	}
	// The struct is still zero. That is right only if some member names one of its fields.
	members, err := v.jsonMembers(nil)
	if err != nil {
		return err
	}
	for _, m := range members {
		probe, _ := jsontext.AppendQuote([]byte("{"), m.name)
		err := json.Unmarshal(append(probe, ":null}"...), target.Interface(), jsonToGo, json.RejectUnknownMembers(true))
		if !errors.Is(err, json.ErrUnknownName) {
			target.Elem().SetZero()
			return nil
		}
	}
	return fmt.Errorf("the stored JSON object fills no field of Go's %v; it has %s",
		target.Type().Elem(), listNames(namesOf(members)))
}

package format

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/ramjet/ramjet/internal/text"
)

// A jsonDecoder fills items from JSON values.
type jsonDecoder[T any] struct {
	// Most records are read with strict options. Only one that fails is read again, with lenient ones, which are slower.
	strict, lenient json.Options
	takesNull       bool
	nulls           *NullCheck
}

func newJSONDecoder[T any](d Dialect) jsonDecoder[T] {
	strict := json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsonv1.FormatDurationAsNano(true))
	lenient := json.JoinOptions(strict, json.WithUnmarshalers(json.JoinUnmarshalers(
		fromString(d.parseTime), fromString(time.ParseDuration), fromString(func(s string) (float64, error) { return usual.parseFloat(s, 64) }),
		wholeNumber[int](strconv.IntSize), wholeNumber[int32](32), wholeNumber[int64](64))))
	if d.Layout != "" {
		strict = lenient
	}
	kind := reflect.TypeFor[T]().Kind()
	return jsonDecoder[T]{strict, lenient, kind == reflect.Pointer || kind == reflect.Interface, NewNullCheck[T]()}
}

// fromString has a V that is written as a string read by parse.
func fromString[V any](parse func(string) (V, error)) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(in *jsontext.Decoder, v *V) error {
		if in.PeekKind() != '"' {
			return errors.ErrUnsupported
		}
		return parseToken(in, v, parse)
	})
}

// usual is how a number in a JSON string is read.
var usual = numberStyle{pointIsUsual: true}

// wholeNumber reads an integer that is written as 12.0, as data frames do, or as a string.
func wholeNumber[I int | int32 | int64](bits int) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(in *jsontext.Decoder, i *I) error {
		style, kind := usual, in.PeekKind()
		if kind == '0' {
			style.decimal = '.'
		} else if kind != '"' {
			return errors.ErrUnsupported
		}
		return parseToken(in, i, func(text string) (I, error) {
			n, err := style.parseInt(text, bits)
			return I(n), err
		})
	})
}

func parseToken[V any](in *jsontext.Decoder, v *V, parse func(string) (V, error)) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	if *v, err = parse(token.String()); err != nil {
		return fmt.Errorf("%.60q %w", token.String(), err)
	}
	return nil
}

// retry finishes with a value on which the strict options have been tried.
func (d jsonDecoder[T]) retry(value []byte, item *T, err error) error {
	if err == nil && !d.takesNull && value[0] == 'n' {
		return errors.New("the record is null")
	}
	if _, is := errors.AsType[*json.SemanticError](err); is {
		*item = *new(T)
		err = json.Unmarshal(value, item, d.lenient)
	}
	if err != nil {
		return describeJSON(err)
	}
	return d.nulls.Check(value)
}

// describeJSON words the library's errors, whose own texts change from run to run.
func describeJSON(err error) error {
	if syntax, is := errors.AsType[*jsontext.SyntacticError](err); is {
		return fmt.Errorf("not valid JSON%s: %w", within(syntax.JSONPointer), syntax.Err)
	}
	meaning, is := errors.AsType[*json.SemanticError](err)
	if !is {
		return err
	}
	kind := map[jsontext.Kind]string{'{': "object", '[': "array"}[meaning.JSONKind]
	if kind == "" && meaning.JSONKind != 0 {
		kind = meaning.JSONKind.String()
	}
	what := strings.TrimSpace(fmt.Sprintf("%s %.60s", kind, string(meaning.JSONValue)))
	if what == "" && meaning.Err != nil { // one of our own parsers has said it all
		return fmt.Errorf("the value%s: %w", within(meaning.JSONPointer), meaning.Err)
	}
	if err = fmt.Errorf("the %s%s is no %v", what, within(meaning.JSONPointer), meaning.GoType); meaning.Err != nil {
		return fmt.Errorf("%w: %w", err, meaning.Err)
	}
	return err
}

func within(at jsontext.Pointer) string {
	if at == "" {
		return ""
	}
	return fmt.Sprintf(" at %.100s", string(at))
}

// JSONLines returns the input that has a JSON value on each line that is not empty.
// It shows each record to the census, unless that is nil.
func JSONLines[T any](dialect Dialect, census *Census) Text[T] {
	d := newJSONDecoder[T](dialect)
	parse := func(line string, item *T) error {
		if line = strings.TrimSpace(line); line == "" {
			return errNoRecord
		}
		value := unsafe.Slice(unsafe.StringData(line), len(line)) // which is only read
		census.count(value)
		err := d.retry(value, item, json.Unmarshal(value, item, d.strict))
		if err != nil && line[0] == '[' {
			return fmt.Errorf("%w; if the file is one array, read it with JSONArray", err)
		}
		return err
	}
	decode := func(_ string, _ *Header, lines *text.Lines, last []T) []T { return decodeEach(lines, last, parse) }
	return Text[T]{decode: decode, copies: true, parses: true, census: census}
}

// JSONLinesOutput returns the output that writes each item as a line of JSON.
func JSONLinesOutput[T any]() Output[T] {
	options := json.JoinOptions(jsonv1.FormatDurationAsNano(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	return records[T]{extension: ".jsonl", newAppender: func() func([]byte, *T) ([]byte, error) {
		var line sliceWriter
		encoder := jsontext.NewEncoder(&line, options)
		return func(dst []byte, item *T) ([]byte, error) {
			line = dst
			err := json.MarshalEncode(encoder, item)
			return line, err
		}
	}}
}

type sliceWriter []byte

func (w *sliceWriter) Write(p []byte) (int, error) {
	*w = append(*w, p...)
	return len(p), nil
}

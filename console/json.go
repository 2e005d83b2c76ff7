package console

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/ramjet/ramjet/internal/api"
)

// Names, items and event times are users' own, so the output takes any text and any time. An empty list is [].
var output = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true),
	jsonv1.FormatDurationAsNano(true), jsonv1.OmitEmptyWithLegacySemantics(true),
	json.WithMarshalers(json.MarshalFunc(func(t time.Time) ([]byte, error) { return withFourDigits(t).MarshalJSON() })),
)

// withFourDigits returns the nearest time that RFC 3339 can express.
func withFourDigits(t time.Time) time.Time {
	switch t = t.UTC(); {
	case t.Year() < 0:
		return time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)
	case t.Year() > 9999:
		return time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	}
	return t
}

func marshalLine[T any](value T) ([]byte, error) {
	text, err := json.Marshal(value, output)
	return append(text, '\n'), err
}

// The input is as package encoding/json writes it, but a mistake is refused and a duration may be text.
var input = json.JoinOptions(
	json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true), jsonv1.FormatByteArrayAsArray(true),
	json.WithUnmarshalers(json.UnmarshalFunc(func(text []byte, d *time.Duration) (err error) {
		if written, notText := strconv.Unquote(string(text)); notText == nil {
			*d, err = time.ParseDuration(written)
			return err
		}
		return json.Unmarshal(text, (*int64)(d))
	})),
)

// unmarshal says where the text is wrong, and never what it has there, which may be a secret.
func unmarshal(what string, text []byte, into any) error {
	err := json.Unmarshal(text, into, input)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return api.BadRequest.Errorf("%s: %s is given twice", what, placeOf(syntax.JSONPointer))
		}
		return api.BadRequest.Errorf("%s: the JSON is not valid after byte %d", what, syntax.ByteOffset)
	}
	switch semantic, ok := errors.AsType[*json.SemanticError](err); {
	case !ok:
		return err
	case errors.Is(err, json.ErrUnknownName):
		return api.BadRequest.Errorf("%s: there is no field %s", what, placeOf(semantic.JSONPointer))
	default:
		wanted := strings.TrimPrefix(fmt.Sprint(semantic.GoType), "*")
		return api.BadRequest.Errorf("%s: %s is not a valid %s", what, placeOf(semantic.JSONPointer), wanted)
	}
}

func placeOf(pointer jsontext.Pointer) string {
	if pointer == "" {
		return "the whole"
	}
	return fmt.Sprintf("%.200q", strings.TrimPrefix(string(pointer), "/"))
}

// receive reads the request's body as JSON.
func (c *call) receive[T any](limit int64) (value T, err error) {
	body, err := c.body(limit)
	if err != nil {
		return value, err
	}
	text, err := io.ReadAll(body)
	if err != nil {
		return value, fmt.Errorf("reading the request: %w", err)
	}
	err = unmarshal("the request", text, &value)
	return value, err
}

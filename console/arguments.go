package console

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/ramjet/ramjet/internal/api"
)

// fillArguments decodes a job's arguments. For a field that the text leaves out, the tags `default` and `required`
// mean what they do on the command line, so that a job is the same however it is submitted.
func fillArguments(text []byte, pointer any) error {
	if len(text) > 0 {
		if err := unmarshal("the job's arguments", text, pointer); err != nil {
			return err
		}
	}
	args := reflect.ValueOf(pointer).Elem()
	if args.Kind() != reflect.Struct {
		return nil
	}
	var given map[string]jsontext.Value
	_ = json.Unmarshal(text, &given) // or none is given
	for _, f := range reflect.VisibleFields(args.Type()) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		name = cmp.Or(name, f.Name)
		value, err := args.FieldByIndexErr(f.Index)
		if err != nil || !value.CanSet() || !value.IsZero() || isGiven(given, name) {
			continue
		}
		if _, has := f.Tag.Lookup("default"); has {
			if err := setDefault(value, f); err != nil {
				return api.Internal.Errorf("the default of the argument %s: %v", name, err)
			}
		} else if _, required := f.Tag.Lookup("required"); required {
			return api.BadRequest.Errorf("the job's arguments: %q is required", name)
		}
	}
	return nil
}

var withoutDelimiters = strings.NewReplacer("_", "", "-", "")

// isGiven matches names as [unmarshal] does.
func isGiven(members map[string]jsontext.Value, name string) bool {
	for member := range members {
		if strings.EqualFold(withoutDelimiters.Replace(member), withoutDelimiters.Replace(name)) {
			return true
		}
	}
	return false
}

// setDefault shows the flags' parser no tag that would have it read the member's environment or files.
func setDefault(value reflect.Value, f reflect.StructField) error {
	var tag string
	for _, key := range []string{"default", "sep", "mapsep", "format"} {
		if text, has := f.Tag.Lookup(key); has {
			tag += fmt.Sprintf("%s:%q ", key, text)
		}
	}
	alone := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Argument", Type: f.Type, Tag: reflect.StructTag(tag)}}))
	err := kong.ApplyDefaults(alone.Interface())
	value.Set(alone.Elem().Field(0))
	return err
}

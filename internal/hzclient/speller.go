package hzclient

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
)

// A speller finds how stored entries spell an attribute.
type speller struct {
	samples []predicate.Sample
	schemas *hzwire.Schemas
}

// spell returns the one spelling that the samples have. compared says that the attribute is a predicate's.
func (s speller) spell(attribute string, compared bool) (spelled string, err error) {
	for _, sample := range s.samples {
		found, err := s.spellIn(sample, attribute, compared)
		if err != nil {
			return "", err
		}
		if spelled = cmp.Or(spelled, found); found != "" && found != spelled {
			return "", fmt.Errorf("it is stored both as %s and as %s", spelled, found)
		}
	}
	if spelled == "" {
		return "", errors.New("none of the entries that were sampled has it")
	}
	return spelled, nil
}

// spellIn returns "" if the sample lacks the attribute.
func (s speller) spellIn(sample predicate.Sample, attribute string, compared bool) (string, error) {
	steps, at := strings.Split(attribute, "."), "this"
	for i, step := range steps {
		name, _, _ := strings.Cut(step, "[")
		if i == 0 && (name == "this" || name == "__key") {
			at = step
			continue
		}
		record, err := s.read(sample, at)
		if err != nil {
			return "", err
		}
		if record.Kind() == hzwire.Opaque { // a member that has the class reads it, and refuses a name that it lacks
			return attribute, nil
		}
		names, err := s.namesIn(sample, at, record)
		if !slices.Contains(names, name) {
			match := slices.IndexFunc(names, func(stored string) bool { return strings.EqualFold(stored, name) })
			if match < 0 {
				return "", err
			}
			steps[i] = names[match] + step[len(name):]
		}
		at += "." + steps[i]
	}
	if _, err := s.read(sample, attribute); err != nil { // as when the name is ambiguous
		return "", err
	}
	v, err := s.read(sample, at)
	if (v.Kind() == hzwire.Record || v.Kind() == hzwire.Array) && (compared || v.FromJSON()) {
		return "", fmt.Errorf("it is stored as %v, which Hazelcast does not take whole", v)
	}
	return strings.Join(steps, "."), err
}

// read returns an attribute's first value.
func (s speller) read(sample predicate.Sample, attribute string) (hzwire.Value, error) {
	path, err := hzwire.NewPath(attribute, s.schemas)
	if err != nil {
		return hzwire.Value{}, err
	}
	values, err := path.Read(sample.Key, sample.Value, nil)
	if len(values) == 0 {
		return hzwire.Value{}, err
	}
	return values[0], err
}

// namesIn returns the fields of the record that an attribute is.
func (s speller) namesIn(sample predicate.Sample, attribute string, record hzwire.Value) ([]string, error) {
	switch {
	case record.Kind() != hzwire.Record:
		return nil, nil
	case record.FromJSON():
		var members map[string]jsontext.Value
		decoder, err := hzwire.DecoderOf[map[string]jsontext.Value](nil)
		if err == nil {
			err = decoder.DecodeValue(record, &members)
		}
		return slices.Sorted(maps.Keys(members)), err
	}
	// Asked for a field that it lacks, a record lists those that it has.
	path, err := hzwire.NewPath(attribute+".\x00", s.schemas)
	if err != nil {
		return nil, err
	}
	found, err := path.KindInData(sample.Key, sample.Value)
	return found.Others, err
}

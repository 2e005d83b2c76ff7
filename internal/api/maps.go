package api

import (
	"encoding/json"
	"time"
)

// A Map is a map of the grid that has entries.
type Map struct {
	Name    string `json:"name"`
	Entries int    `json:"entries"`
}

// A Key names an entry.
//
// The server gives the JSON the type of the keys that the map has, so 42 and "42" both find the string "42", or
// the int64 42. Type is for a map that is empty or has keys of several types: one of "string", "bool", "int8",
// "int16", "int32", "int64", "float32", "float64", "bytes", "time", "uuid" and "json", or a Compact type's name.
type Key struct {
	JSON json.RawMessage `json:"key"`
	Type string          `json:"keyType,omitempty"`
}

// An Entry is a key with its value. In an answer, the types say how they are stored. In a write, ValueType is as
// a key's Type.
type Entry struct {
	Key       json.RawMessage `json:"key"`
	KeyType   string          `json:"keyType,omitempty"`
	Value     json.RawMessage `json:"value"`
	ValueType string          `json:"valueType,omitempty"`
}

// A Query asks for the entries that satisfy a predicate in Hazelcast's SQL, or for any if Where is empty.
type Query struct {
	Where string `json:"where,omitempty"`
	// Limit is 100 by default, and at most 10,000.
	Limit int `json:"limit,omitempty"`
}

// Entries answers a [Query], in no order. More is set if some were left out, for the limit or for their size.
type Entries struct {
	Entries []Entry `json:"entries"`
	More    bool    `json:"more"`
}

// An Event is a change of an entry.
type Event struct {
	// Kind is "added", "updated", "removed", "evicted" or "expired".
	Kind string          `json:"kind"`
	Key  json.RawMessage `json:"key"`
	Old  json.RawMessage `json:"old,omitempty"`
	New  json.RawMessage `json:"new,omitempty"`
	Time time.Time       `json:"time,omitzero"`
}

// Literal returns what a person has typed as JSON: itself if it is valid JSON, and otherwise a string.
func Literal(text string) json.RawMessage {
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text)
	return quoted
}

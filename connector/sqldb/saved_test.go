package sqldb

import (
	"reflect"
	"testing"

	"github.com/ramjet/ramjet/internal/codec"
)

// Snapshots hold this form, so every later release must read it.
func TestASavedTransactionIsRead(t *testing.T) {
	const (
		schema = "struct{To struct{Table struct{Schema string; Name string}; Columns []string; Key []string}; " +
			"Stage struct{Schema string; Name string}; Batched bool; Writer int64; WriterID string; First int64; End int64}"
		data = "\x01s\x01t" + "\x03\x01a\x01b" + "\x02\x01a" + "\x01s\x01u" + "\x01" + "\x01\x00\x00\x00\x00\x00\x00\x00" + "\x02id" +
			"\x02\x00\x00\x00\x00\x00\x00\x00" + "\x03\x00\x00\x00\x00\x00\x00\x00"
	)
	want := []staged{{
		To:    target{Table: relation{"s", "t"}, Columns: []string{"a", "b"}, Key: []string{"a"}},
		Stage: relation{"s", "u"}, Batched: true, Writer: 1, WriterID: "id", First: 2, End: 3,
	}}
	var got []staged
	decode, err := codec.VectorOf(&got).Decoder(schema)
	if err != nil {
		t.Fatal(err)
	}
	if rest, err := decode([]byte(data), 1); err != nil || len(rest) > 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %d more bytes and error %v; want %+v", got, len(rest), err, want)
	}
}

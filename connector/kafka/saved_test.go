package kafka

import (
	"testing"
	"time"

	"github.com/ramjet/ramjet/internal/codec"
)

// Snapshots hold these forms, so every later release must read them.
func TestSavedFormsAreRead(t *testing.T) {
	checkSaved(t, "struct{At struct{Topic string; Partition int32}; TopicID [16]uint8; Offset int64; End int64; LeaderEpoch int32}",
		"\x01t\x01\x00\x00\x00"+"0123456789abcdef"+"\x02\x00\x00\x00\x00\x00\x00\x00"+"\x03\x00\x00\x00\x00\x00\x00\x00"+"\xff\xff\xff\xff",
		position{At: place{"t", 1}, TopicID: [16]byte([]byte("0123456789abcdef")), Offset: 2, End: 3, LeaderEpoch: -1})

	checkSaved(t, "struct{ID string; ProducerID int64; ProducerEpoch int16; Began time; Timeout int64; Records int64; "+
		"Witness struct{Topic string; Partition int32}; WitnessOffset int64}",
		"\x02id"+"\x01\x00\x00\x00\x00\x00\x00\x00"+"\x02\x00"+"\x03\x00\x00\x00\x00\x00\x00\x00\x04\x00\x00\x00\x00"+
			"\x05\x00\x00\x00\x00\x00\x00\x00"+"\x06\x00\x00\x00\x00\x00\x00\x00"+"\x01t\x07\x00\x00\x00"+"\x08\x00\x00\x00\x00\x00\x00\x00",
		prepared{ID: "id", ProducerID: 1, ProducerEpoch: 2, Began: time.Unix(3, 4).UTC(), Timeout: 5, Records: 6, Witness: place{"t", 7}, WitnessOffset: 8})
}

func checkSaved[T comparable](t *testing.T, schema codec.Schema, data string, want T) {
	t.Helper()
	var got []T
	decode, err := codec.VectorOf(&got).Decoder(schema)
	if err != nil {
		t.Fatal(err)
	}
	if rest, err := decode([]byte(data), 1); err != nil || len(rest) > 0 || got[0] != want {
		t.Errorf("got %+v, %d more bytes and error %v; want %+v", got, len(rest), err, want)
	}
}

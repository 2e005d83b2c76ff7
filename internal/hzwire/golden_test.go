package hzwire

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"testing"
	"uuid"
)

type goldenRec struct {
	ID   int64    `hz:"id"`
	Name string   `hz:"name"`
	Opt  *int32   `hz:"opt"`
	In   goldenIn `hz:"in"`
}

type goldenIn struct {
	X int32 `hz:"x"`
}

func (goldenRec) CompactName() string { return "Rec" }
func (*goldenIn) CompactName() string { return "In" }

// goldenPortable has factory 1, class 2, the int n = 7 and the string s = "ab".
var goldenPortable = unhex("00000000 ffffffff 00000001 00000002 00000000 0000003a 00000002 00000028 00000030 00000000" +
	"0001 6e 05 00000007 0001 73 09 00000002 6162")

func wantHash(t *testing.T, d Data, hash int32, partition int) {
	t.Helper()
	if got := Hash(d); got != hash || PartitionOf(got) != partition {
		t.Errorf("%x has hash %d in partition %d, want %d in %d", d, got, PartitionOf(got), hash, partition)
	}
}

func wantGolden[T any](t *testing.T, v T, hex string, hash int32, partition int) {
	t.Helper()
	want := unhex("00000000" + hex)
	if got := encode(v); !bytes.Equal(got, want) {
		t.Errorf("%v is %x, want %x", v, got, want)
	}
	wantDecoded(t, want, v)
	wantHash(t, want, hash, partition)
}

// The vectors are what a Hazelcast 5.7.0 member wrote.
func TestGoldenVectors(t *testing.T) {
	wantGolden(t, int32(1), "fffffff9 00000001", 768969306, 31)
	wantGolden(t, int32(-1), "fffffff9 ffffffff", -730160613, 164)
	wantGolden(t, int64(1), "fffffff8 0000000000000001", 1824103549, 110)
	wantGolden(t, int64(-1234567890123), "fffffff8 fffffee08e04fb35", -1329357867, 158)
	wantGolden(t, "", "fffffff5 00000000", 923237662, 11)
	wantGolden(t, "hello", "fffffff5 00000005 68656c6c6f", 1985248981, 270)
	wantGolden(t, "h\u00e9\u20ac\U0001f600", "fffffff5 0000000a 68c3a9e282acf09f9880", -1861081167, 49)
	wantGolden(t, 1.5, "fffffff6 3ff8000000000000", -867000382, 109)
	wantGolden(t, true, "fffffffc 01", 535970202, 223)
	wantGolden(t, []byte{1, 2, 255}, "fffffff4 00000003 0102ff", -389467270, 162)
	wantGolden(t, uuid.MustParse("00112233-4455-6677-8899-aabbccddeeff"), "ffffffeb 0011223344556677 8899aabbccddeeff", 1456245464, 135)
	wantGolden(t, json.RawMessage(`{"a":1}`), "ffffff7e 00000007 7b2261223a317d", 1343167611, 13)
	wantGolden(t, goldenRec{ID: 42, Name: "ab", In: goldenIn{7}},
		"ffffffc9 768b56ef2ec0b08a 0000001a 000000000000002a 35672788621d1cc3 00000007 00000002 6162 08 14 ff", -1778698028, 97)

	wantHash(t, goldenPortable, -972207139, 59)
	wantDecoded(t, goldenPortable, struct {
		N int
		S string
	}{7, "ab"})
	wantHash(t, unhex("00000000 fffffffe 01 ffffffec 00000003 00000001 61 fffffff9 00000001"), 1464085358, 270)
}

func TestTheHeadersHashWins(t *testing.T) {
	wantHash(t, unhex("00000110 fffffff9 00000001"), 272, 1)
	wantHash(t, unhex("80000000 fffffff9 00000001"), math.MinInt32, 0)
}

func TestForms(t *testing.T) {
	for want, d := range map[Form]Data{
		{}:                 nil,
		{TypeID: idString}: encode("a"),
		{TypeID: IDCompact, Class: 0x768b56ef2ec0b08a}: encode(goldenRec{}),
		{TypeID: IDPortable, Class: 1<<32 | 2}:         goldenPortable,
	} {
		if got := FormOf(d); got != want {
			t.Errorf("the form of %x is %v, want %v", d, got, want)
		}
	}
}

func TestSchemasSurviveMarshaling(t *testing.T) {
	for _, schema := range must(CodecFor[everything]()).Schemas() {
		b := must(schema.MarshalBinary())
		if got := must(ParseSchema(b)); got.ID() != schema.ID() {
			t.Errorf("schema %s came back with another id", schema.name)
		}
		for n := range b {
			_, err := ParseSchema(b[:n])
			wantError(t, err, "damaged")
		}
	}
	_, err := ParseSchema(unhex("00000001 54 00000001 00000001 61 00000005"))
	wantError(t, err, "field a", "unknown kind 5")
}

func TestSchemasFetchWhatTheyLack(t *testing.T) {
	schema, errDown := must(CodecFor[order]()).Schemas()[0], errors.New("down")
	fetches := 0
	schemas := NewSchemas(func(id int64) (*Schema, error) {
		fetches++
		switch id {
		case 1:
			return nil, nil
		case 2:
			return nil, errDown
		}
		return schema, nil
	})
	for range 2 {
		if must(schemas.Find(schema.ID())) != schema || fetches != 1 {
			t.Errorf("%d fetches, want the schema from one", fetches)
		}
	}
	for id, want := range map[int64]error{1: ErrUnknownSchema, 2: errDown} {
		if _, err := schemas.Find(id); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	_, err := schemas.Find(3)
	wantError(t, err, "the answer was schema")
	if err := must(DecoderOf[order](nil)).Decode(encode(order{}), new(order)); !errors.Is(err, ErrUnknownSchema) {
		t.Errorf("got %v, want %v", err, ErrUnknownSchema)
	}
}

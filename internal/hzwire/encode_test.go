package hzwire

import (
	"bytes"
	"encoding/json/jsontext"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"
	"uuid"

	"pgregory.net/rapid"
)

type Embedded struct {
	A, B, C, D, E, F, G, H, I bool
	Duration                  time.Duration
}

type everything struct {
	Embedded
	I8       int8
	I16      int16
	I32      int32
	U8       uint8
	U16      uint16
	U32      uint32
	U64      uint64
	F32      float32
	F64      float64
	Text     string
	Bytes    []byte
	ID       [16]byte
	Bits     []bool
	Shorts   [3]uint16
	Maybe    *int
	Maybes   []*bool
	Large    []uint
	Texts    []string
	Rows     [][]int32
	Blobs    [][]byte
	Counts   map[string]int
	Groups   map[[2]int8][]string
	Maps     []map[uint8]map[bool]struct{}
	Pair     pair[string, *order]
	Pairs    []pair[int, float64]
	Optional *pair[bool, []int16]
}

func roundTrips[T any](t *testing.T) {
	t.Run(must(CodecFor[T]()).Type().String(), rapid.MakeCheck(func(t *rapid.T) {
		v := rapid.Make[T]().Draw(t, "value")
		wantRoundTrip(t, v)
		wantRoundTrip(t, box[T]{v})
		wantRoundTrip(t, []T{v, v})
		if !bytes.Equal(encode(v), encode(must(decode[T](encode(v))))) {
			t.Fatal("equal values gave different bytes")
		}
	}))
}

func TestRoundTrips(t *testing.T) {
	roundTrips[everything](t)
	roundTrips[bool](t)
	roundTrips[int](t)
	roundTrips[int8](t)
	roundTrips[uint8](t)
	roundTrips[uint32](t)
	roundTrips[uint64](t)
	roundTrips[float32](t)
	roundTrips[string](t)
	roundTrips[*int16](t)
	roundTrips[[16]byte](t)
	roundTrips[[5]byte](t)
	roundTrips[[]bool](t)
	roundTrips[[][]uint16](t)
	roundTrips[[]*string](t)
	roundTrips[map[order][]float64](t)
	roundTrips[struct{}](t)
}

func wantRoundTripsAnywhere[T any](t *testing.T, values ...T) {
	t.Helper()
	for _, v := range values {
		wantRoundTrip(t, v)
		wantRoundTrip(t, box[T]{v})
		wantRoundTrip(t, box[*T]{&v})
	}
	wantRoundTrip(t, values)
	wantRoundTrip(t, box[[]T]{values})
}

func TestSpecialTypesRoundTrip(t *testing.T) {
	type moment time.Time
	type stamped struct { // its promoted MarshalText would drop Note
		time.Time
		Note string
	}
	type nest []nest
	type dictionary map[string]dictionary
	now := time.Date(2024, 2, 29, 1, 2, 3, 4, time.UTC)
	wantRoundTripsAnywhere(t, time.Time{}, now, now.AddDate(-900_000_000, 0, 0), now.In(time.FixedZone("", 12345)))
	wantRoundTripsAnywhere(t, moment(now))
	wantRoundTripsAnywhere(t, stamped{now, "kept"})
	wantRoundTripsAnywhere(t, netip.Addr{}, netip.MustParseAddr("2001:db8::1"))
	wantRoundTripsAnywhere(t, *must(url.Parse("scheme://host/path?q")))
	wantRoundTripsAnywhere(t, uuid.MustParse("00112233-4455-6677-8899-aabbccddeeff"))
	wantRoundTripsAnywhere(t, jsontext.Value(`{"a": [1]}`), jsontext.Value(`"\n"`), jsontext.Value(`null`))
	wantRoundTripsAnywhere(t, *big.NewInt(-128), *big.NewInt(128), *new(big.Int).Lsh(big.NewInt(-3), 9000))
	wantRoundTripsAnywhere(t, nest{nil, {}, {{}}})
	wantRoundTripsAnywhere(t, dictionary{"a": {"b": nil}, "c": {}})
	wantRoundTripsAnywhere(t, tree{Left: &tree{Label: "l"}, Children: []tree{{}, {Right: &tree{}}}})
	wantRoundTripsAnywhere(t, "not UTF-8: \xff")
	wantRoundTripsAnywhere(t, make([]order, 10_000))
}

func TestAnOffsetThatJavaRefusesKeepsItsInstant(t *testing.T) {
	want := time.Date(2024, 1, 1, 0, 0, 0, 0, time.FixedZone("", 20*60*60))
	wantDecoded(t, encode(want), want.UTC())
}

func TestEveryOffsetWidth(t *testing.T) {
	for _, edge := range []int{math.MaxUint8, math.MaxUint16} {
		for n := edge - 20; n < edge+2; n++ {
			text := strings.Repeat("x", n)
			wantRoundTrip(t, pair[string, *int8]{text, new(int8)})
			wantRoundTrip(t, box[[]*string]{[]*string{&text, nil, new("")}})
		}
	}
}

func TestCompactNames(t *testing.T) {
	type linked struct{ *GoldenRec }
	for want, schemas := range map[string][]*Schema{
		"order":                     must(CodecFor[*order]()).Schemas(),
		"pair[int,[]box[Duration]]": must(CodecFor[pair[int, []box[time.Duration]]]()).Schemas(),
		"box[linked]":               must(CodecFor[box[linked]]()).Schemas(),
		"linked":                    must(CodecFor[linked]()).Schemas(),
	} {
		if got := schemas[0].name; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// GoldenRec lets a test embed goldenRec as an exported field.
type GoldenRec = goldenRec

func wantRefused[T any](t *testing.T, v T, parts ...string) {
	t.Helper()
	_, err := tryEncode(v)
	wantError(t, err, parts...)
}

func TestWhatCannotBeCarriedIsRefused(t *testing.T) {
	type secretive struct{ secret int }
	type shadowing struct {
		Embedded
		A int
	}
	type mistagged struct {
		A int `hz:",omitempty"`
	}
	wantRefused(t, box[[]secretive]{[]secretive{{secret: 1}}}, "field V.secret", "unexported")
	wantRefused(t, box[func()]{}, "field V", "func")
	wantRefused(t, box[chan int]{}, "field V", "chan")
	wantRefused(t, box[map[string]any]{}, "field V", "interface")
	wantRefused(t, box[**int]{}, "field V", "two kinds of nil")
	wantRefused(t, shadowing{}, "two fields named A")
	wantRefused(t, mistagged{}, "field A", "omitempty")
	wantRefused(t, jsontext.Value("{"), "not valid JSON")
	wantRefused(t, box[time.Time]{time.Date(2e9, 1, 1, 0, 0, 0, 0, time.UTC)}, "field V", "year")
	wantRefused(t, map[float64]int{math.NaN(): 1, math.NaN(): 2}, "the same key")

	cycle := &tree{}
	cycle.Left, cycle.Right = cycle, cycle
	wantRefused(t, cycle, "field Left.Left", "cyclic")
	type loop map[int]loop
	m := loop{}
	m[0] = m
	wantRefused(t, m, "cyclic")
	wantRefused(t, box[loop]{m}, "cyclic")
}

func TestTheDeepestValueThatIsWrittenCanBeRead(t *testing.T) {
	deepest := &tree{}
	for range maxDepth - 1 {
		deepest = &tree{Left: deepest}
	}
	wantRoundTrip(t, deepest)
	wantRefused(t, tree{Left: deepest}, "more than 100 deep")
}

func TestEqualKeysHaveEqualBytes(t *testing.T) {
	type key struct {
		F64  float64
		F32  [1]float32
		Time time.Time
		Addr netip.Addr
	}
	now, minusZero, otherNaN := time.Now(), math.Copysign(0, -1), math.Float64frombits(0xfff8000000000123)
	for _, keys := range [][2]key{
		{{}, {F64: minusZero, F32: [1]float32{float32(minusZero)}}},
		{{F64: math.NaN(), F32: [1]float32{float32(math.NaN())}}, {F64: otherNaN, F32: [1]float32{float32(otherNaN)}}},
		{{Time: now}, {Time: now.In(time.FixedZone("", 3600))}},
	} {
		if !bytes.Equal(encodeKey(keys[0]), encodeKey(keys[1])) {
			t.Errorf("%v and %v differ", keys[0], keys[1])
		}
	}
	if bytes.Equal(encode(0.0), encode(minusZero)) || bytes.Equal(encodeKey(key{}), encodeKey(key{F64: 5e-324})) {
		t.Error("different values have the same bytes")
	}

	type skipping struct {
		Hidden int `hz:"-"`
	}
	wantDecoded(t, encode(skipping{1}), skipping{})
	_, err := KeyCodecFor[skipping]()
	wantError(t, err, "field Hidden", "cannot skip")
	_, err = KeyCodecFor[box[[1]*int]]()
	wantError(t, err, "field V", "address")
}

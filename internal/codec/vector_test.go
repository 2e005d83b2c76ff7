package codec_test

import (
	"encoding/hex"
	"errors"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/testmain"
)

func TestMain(m *testing.M) { testmain.Run(m) }

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want %q in it", err, want)
	}
}

func wantEqual[T any](t rapid.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func encode[T any](t rapid.TB, values ...T) (codec.Schema, []byte) {
	t.Helper()
	vector := codec.VectorOf(&values)
	schema, err := vector.Schema()
	must(t, err)
	data, err := vector.Encode(nil, flow.Selection{Hi: len(values)})
	must(t, err)
	return schema, data
}

func decode[T any](schema codec.Schema, data []byte, n int) (values []T, err error) {
	decode, err := codec.VectorOf(&values).Decoder(schema)
	if err != nil {
		return nil, err
	}
	rest, err := decode(data, n)
	if len(rest) > 0 {
		return nil, errors.New("bytes are left over")
	}
	return values, err
}

// reload saves values and loads them as another type. It overwrites the bytes, which exposes any alias of them.
func reload[To, From any](t rapid.TB, values ...From) []To {
	t.Helper()
	schema, data := encode(t, values...)
	loaded, err := decode[To](schema, data, len(values))
	must(t, err)
	clear(data)
	return loaded
}

func checkRoundTrip[T any](t rapid.TB, values ...T) {
	t.Helper()
	wantEqual(t, reload[T](t, values...), values)
}

type (
	point struct{ X, Y int32 }
	mixed struct {
		Flag    bool
		Small   int8
		Count   int
		Ratio   float32
		Size    uint
		Name    string
		Bytes   []byte
		Corners [2]point
		None    [0]string
		Marks   []struct{}
		Nested  map[point][]*string
		Twice   **uint16
	}
	list struct {
		Value int16
		Next  *list
	}
	tree struct {
		Label    string
		Children []branch
	}
	branch struct{ Tree tree }
	nest   map[string]nest
	moment time.Time
)

// kept is a marshaler that holds on to its input and trusts it.
type kept struct{ data []byte }

var errEmpty = errors.New("nothing is kept")

func (k kept) MarshalBinary() ([]byte, error) {
	if k.data == nil {
		return nil, errEmpty
	}
	return append([]byte{'k'}, k.data...), nil
}

func (k *kept) UnmarshalBinary(data []byte) error { k.data = data[1:]; return nil }

func checkSelections[T any](t *testing.T) {
	t.Run(reflect.TypeFor[T]().String(), rapid.MakeCheck(func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Make[T](), 1, 5).Draw(t, "values")
		sel := flow.Selection{Hi: len(values)}
		if rapid.Bool().Draw(t, "indexed") {
			sel = flow.At(rapid.SliceOfN(rapid.Int32Range(0, int32(len(values)-1)), 1, 8).Draw(t, "indexes"))
		}
		sel.Lo = rapid.IntRange(0, sel.Hi).Draw(t, "lo")
		want := flow.Append(slices.Clone(values), values, sel)

		vector := codec.VectorOf(&values)
		copied := vector.Copy(sel)
		data, err := vector.Encode([]byte("head"), sel)
		must(t, err)
		data, err = copied.Encode(data, flow.Selection{Hi: copied.Len()})
		must(t, err)

		schema, err := vector.Schema()
		must(t, err)
		decode, err := vector.Decoder(schema)
		must(t, err)
		rest, err := decode(data[len("head"):], sel.Len())
		must(t, err)
		wantEqual(t, values, want)
		rest, err = decode(rest, sel.Len())
		must(t, err)
		wantEqual(t, values, flow.Append(want, want, sel))
		wantEqual(t, len(rest), 0)
	}))
}

func TestSelectedValuesAreAppended(t *testing.T) {
	checkSelections[int64](t)
	checkSelections[uint8](t)
	checkSelections[bool](t)
	checkSelections[string](t)
	checkSelections[point](t)
	checkSelections[struct{}](t)
	checkSelections[mixed](t)
}

func TestNilAndEmptyStayDistinct(t *testing.T) {
	checkRoundTrip(t, nil, []int{}, []int{0})
	checkRoundTrip(t, nil, []string{}, []string{""})
	checkRoundTrip(t, nil, map[string][]int{}, map[string][]int{"nil": nil, "empty": {}})
	checkRoundTrip(t, nil, new((*int)(nil)), new(new(0)))
}

func TestFloatsKeepTheirBits(t *testing.T) {
	type padded struct {
		Flag  bool
		Float float32
	}
	for _, bits := range []uint32{0x7f800001, 0xffc12345, 0x80000000, 1} {
		wantEqual(t, math.Float32bits(reload[padded](t, padded{Float: math.Float32frombits(bits)})[0].Float), bits)
	}
	for _, bits := range []uint64{0x7ff0000000000001, 1 << 63} {
		wantEqual(t, math.Float64bits(reload[float64](t, math.Float64frombits(bits))[0]), bits)
	}
}

func TestTimesKeepTheirInstantAndZone(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	winter := time.Date(2024, 1, 15, 12, 0, 0, 999_999_999, time.UTC)
	for _, want := range []time.Time{{}, winter, winter.Local(), winter.AddDate(-5000, 0, 0), winter.AddDate(1e6, 0, 0)} {
		if got := reload[time.Time](t, want)[0]; got != want {
			t.Errorf("%#v comes back as %#v", want, got)
		}
		if got := reload[moment](t, moment(want))[0]; got != moment(want) {
			t.Errorf("%#v of a defined type comes back as %#v", want, time.Time(got))
		}
	}
	for _, zone := range []*time.Location{berlin, time.FixedZone("CET", 3600), time.FixedZone("", -90), time.FixedZone("Local", 7)} {
		want := winter.In(zone)
		got := reload[time.Time](t, want)[0]
		wantEqual(t, got.Location().String(), zone.String())
		wantEqual(t, got.AddDate(0, 6, 0).String(), want.AddDate(0, 6, 0).String())
	}

	schema, data := encode(t, winter.In(berlin))
	got, err := decode[time.Time](schema, []byte(strings.Replace(string(data), "Berlin", "Nirgen", 1)), 1)
	must(t, err)
	wantEqual(t, got[0].Format(time.RFC3339Nano), winter.In(berlin).Format(time.RFC3339Nano))
}

func TestMarshalersEncodeThemselves(t *testing.T) {
	type account struct {
		Balance big.Int
		Limit   *big.Int
		Hosts   map[netip.Addr]kept
	}
	checkRoundTrip(t, account{
		Balance: *new(big.Int).Lsh(big.NewInt(-3), 200),
		Hosts:   map[netip.Addr]kept{netip.MustParseAddr("192.0.2.1"): {[]byte("x")}},
	})
	if _, err := codec.VectorOf(&[]kept{{}}).Encode(nil, flow.Selection{Hi: 1}); !errors.Is(err, errEmpty) {
		t.Errorf("the error is %v, want %v", err, errEmpty)
	}
	_, err := decode[kept]("binary(codec_test.kept)", []byte{0}, 1)
	wantError(t, err, "decode codec_test.kept: panic")
}

func TestEmbeddingAMarshalerLosesNoField(t *testing.T) {
	type stamped struct {
		time.Time
		point
		Note string
	}
	type counted struct {
		*big.Int
		Note string
	}
	checkRoundTrip(t, stamped{time.Unix(7, 0).UTC(), point{1, 2}, "note"})
	checkRoundTrip(t, struct{ Inner []counted }{[]counted{{big.NewInt(5), "note"}, {nil, "none"}}})
}

func listOf(n int) (head *list) {
	for i := range n {
		head = &list{int16(i), head}
	}
	return head
}

func TestRecursiveTypes(t *testing.T) {
	shared := listOf(3)
	checkRoundTrip(t, listOf(10_000), nil, shared, shared)
	checkRoundTrip(t, tree{"root", []branch{{tree{"leaf", nil}}, {tree{"bare", []branch{}}}}})
	checkRoundTrip(t, nest{"a": {"b": nil, "c": {}}})
}

func encodingError[T any](value T) error {
	_, err := codec.VectorOf(&[]T{value}).Encode(nil, flow.Selection{Hi: 1})
	return err
}

func TestNestingIsLimited(t *testing.T) {
	ring := listOf(5)
	ring.Next.Next.Next.Next.Next = ring.Next
	children := make([]branch, 2)
	children[0].Tree.Children, children[1].Tree.Children = children, children
	loop := nest{}
	loop["self"] = loop
	for _, err := range []error{encodingError(ring), encodingError(children), encodingError(loop), encodingError(listOf(codec.MaxDepth + 1))} {
		wantError(t, err, "contains itself, or is nested more than 100000 deep")
	}

	schema, data := encode(t, listOf(codec.MaxDepth))
	_, err := decode[*list](schema, data, 1)
	must(t, err)
	_, err = decode[*list](schema, append([]byte{1, 0, 0}, data...), 1)
	wantError(t, err, "nested more than")
}

func isFlat[T any]() bool { return codec.VectorOf(new([]T)).Flat() }

func TestFlatValuesShareNothingThatCanChange(t *testing.T) {
	wantEqual(t, []bool{isFlat[int](), isFlat[string](), isFlat[[2]point](), isFlat[struct{ At time.Time }](), isFlat[struct{}]()},
		slices.Repeat([]bool{true}, 5))
	wantEqual(t, []bool{isFlat[[]int](), isFlat[[1]*int](), isFlat[nest](), isFlat[struct{ N big.Int }](), isFlat[func()]()},
		slices.Repeat([]bool{false}, 5))
}

// checkFormat pins a stored format: a change that breaks it makes existing snapshots unreadable.
func checkFormat[T any](t *testing.T, value T, wantSchema codec.Schema, wantHex string) {
	t.Helper()
	schema, data := encode(t, value)
	wantEqual(t, schema, wantSchema)
	wantEqual(t, hex.EncodeToString(data), strings.ReplaceAll(wantHex, " ", ""))
	checkRoundTrip(t, value)
}

func TestStoredFormat(t *testing.T) {
	type seen struct {
		Count int
		_     int
		Seen  []time.Time
	}
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	at := time.Unix(258, 3)

	checkFormat(t, true, "bool", "01")
	checkFormat(t, int16(-2), "int16", "feff")
	checkFormat(t, -2, "int64", "feffffffffffffff")
	checkFormat(t, uintptr(258), "uint64", "0201000000000000")
	checkFormat(t, 1.5, "float64", "000000000000f83f")
	checkFormat(t, complex64(1-2i), "complex64", "0000803f 000000c0")
	checkFormat(t, "é", "string", "02 c3a9")
	checkFormat(t, struct{}{}, "struct{}", "00")
	checkFormat(t, [2]*point{nil, {1, 2}}, "[2]*struct{X int32; Y int32}", "00 01 01000000 02000000")
	checkFormat(t, [][]byte{nil, {}, {7}}, "[][]uint8", "04 00 01 0207")
	checkFormat(t, map[string]bool{"a": true}, "map[string]bool", "02 0161 01")
	checkFormat(t, seen{Count: 1, Seen: []time.Time{at.UTC(), at}}, "struct{Count int64; Seen []time}",
		"0100000000000000 03 0201000000000000 03000000 00 0201000000000000 03000000 01")
	checkFormat(t, at.In(time.FixedZone("X", -1)), "time", "0201000000000000 03000000 02 0158 ffffffffffffffff")
	checkFormat(t, kept{[]byte{9}}, "binary(codec_test.kept)", "02 6b09")
	checkFormat(t, big.NewInt(5), "*gob(big.Int)", "01 02 0205")
	checkFormat(t, *listOf(2), "#1=struct{Value int16; Next *#1}", "0100 01 0000 00")

	_, data := encode(t, at.In(berlin))
	wantEqual(t, string(data[12:]), "\x03\x0dEurope/Berlin\x10\x0e\x00\x00\x00\x00\x00\x00")
}

package codec_test

import (
	"encoding/binary"
	"math"
	"math/big"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/ramjet/ramjet/internal/codec"
)

type everything struct {
	Mixed mixed
	At    time.Time
	Big   *big.Int
	List  *list
	Tree  tree
	Nest  nest
}

var sample = everything{
	Mixed: mixed{Flag: true, Name: "name", Marks: make([]struct{}, 2), Nested: map[point][]*string{{1, 2}: {new("x"), nil}}},
	At:    time.Unix(1, 2).In(time.FixedZone("X", 60)),
	Big:   big.NewInt(77),
	List:  listOf(3),
	Tree:  tree{"root", []branch{{}, {}}},
	Nest:  nest{"a": {}},
}

func TestTruncatedInputFailsAndLeavesNoTrace(t *testing.T) {
	schema, data := encode(t, sample, sample)
	values := make([]everything, 1, 3)
	decode, err := codec.VectorOf(&values).Decoder(schema)
	must(t, err)
	for n := range len(data) {
		_, err := decode(data[:n], 2)
		wantError(t, err, "malformed or truncated")
		wantEqual(t, len(values), 1)
		wantEqual(t, values[:3], make([]everything, 3))
	}
}

func TestImpossibleValuesAreMalformed(t *testing.T) {
	_, badBool := decode[bool]("bool", []byte{2}, 1)
	_, badNanoseconds := decode[time.Time]("time", slices.Repeat([]byte{0xff}, 13), 1)
	_, negativeRows := decode[int8]("int8", []byte{0}, -1)
	_, endlessRows := decode[struct{}]("struct{}", []byte{0}, math.MaxInt)
	_, endlessSlice := decode[[]int64]("[]int64", binary.AppendUvarint(nil, 1<<61+1), 1)
	_, endlessMap := decode[map[int8]int8]("map[int8]int8", binary.AppendUvarint(nil, 1<<40), 1)
	for _, err := range []error{badBool, badNanoseconds, negativeRows, endlessRows, endlessSlice, endlessMap} {
		wantError(t, err, "malformed")
	}
}

func TestNestedCountsCannotMultiplyMemory(t *testing.T) {
	schema, _ := encode[tree](t)
	// Every level claims 2,000 children, for which the input alone would be long enough.
	data := slices.Repeat(binary.AppendUvarint([]byte{0}, 2001), 3000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := decode[tree](schema, data, 1)
	runtime.ReadMemStats(&after)
	wantError(t, err, "malformed")
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 100*uint64(len(data)) {
		t.Errorf("%d bytes of input allocated %d", len(data), allocated)
	}
}

// FuzzDecode checks that nothing panics, and that whatever is accepted can be saved again.
func FuzzDecode(f *testing.F) {
	schema, data := encode(f, sample)
	f.Add(string(schema), data)
	f.Add("struct{List *#1=struct{Next *#1}; At time}", slices.Concat([]byte{1, 1, 0}, make([]byte, 13)))
	for i := 0; i < len(data); i += 3 {
		f.Add(string(schema), slices.Concat(data[:i], []byte{0xff}, data[i+1:]))
	}
	f.Fuzz(func(t *testing.T, schema string, data []byte) {
		if values, err := decode[everything](codec.Schema(schema), data, 1); err == nil {
			got, want := reload[everything](t, values...)[0], values[0]
			wantEqual(t, []any{got.Mixed.Nested, got.List, got.Tree, got.Nest}, []any{want.Mixed.Nested, want.List, want.Tree, want.Nest})
		}
	})
}

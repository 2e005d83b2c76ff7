package hzwire

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"net/netip"
	"runtime"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// exercise reads d in every way. Any error will do, but what is decoded must be fit to encode.
func exercise(t failer, d Data) {
	rewrite[everything](t, d)
	rewrite[tree](t, d)
	rewrite[pair[time.Time, []*big.Int]](t, d)
	rewrite[map[string][]netip.Addr](t, d)
	rewrite[[]struct {
		N *float32
		S *[]tree
	}](t, d)
	rewrite[struct{ N, S *string }](t, d)
	exerciseJSON(t, d)
	_, _, _ = ReadObject(d, typeIDAt, registry)
	for _, attribute := range []string{"this[any].n", "n", "s[any].label", "f64", "second[any]", "rows[any].items[1]", "children[any].left.label"} {
		path := must(NewPath(attribute, registry))
		_, _ = path.KindInData(nil, d)
		values, _ := path.Read(nil, d, nil)
		values, _ = path.Read(nil, d, values)
		for _, v := range values {
			if v.Kind().IsTime() {
				v.Time()
			}
			_, _ = v.Items(registry, nil)
			show(v)
		}
	}
}

func rewrite[T any](t failer, d Data) {
	if v, err := decode[T](d); err == nil {
		if _, err := tryEncode(v); err != nil {
			t.Fatalf("%x gave a value that cannot be written: %v", d, err)
		}
	}
}

func compactSeeds() []Data {
	return []Data{
		encode(everything{Rows: [][]int32{{1, 2}}, Bits: []bool{true}, Maybes: []*bool{nil}, Counts: map[string]int{"a": 1}}),
		encode(tree{Children: []tree{{Left: &tree{Label: "a"}}}}),
		encode(pair[time.Time, []uint64]{Second: []uint64{1 << 63}}),
		encode(map[string][]string{"a": {"::1"}}),
		encode([]goldenRec{{}}),
	}
}

func otherSeeds() []Data {
	return []Data{
		goldenPortable,
		// A Portable whose field s is an array of one Portable with no fields.
		unhex("00000000 ffffffff 00000001 00000002 00000000 00000048 00000001 00000024 00000000" +
			"0001 73 0a 00000001 00000001 00000003 00000038 00000000 00000048 00000000 00000000"),
		document(`{"n": "a\n", "s": [{"label": 1.5}]}`),
	}
}

func fuzz(f *testing.F, seeds []Data) {
	for _, d := range seeds {
		f.Add(d)
	}
	f.Fuzz(func(t *testing.T, d []byte) { exercise(t, d) })
}

func FuzzCompact(f *testing.F)  { fuzz(f, compactSeeds()) }
func FuzzPortable(f *testing.F) { fuzz(f, otherSeeds()) }

func TestDamagedBytesNeverPanic(t *testing.T) {
	for _, seed := range append(compactSeeds(), otherSeeds()...) {
		for n := range seed {
			exercise(t, seed[:n:n])
		}
		rapid.Check(t, func(t *rapid.T) {
			d := bytes.Clone(seed)
			for range rapid.IntRange(1, 3).Draw(t, "changes") {
				d[rapid.IntRange(0, len(d)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
			}
			exercise(t, d)
		})
	}
}

func TestTruncationIsAnError(t *testing.T) {
	d := compactSeeds()[0]
	for n := 1; n < len(d); n++ {
		wantUnreadable[everything](t, d[:n], "damaged")
	}
}

func TestSharedOffsetsCannotMultiplyTheWork(t *testing.T) {
	// Each record's Left and Right point at one child, which makes 2^60 leaves.
	d := encode(tree{})
	record := d[headerSize:]
	for range 60 {
		outer := append(appendInt32(bytes.Clone(record[:8]), 0), record...)
		record = appendOffsets(outer, 8, 12, []int32{nullLength, nullLength, 0, 0})
	}
	wantUnreadable[tree](t, append(d[:headerSize:headerSize], record...), "damaged")
}

func TestAStoredCountAllocatesLittle(t *testing.T) {
	huge, bits := encode([]int64{1}), encode(box[[]bool]{make([]bool, 1<<20)})
	binary.BigEndian.PutUint32(huge[headerSize:], 1<<31-1)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	wantUnreadable[[]int64](t, huge, "damaged")
	wantUnreadable[box[[]everything]](t, bits, "stored bool")
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	type nest []nest
	d := append(make([]byte, typeIDAt), bytes.Repeat(unhex("ffffffe3 00000001"), 100_000)...)
	wantUnreadable[nest](t, d, "more than 100 deep")
}

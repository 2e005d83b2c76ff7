package hzwire

import (
	"encoding/json/jsontext"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"sync"
	"testing"
	"time"
	"unsafe"
)

func TestLosslessConversions(t *testing.T) {
	wantDecoded(t, encode(int32(-7)), -7)
	wantDecoded(t, encode(3.0), uint8(3))
	wantDecoded(t, encode(int64(1<<53)), float64(1<<53))
	wantDecoded(t, encode(0.5), float32(0.5))
	wantDecoded(t, encode(float64(1<<63)), uint64(1<<63))
	wantDecoded(t, encode(box[uint64]{9}), box[int8]{9})
	wantDecoded(t, encode(9), big.NewInt(9))
	wantDecoded(t, encode([]int{255}), []byte{255})
	wantDecoded(t, encode(box[[]*int32]{[]*int32{new(int32(1))}}), box[[1]float64]{[1]float64{1}})
	wantDecoded(t, unhex("00000000 ffffffe5 00000002 012c 00000002"), 3) // the decimal 3.00
}

func TestLossIsAnError(t *testing.T) {
	wantUnreadable[int](t, encode(3.5), "float64 3.5", "Go's int")
	wantUnreadable[int64](t, encode(float64(1<<63)), "does not fit")
	wantUnreadable[int](t, encode(math.NaN()), "NaN")
	wantUnreadable[int8](t, encode(128), "int64 128", "Go's int8")
	wantUnreadable[uint64](t, encode(-1), "int64 -1")
	wantUnreadable[uint64](t, encode(big.NewInt(-1)), "big integer")
	wantUnreadable[uint64](t, encode(new(big.Int).Lsh(big.NewInt(1), 64)), "big integer")
	wantUnreadable[int64](t, encode(uint64(1<<63)), "big integer")
	wantUnreadable[float64](t, encode(int64(1<<53+1)), "does not fit")
	wantUnreadable[float64](t, encode(int64(math.MaxInt64)), "does not fit")
	wantUnreadable[float32](t, encode(0.1), "does not fit")
	wantUnreadable[[2]int](t, encode([]int{1}), "1 items")
	wantUnreadable[*big.Int](t, unhex("00000000 ffffffe5 00000001 01 80000000"), "decimal") // 1e2147483648
	wantUnreadable[map[int]int](t, encode(map[float64]int{0: 1, 0.5: 2}), "item [1]")
}

func TestTheWrongTypeIsNamed(t *testing.T) {
	wantUnreadable[box[int]](t, encode(box[string]{"1"}), "field V", "stored string", "Go's int")
	wantUnreadable[box[[]box[string]]](t, encode(box[[]box[int]]{[]box[int]{{1}}}), "field V[0].V", "stored int64", "Go's string")
	wantUnreadable[box[int]](t, encode(order{}), "field V", "stored order", "Customer, ID, Price", "pointer", `hz:",optional"`)
	wantUnreadable[box[int]](t, goldenPortable, "field V", "n, s")
	wantUnreadable[box[int]](t, encode(box[*int]{}), "field V", "null int64", "pointer")
	wantUnreadable[box[string]](t, encode(box[*int]{}), "null int64", "Go's string")
	wantUnreadable[box[order]](t, encode(box[*order]{}), "null record")
	wantUnreadable[order](t, encode("a"), "stored string", "hzwire.order")
	wantUnreadable[order](t, nil, "stored null")
	wantUnreadable[string](t, encode(order{}), "stored record order", "Go's string")
	wantUnreadable[[]int](t, encode(box[[]int]{}), "stored record box")
	wantUnreadable[netip.Addr](t, encode("nowhere"), "netip.Addr", "nowhere")
	wantUnreadable[jsontext.Value](t, encode("plain"), "stored string")
	wantUnreadable[order](t, unhex("00000000 ffffff9c aced"), "Java-serialized", "Compact or JSON")
	wantUnreadable[[]int](t, unhex("00000000 ffffffe3 00000001 00000063 00"), "item [0]", "serializer type 99")
}

func TestFieldsThatMayBeMissingOrNull(t *testing.T) {
	type lenient struct {
		ID    int64
		Note  *string
		Count int            `hz:",optional"`
		Tags  map[string]int `hz:"labels,optional"`
	}
	wantDecoded(t, encode(order{ID: 1}), lenient{ID: 1})
	wantDecoded(t, encode(pair[*string, *[]int]{}), pair[string, []int]{})
}

func TestAnExactNameWins(t *testing.T) {
	type cases struct {
		Lower int `hz:"id"`
		Mixed int `hz:"Id"`
	}
	d := encode(cases{1, 2})
	wantDecoded(t, d, cases{1, 2})
	wantUnreadable[struct{ ID int }](t, d, "ambiguous", "Id", "id")
	wantDecoded(t, encode(goldenRec{ID: 5}), struct{ ID int }{5})
	wantUnreadable[cases](t, encode(goldenRec{}), "no field Id")
}

func TestJSONIntoGo(t *testing.T) {
	wantDecoded(t, document(` {"id": 1, "CUSTOMER": "a", "other": []} `), order{ID: 1, Customer: "a"})
	wantDecoded(t, document(`{"other": 1, "price": 0}`), order{})
	wantDecoded(t, document(`{"v": 5}`), &box[time.Duration]{5})
	wantDecoded(t, document(`{"a": [1]}`), map[string][]int{"a": {1}})
	wantDecoded(t, document(`3.0`), 3)
	wantDecoded(t, document(`18446744073709551615`), uint64(math.MaxUint64))
	wantDecoded(t, document(`"a\tb"`), "a\tb")
	wantUnreadable[order](t, document(`{"sku": 1}`), "fills no field", "hzwire.order", "sku")
	wantUnreadable[order](t, document(`{}`), "fills no field")
	wantUnreadable[order](t, document(`{"id": "x"}`), "/id", "string", "int64")
	wantUnreadable[int](t, document(`null`), "JSON null")
	wantUnreadable[int](t, document(`1.5`), "1.5")
}

func TestDecodingSharesNothing(t *testing.T) {
	type record struct {
		Text    string
		Bytes   []byte
		Numbers []int
		Raw     jsontext.Value
		Stale   *int
	}
	want := record{"text", []byte{1}, []int{2}, jsontext.Value("3"), nil}
	d, old := encode(want), []int{7}
	got := record{Numbers: old, Stale: new(int)}
	if err := must(DecoderOf[record](registry)).Decode(d, &got); err != nil {
		t.Fatal(err)
	}
	clear(d)
	if !reflect.DeepEqual(got, want) || old[0] != 7 {
		t.Errorf("got %v and left %v, want %v and [7]", got, old, want)
	}
}

func TestTypeDecoderOverwritesAField(t *testing.T) {
	got := pair[string, []int]{"old", []int{1, 2}}
	text, list := must(NewTypeDecoder(reflect.TypeFor[string](), nil)), must(NewTypeDecoder(reflect.TypeFor[[]int](), nil))
	if err := text.DecodeValue(Value{}, unsafe.Pointer(&got.First)); err != nil {
		t.Fatal(err)
	}
	if err := list.DecodeValue(must(ValueOf(encode([]int8{3}))), unsafe.Pointer(&got.Second)); err != nil {
		t.Fatal(err)
	}
	if want := (pair[string, []int]{"", []int{3}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOneDecoderServesManyGoroutinesAndSchemas(t *testing.T) {
	decoder := must(DecoderOf[struct{ ID int }](registry))
	var all sync.WaitGroup
	for want, d := range []Data{encode(order{ID: 0, Price: 9}), encode(goldenRec{ID: 1}), encode(struct{ A, ID int8 }{9, 2})} {
		all.Go(func() {
			for range 1000 {
				var got struct{ ID int }
				if err := decoder.Decode(d, &got); err != nil || got.ID != want {
					t.Errorf("got %v, %v, want %d", got, err, want)
					return
				}
			}
		})
	}
	all.Wait()
}

func TestHotPathsAllocateOnlyTheResult(t *testing.T) {
	type record struct {
		Order  order
		Small  int32
		Large  uint64
		Time   time.Time
		Counts []int
	}
	v := record{order{1, 2, "customer"}, 3, math.MaxUint64, time.Now().UTC(), []int{4}}
	d, codec := encode(v), must(CodecFor[record]())
	decoder, path, values := codec.Decoder(registry), must(NewPath("order.customer", registry)), make([]Value, 1)
	for name, c := range map[string]struct {
		run  func()
		want float64
	}{
		"encode": {func() { d, _ = codec.Append(d[:0], &v) }, 0},
		"decode": {func() { _ = decoder.Decode(d, &v) }, 2},
		"path":   {func() { values, _ = path.Read(nil, d, values[:0]) }, 0},
	} {
		if got := testing.AllocsPerRun(10, c.run); got != c.want {
			t.Errorf("%s allocates %v times, want %v", name, got, c.want)
		}
	}
}

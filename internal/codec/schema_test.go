package codec_test

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/ramjet/ramjet/internal/codec"
)

func checkRefused[T any](t *testing.T, want string) {
	t.Helper()
	vector := codec.VectorOf(new([]T))
	_, err := vector.Schema()
	wantError(t, err, want)
	_, err = vector.Decoder("int64")
	wantError(t, err, want)
	wantError(t, encodingError(*new(T)), want)
}

func TestWhatCannotBeCarriedIsRefused(t *testing.T) {
	type line struct{ price int }
	type stamped struct {
		time.Time
		line *int
	}
	_, _ = line{}.price, stamped{}.line
	checkRefused[struct{ Lines []*line }](t, "field Lines[].price is unexported; export it")
	checkRefused[stamped](t, "a name for its embedded marshaler")
	checkRefused[struct{ On struct{ Done func() } }](t, "field On.Done is of type func()")
	checkRefused[[]chan int](t, "element [] is of type chan int")
	checkRefused[any](t, "it is an interface")
	checkRefused[struct{ Errors map[string]error }](t, "field Errors[] is an interface, error; use a concrete type")
	checkRefused[struct{ At unsafe.Pointer }](t, "field At is of type unsafe.Pointer")
	checkRefused[map[*int]int](t, "equality can depend on an address")
	checkRefused[struct{ By map[struct{ N *big.Int }]int }](t, "field By is a map whose key could not be found again: field N")
}

func TestFieldsAreMatchedByName(t *testing.T) {
	type swapped struct{ Y, X int32 }
	type extended struct{ X, Y, Z int32 }
	wantEqual(t, reload[swapped](t, point{1, 2}, point{3, 4}), []swapped{{2, 1}, {4, 3}})
	wantEqual(t, reload[extended](t, point{1, 2}, point{3, 4}), []extended{{1, 2, 0}, {3, 4, 0}})
	wantEqual(t, reload[point](t, struct{}{}, struct{}{}), []point{{}, {}})

	type before struct {
		Count int
		At    map[point][]*[1]point
	}
	type after struct {
		New   []string
		At    map[swapped][]*[1]extended
		Count int64
	}
	wantEqual(t, reload[after](t, before{-7, map[point][]*[1]point{{1, 2}: {{{3, 4}}}}}),
		[]after{{nil, map[swapped][]*[1]extended{{2, 1}: {{{3, 4, 0}}}}, -7}})

	type chain struct {
		Next  *chain
		New   bool
		Value int16
	}
	wantEqual(t, reload[chain](t, *listOf(2)), []chain{{Next: &chain{}, Value: 1}})
}

func TestAnIntThatDoesNotFitIsAnError(t *testing.T) {
	wantEqual(t, reload[int](t, int64(math.MinInt), int64(math.MaxInt)), []int{math.MinInt, math.MaxInt})
	if strconv.IntSize == 32 {
		schema, data := encode(t, int64(1<<31))
		_, err := decode[int](schema, data, 1)
		wantError(t, err, "2147483648 does not fit int")
	}
}

// bilingual has both pairs of marshaling methods.
type bilingual struct{ by string }

func (bilingual) MarshalBinary() ([]byte, error)  { return nil, nil }
func (bilingual) GobEncode() ([]byte, error)      { return nil, nil }
func (b *bilingual) UnmarshalBinary([]byte) error { b.by = "binary"; return nil }
func (b *bilingual) GobDecode([]byte) error       { b.by = "gob"; return nil }

func TestAMarshalerReadsTheFormThatWasSaved(t *testing.T) {
	checkRoundTrip(t, bilingual{"binary"})
	got, err := decode[bilingual]("gob(codec_test.bilingual)", []byte{0}, 1)
	must(t, err)
	wantEqual(t, got, []bilingual{{"gob"}})
}

func changeError[From, To any](t *testing.T) error {
	schema, _ := encode[From](t)
	_, err := decode[To](schema, nil, 0)
	return err
}

func TestLossyChangesAreRefused(t *testing.T) {
	type wide struct{ X, Y int64 }
	wantError(t, changeError[point, struct{ X int32 }](t), "field Y was int32 and no longer exists")
	wantError(t, changeError[struct{ At []point }, struct{ At []wide }](t), "field At[].X was int32 and is now int64")
	wantError(t, changeError[int64, uint64](t), "it was int64 and is now uint64")
	wantError(t, changeError[[2]int8, [3]int8](t), "it was [2]int8 and is now [3]int8")
	wantError(t, changeError[[2]float32, complex64](t), "it was [2]float32 and is now complex64")
	wantError(t, changeError[map[int]bool, map[string]bool](t), "element [key] was int64 and is now string")
	wantError(t, changeError[kept, big.Int](t), "it was binary(codec_test.kept) and is now gob(big.Int)")
	wantError(t, changeError[list, string](t), "it was #1=struct{Value int16; Next *#1} and is now string")
	wantError(t, changeError[list, struct {
		Value int16
		Next  *struct{ Value int16 }
	}](t), "field Next.Next was ")
}

func TestDamagedSchemasAreRefused(t *testing.T) {
	for _, schema := range []codec.Schema{
		"", "#1", "#0", "#1=#1", "#2=struct{}", "struct{X int32", "struct{X int32; X int32}", "struct{X int32}}",
		"[-1]int32", "map[", "binary(", codec.Schema(strings.Repeat("*", 1<<16)),
	} {
		_, err := decode[point](schema, nil, 0)
		wantError(t, err, "and is now struct{X int32; Y int32}")
	}
}

func TestJoinedSchemasSplitAgain(t *testing.T) {
	parts := []codec.Schema{"string", codec.JoinSchemas("groups", []codec.Schema{"gob(big.Int)", "int64"}), "[]time"}
	joined := codec.JoinSchemas("groups", parts)
	wantEqual(t, joined, "groups(string | groups(gob(big.Int) | int64) | []time)")
	wantEqual(t, codec.SplitSchema("groups", joined), parts)
	wantEqual(t, codec.SplitSchema("groups", "gob(big.Int)"), nil)
}

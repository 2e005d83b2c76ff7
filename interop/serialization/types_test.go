//go:build interop

package serialization

import (
	"math/big"
	"time"
)

// The twins of the records in SerialRecords.java. Those whose bytes are compared need Java's exact names.

const javaPrefix = "peers.SerialRecords$"

type fixed struct {
	B0  bool    `hz:"b0"`
	B1  bool    `hz:"b1"`
	B2  bool    `hz:"b2"`
	B3  bool    `hz:"b3"`
	B4  bool    `hz:"b4"`
	B5  bool    `hz:"b5"`
	B6  bool    `hz:"b6"`
	B7  bool    `hz:"b7"`
	B8  bool    `hz:"b8"`
	F32 float32 `hz:"f32"`
	F64 float64 `hz:"f64"`
	I8  int8    `hz:"i8"`
	I16 int16   `hz:"i16"`
	I32 int32   `hz:"i32"`
	I64 int     `hz:"i64"`
	U8  uint8   `hz:"u8"`
	U16 uint16  `hz:"u16"`
	U32 uint32  `hz:"u32"`
}

type nullable struct {
	B   *bool    `hz:"b"`
	F32 *float32 `hz:"f32"`
	F64 *float64 `hz:"f64"`
	I8  *int8    `hz:"i8"`
	I16 *int16   `hz:"i16"`
	I32 *int32   `hz:"i32"`
	I64 *int64   `hz:"i64"`
}

type lists struct {
	B        []bool      `hz:"b"`
	F32      []float32   `hz:"f32"`
	F64      []float64   `hz:"f64"`
	I8       []byte      `hz:"i8"`
	I16      []int16     `hz:"i16"`
	I32      []int32     `hz:"i32"`
	I64      []int64     `hz:"i64"`
	MaybeB   []*bool     `hz:"maybeB"`
	MaybeI64 []*int64    `hz:"maybeI64"`
	Strings  []string    `hz:"strings"`
	Times    []time.Time `hz:"times"`
	U64      []uint64    `hz:"u64"`
}

type item struct {
	ID   int64  `hz:"id"`
	Name string `hz:"name"`
}

type order struct {
	Big    *big.Int        `hz:"big"`
	ByName map[string]item `hz:"byName"`
	Fixed  fixed           `hz:"fixed"`
	Items  []item          `hz:"items"`
	Next   *order          `hz:"next"`
	Note   *string         `hz:"note"`
	Time   time.Time       `hz:"time"`
	U64    uint64          `hz:"u64"`
}

func (fixed) CompactName() string    { return javaPrefix + "Fixed" }
func (nullable) CompactName() string { return javaPrefix + "Nullable" }
func (lists) CompactName() string    { return javaPrefix + "Lists" }
func (item) CompactName() string     { return javaPrefix + "Item" }
func (order) CompactName() string    { return javaPrefix + "Order" }

type generic struct {
	Rows   [][]int64
	Astral string `hz:"\U0001f600"`
	Wide   string `hz:"\uff21"`
}

type foreign struct {
	Zebra, Colour      string
	Date, Clock, Local time.Time
	ID                 int
	Set                []int64
	Counts             map[int]int
	Price              decimal
	Dates              []time.Time
}

type portable struct {
	B                  bool
	I8                 int8
	I16, I32, I64      int
	F32                float32
	F64                float64
	Letter             string
	Text               *string
	Price              *decimal
	Clock, Local, Time time.Time
	Date               *time.Time
	Part               *item
	Bools              []bool
	Bytes              []byte
	Longs              []int64
	Texts              []string
	Prices             []decimal
	Dates, Times       []time.Time
	Parts              []item
}

type entry struct {
	Key   string
	Value item
}

// decimal is a big.Rat that also reads a JSON number.
type decimal big.Rat

func (d *decimal) MarshalText() ([]byte, error)    { return (*big.Rat)(d).MarshalText() }
func (d *decimal) UnmarshalText(text []byte) error { return (*big.Rat)(d).UnmarshalText(text) }
func (d *decimal) UnmarshalJSON(text []byte) error { return d.UnmarshalText(text) }

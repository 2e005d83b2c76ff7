package crashtest

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"time"
	_ "time/tzdata" // a machine may have no zones

	"github.com/ramjet/ramjet"
)

// keyStages have a key of each kind, and a value of each form.
func keyStages(all ramjet.Stage[event]) []ramjet.Stage[string] {
	type compound struct {
		Name string
		ID   int32
		At   time.Time
	}
	return []ramjet.Stage[string]{
		countBy(all, func(int) struct{} { return struct{}{} }),
		countBy(all, func(n int) bool { return n%2 == 0 }),
		countBy(all, func(n int) int8 { return int8(-n) }),
		countBy(all, func(n int) uint16 { return uint16(n) }),
		countBy(all, func(n int) int32 { return int32(-n) }),
		countBy(all, func(n int) int { return -n }),
		countBy(all, func(n int) float32 { return float32(n) / 2 }),
		countBy(all, func(n int) complex128 { return complex(float64(n), 1) }),
		countBy(all, func(n int) string { return fmt.Sprint("more than eight bytes ", n) }),
		countBy(all, func(n int) [3]byte { return [3]byte{1, byte(n)} }),
		countBy(all, func(n int) [2]string { return [2]string{"a", fmt.Sprint(n)} }),
		countBy(all, func(n int) time.Time { return time.Unix(int64(n), 1).UTC() }),
		countBy(all, func(n int) netip.Addr { return netip.AddrFrom4([4]byte{10, 3: byte(n)}) }),
		countBy(all, func(n int) compound { return compound{"a", int32(n), time.Unix(0, 0).UTC()} }),
		all.Filter(func(e event) bool { return e.Size == 1 || e.Size == museumEvents-1 }).
			MapStateful(func(kept *specimen, e event) string {
				if e.Size == 1 {
					*kept = newSpecimen()
					return "kept"
				}
				return kept.describe()
			}).Named("specimen"),
	}
}

// countBy emits the counts of ten keys, as the input ends.
func countBy[K comparable](all ramjet.Stage[event], key func(int) K) ramjet.Stage[string] {
	const keys = 10
	name := fmt.Sprintf("by %T", key(0))
	return all.GroupBy(func(e event) K { return key(int(e.Size % keys)) }).MapStateful(func(count *int, key K, e event) string {
		if *count++; e.Size < museumEvents-keys {
			return ""
		}
		return fmt.Sprint(name, key, ": ", *count)
	}).Named(name).Filter(func(line string) bool { return line != "" })
}

// A specimen has every form of package codec.
type specimen struct {
	Numbers
	Times     []time.Time
	Text      string
	Binary    netip.Addr
	Gob       *big.Int
	Nil, None []byte
	NoMap     map[string]int
	Map       map[int16][]string
	Array     [2]bool
	Hollow    struct{}
	Chain     *link
}

// Numbers are embedded, and have no padding.
type Numbers struct {
	I   int
	I64 int64
	U   uint
	U64 uint64
	P   uintptr
	F64 float64
	C   complex128 `json:"-"`
	C64 complex64  `json:"-"`
	F32 float32
	I32 int32
	U32 uint32
	I16 int16
	U16 uint16
	I8  [4]int8
	U8  [4]uint8
}

type link struct {
	Name string
	Next *link
}

func newSpecimen() specimen {
	at := time.Unix(1e9, 5)
	berlin, _ := time.LoadLocation("Europe/Berlin")
	return specimen{
		Numbers: Numbers{-1, -1 << 40, 2, 1 << 63, 3, 4.5, 5 + 6i, 7 + 8i, 9.5, -10, 11, -12, 13, [4]int8{-14}, [4]uint8{15}},
		Times:   []time.Time{at.UTC(), at.Local(), at.In(time.FixedZone("fixed", 5400)), at.In(berlin)},
		Text:    "naïve", Binary: netip.IPv6Loopback(), Gob: new(big.Int).Lsh(big.NewInt(-3), 100), None: []byte{},
		Map: map[int16][]string{1: {"a", ""}, -2: nil}, Array: [2]bool{true}, Chain: &link{"first", &link{Name: "last"}},
	}
}

func (s specimen) describe() string {
	text, err := json.Marshal(s)
	var winter []string // when a named zone has another offset
	for _, at := range s.Times {
		winter = append(winter, at.Location().String(), at.AddDate(0, 4, 0).String())
	}
	return fmt.Sprint(string(text), err, s.C, s.C64, winter)
}

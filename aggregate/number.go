package aggregate

import (
	"math/big"
	"math/bits"
)

// Number is any integer or floating-point type, including named ones such as [time.Duration].
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

func isFloat[N Number]() bool { return N(1)/2 != 0 }

// An int128 is an integer in two's complement. It holds the sum of 2⁶³ integers of any type.
type int128 struct{ Hi, Lo uint64 }

// widen converts n, whose type must be an integer type.
func widen[N Number](n N) int128 {
	var sign uint64
	if n < 0 {
		sign = ^uint64(0)
	}
	return int128{sign, uint64(n)}
}

// narrow converts x to the integer type N, and reports whether it fits.
func narrow[N Number](x int128) (N, bool) {
	n := N(x.Lo)
	return n, widen(n) == x
}

func (x int128) plus(y int128) int128 {
	lo, carry := bits.Add64(x.Lo, y.Lo, 0)
	hi, _ := bits.Add64(x.Hi, y.Hi, carry)
	return int128{hi, lo}
}

func (x int128) minus(y int128) int128 {
	lo, borrow := bits.Sub64(x.Lo, y.Lo, 0)
	hi, _ := bits.Sub64(x.Hi, y.Hi, borrow)
	return int128{hi, lo}
}

func (x int128) float() float64 {
	// The two terms below would cancel for a small negative number.
	if n, ok := narrow[int64](x); ok {
		return float64(n)
	}
	return float64(int64(x.Hi))*0x1p64 + float64(x.Lo)
}

// String returns x in decimal.
func (x int128) String() string {
	n := big.NewInt(int64(x.Hi))
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(x.Lo)).String()
}

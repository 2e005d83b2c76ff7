package hzwire

import (
	"math"
	"math/big"
	"math/bits"
)

// maxDigits bounds the scale and length of a decimal that is converted, so that a few bytes cannot ask for much work.
const maxDigits = 1000

// parseTwosComplement reads Java's form of a big integer.
func parseTwosComplement(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(b))))
	}
	return n
}

// appendBigInt appends n as a byte array: its shortest two's complement.
func appendBigInt(dst []byte, n *big.Int) []byte {
	var sign byte
	if n.Sign() < 0 {
		n, sign = new(big.Int).Not(n), 0xff
	}
	size := n.BitLen()/8 + 1
	dst = append(appendInt32(dst, size), make([]byte, size)...)
	content := n.FillBytes(dst[len(dst)-size:])
	for i := range content {
		content[i] ^= sign
	}
	return dst
}

// appendBigUint is appendBigInt without a big.Int.
func appendBigUint(dst []byte, n uint64) []byte {
	size := bits.Len64(n)/8 + 1
	dst = appendInt32(dst, size)
	for i := size - 1; i >= 0; i-- {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

// isWhole reports whether v is a BigInt, or a Decimal with no scale.
func (v Value) isWhole() bool { return v.kind == BigInt || v.kind == Decimal && v.bits == 0 }

// rational returns any finite number, or a Char, exactly. It returns nil for all else.
func (v Value) rational() *big.Rat {
	switch {
	case v.kind.IsInt(), v.kind == Char:
		return big.NewRat(v.Int(), 1)
	case v.kind.IsFloat():
		return new(big.Rat).SetFloat64(v.Float())
	case !v.kind.IsNumber():
		return nil
	}
	unscaled, scale := v.Decimal()
	if scale == 0 {
		return new(big.Rat).SetInt(unscaled)
	}
	if scale < -maxDigits || scale > maxDigits || len(v.raw) > maxDigits {
		return nil
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(scale, -scale))), nil)
	if scale < 0 {
		return new(big.Rat).SetInt(unscaled.Mul(unscaled, power))
	}
	return new(big.Rat).SetFrac(unscaled, power)
}

// exactBigInt returns v, or nil if it is not an integer.
func (v Value) exactBigInt() *big.Int {
	if r := v.rational(); r != nil && r.IsInt() {
		return r.Num()
	}
	return nil
}

// exactInt returns v if it is an integer that fits.
func (v Value) exactInt() (int64, bool) {
	switch {
	case v.kind.IsInt(), v.kind == Char:
		return v.Int(), true
	case v.kind.IsFloat():
		f := v.Float()
		return int64(f), f == math.Trunc(f) && -1<<63 <= f && f < 1<<63
	}
	if n := v.exactBigInt(); n != nil {
		return n.Int64(), n.IsInt64()
	}
	return 0, false
}

// exactUint returns v if it is an integer that fits.
func (v Value) exactUint() (n uint64, ok bool) {
	if v.isWhole() && len(v.raw) <= 9 {
		for i := range len(v.raw) {
			n = n<<8 | uint64(v.raw[i])
		}
		return n, v.raw[0] == 0 || v.raw[0] < 0x80 && len(v.raw) <= 8
	}
	if signed, ok := v.exactInt(); ok {
		return uint64(signed), signed >= 0
	}
	if large := v.exactBigInt(); large != nil {
		return large.Uint64(), large.IsUint64()
	}
	return 0, false
}

// exactFloat returns v if a float64 can hold it.
func (v Value) exactFloat() (float64, bool) {
	switch {
	case v.kind.IsFloat():
		return v.Float(), true
	case v.kind.IsInt():
		f := float64(v.Int())
		return f, f < 1<<63 && int64(f) == v.Int()
	}
	if r := v.rational(); r != nil && v.kind != Char {
		return r.Float64()
	}
	return 0, false
}

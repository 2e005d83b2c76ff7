package predicate

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"
)

// rank is an ordinal cut to 16 bytes: its domain, 12 bytes that keep its order, and a 3-byte hash of a longer text.
// Equal ordinals have equal ranks. But for the hash, a greater ordinal never has a lesser rank.
type rank struct{ high, low uint64 }

const (
	orderBytes = 12
	hashMask   = 1<<24 - 1
)

// rankRange holds both its ends.
type rankRange struct{ from, to rank }

func rankOf(d domain, o *ordinal) rank {
	var packed [16]byte
	packed[0] = byte(d)
	if d.isText() {
		for i := range min(len(o.text), orderBytes) {
			packed[1+i] = collate(o.text[i])
		}
	} else {
		minor := o.minor + int64(o.side)
		if d == uuidDomain {
			minor = o.minor >> 32
		}
		binary.BigEndian.PutUint64(packed[1:], uint64(o.major)^1<<63)
		binary.BigEndian.PutUint32(packed[9:], uint32(minor)^1<<31)
	}
	r := rank{binary.BigEndian.Uint64(packed[:]), binary.BigEndian.Uint64(packed[8:])}
	if len(o.text) > orderBytes {
		r.low |= xxh3.HashString(o.text) & hashMask
	}
	return r
}

func (r rank) domain() domain { return domain(r.high >> 56) }

func (r rank) before(other rank) bool {
	return r.high < other.high || r.high == other.high && r.low < other.low
}

func (r rank) next() rank {
	if r.low++; r.low == 0 {
		r.high++
	}
	return r
}

// wholeDomain is the range of all the ranks in d.
func wholeDomain(d domain) rankRange { return sharingBytes(rank{high: uint64(d) << 56}, 0) }

// sharingBytes is the range of the ranks that have r's domain and its first n bytes of order.
func sharingBytes(r rank, n int) rankRange {
	fixed := 8 * (1 + min(n, orderBytes))
	free := rank{math.MaxUint64 >> fixed, math.MaxUint64 >> max(fixed-64, 0)}
	return rankRange{rank{r.high &^ free.high, r.low &^ free.low}, rank{r.high | free.high, r.low | free.low}}
}

func (r rankRange) intersect(other rankRange) rankRange {
	if r.from.before(other.from) {
		r.from = other.from
	}
	if other.to.before(r.to) {
		r.to = other.to
	}
	return r
}

// ranks returns a range that holds the ranks of all the interval's values.
func (i interval) ranks(d domain) rankRange {
	around := func(o ordinal) rankRange {
		switch all := wholeDomain(d); o {
		case lowest:
			return rankRange{all.from, all.from}
		case highest:
			return rankRange{all.to, all.to}
		}
		return sharingBytes(rankOf(d, &o), orderBytes)
	}
	return rankRange{around(i.from).from, around(i.to).to}
}

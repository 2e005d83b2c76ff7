package predicate

import (
	"strconv"
	"sync"
	"unsafe"

	"github.com/ramjet/ramjet/internal/hzwire"
)

var (
	uuidDecoder   = decoderOnce[[16]byte]()
	uint64Decoder = decoderOnce[uint64]()
)

func decoderOnce[T any]() func() (*hzwire.Decoder[T], error) {
	return sync.OnceValues(func() (*hzwire.Decoder[T], error) { return hzwire.DecoderOf[T](nil) })
}

func decodes[T any](decoder func() (*hzwire.Decoder[T], error), v *hzwire.Value, into *T) bool {
	d, err := decoder()
	return err == nil && d.DecodeValue(*v, into) == nil
}

// placer finds the ordinals of stored values. It knows the two Go types that Compact has no kind for:
// a [16]byte is stored as an array, and a uint64 as a decimal, which it reads without allocating.
type placer struct {
	id       [16]byte
	unsigned uint64
	text     []byte
	general  bool // a decimal has been met that is no uint64
}

// place returns the kind that v is compared as, and its ordinal, which is valid until the next call.
func (p *placer) place(v *hzwire.Value) (hzwire.Kind, ordinal) {
	switch kind := v.Kind(); {
	case kind == hzwire.Array && !v.FromJSON() && decodes(uuidDecoder, v, &p.id):
		return hzwire.UUID, uuidOrdinal(p.id)
	case domainOf[kind] == decimalDomain && !p.general:
		if p.general = !decodes(uint64Decoder, v, &p.unsigned); !p.general {
			p.text = appendDecimalText(p.text[:0], strconv.AppendUint(make([]byte, 0, 20), p.unsigned, 10), 0)
			return kind, ordinal{text: unsafe.String(&p.text[0], len(p.text))}
		}
	}
	return v.Kind(), ordinalOf(v)
}

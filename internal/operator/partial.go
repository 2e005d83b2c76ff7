package operator

import (
	"fmt"
	"sync"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
)

// A Partial is what one processor has folded, of one frame, for the keys that another owns.
// Whoever gets it, the owner or a carrier, releases it.
type Partial[K comparable] struct {
	frameContents[K]
	items int64 // how many were folded; counted only once the partial could arrive late
	owner int
	pool  *sync.Pool
}

func (f Feed[K, R]) newPartial() *Partial[K] {
	if p, ok := f.partials.Get().(*Partial[K]); ok {
		return p
	}
	return &Partial[K]{frameContents: frameContents[K]{accs: f.newColumn()}, pool: f.partials}
}

func (p *Partial[K]) release() {
	clear(p.keys)
	p.accs.Clear()
	p.keys, p.items = p.keys[:0], 0
	p.pool.Put(p)
}

// Owner returns the index of the processor that the partial is for.
func (p *Partial[K]) Owner() int { return p.owner }

// rows returns the partial's keys and accumulators, which are in consecutive slots.
func (p *Partial[K]) rows() []codec.Vector {
	return append([]codec.Vector{codec.VectorOf(&p.keys)}, p.accs.Vectors()...)
}

// NewCarrier returns a carrier for the feed's partials, or says why they cannot be encoded.
func (f Feed[K, R]) NewCarrier() (flow.Carrier, error) {
	c := &partialCarrier[K, R]{feed: f}
	for _, v := range f.newPartial().rows() {
		if _, err := v.Schema(); err != nil {
			return nil, fmt.Errorf("its keys and accumulators travel too: %w", err)
		}
	}
	return c, nil
}

// A partialCarrier encodes each partial as a heading and then its rows.
type partialCarrier[K comparable, R any] struct {
	feed    Feed[K, R]
	decoded flow.Slice[*Partial[K]]
	counter counter
}

type partialHeading struct{ End, Items, Rows int64 }

func (c *partialCarrier[K, R]) Encode(dst []byte, items flow.Items, sel flow.Selection) (_ []byte, err error) {
	for n := 0; err == nil && n < sel.Len(); n++ {
		p := items.(*flow.Slice[*Partial[K]]).Items[sel.Index(n)]
		dst, err = codec.VectorOf(&[]partialHeading{{p.end, p.items, int64(len(p.keys))}}).Encode(dst, flow.Selection{Hi: 1})
		for _, v := range p.rows() {
			if err == nil {
				dst, err = v.Encode(dst, flow.Selection{Hi: len(p.keys)})
			}
		}
		p.release()
	}
	return dst, err
}

func (c *partialCarrier[K, R]) Decode(src []byte, n int) (flow.Items, error) {
	c.decoded.Reset()
	for range n {
		var headings []partialHeading
		var err error
		if src, err = codec.Decode(codec.VectorOf(&headings), src, 1); err != nil {
			return nil, err
		}
		p, rows := c.feed.newPartial(), int(headings[0].Rows)
		for _, v := range p.rows() {
			if src, err = codec.Decode(v, src, rows); err != nil {
				return nil, err
			}
		}
		p.end, p.items, p.slots = headings[0].End, headings[0].Items, c.counter.span(0, rows)
		c.decoded.Items = append(c.decoded.Items, p)
	}
	return &c.decoded, nil
}

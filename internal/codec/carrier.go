package codec

import "github.com/ramjet/ramjet/internal/flow"

// NewCarrier returns a carrier for items of T, or says why they cannot be encoded.
func NewCarrier[T any]() (flow.Carrier, error) {
	c := &carrier[T]{}
	c.vector = VectorOf(&c.slice.Items)
	schema, err := c.vector.Schema()
	if err == nil {
		c.decode, err = c.vector.Decoder(schema)
	}
	return c, err
}

type carrier[T any] struct {
	slice  flow.Slice[T]
	vector Vector // of slice
	decode func([]byte, int) ([]byte, error)
}

func (c *carrier[T]) Encode(dst []byte, items flow.Items, sel flow.Selection) ([]byte, error) {
	c.slice.Items = items.(*flow.Slice[T]).Items
	dst, err := c.vector.Encode(dst, sel)
	c.slice.Items = nil
	return dst, err
}

func (c *carrier[T]) Decode(src []byte, n int) (flow.Items, error) {
	c.slice.Items = c.slice.Items[:0]
	_, err := c.decode(src, n)
	return &c.slice, err
}

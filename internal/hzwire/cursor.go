package hzwire

import "fmt"

// cursor steps through an array's items, or through the keys and values of a map or an entry in turn.
type cursor struct {
	shape
	buf          []byte
	at           int // of the next item, the first bit, or Portable's table of positions
	index, count int
	offsets      offsetTable // Compact's
	parsed       []member    // JSON's
	schemas      *Schemas
	depth        int
}

// open returns a cursor whose count the buffer is long enough for.
func (v Value) open(schemas *Schemas, depth int) (c cursor, err error) {
	c.shape, c.schemas, c.depth = v.shape, schemas, depth
	c.buf, c.at = v.place()
	switch {
	case v.layout == layoutJSON:
		c.parsed, err = v.jsonMembers(nil)
		c.count = len(c.parsed)
		return c, err
	case v.layout == layoutCompact:
		c.count, err = c.offsets.openArray(c.buf, c.at)
		return c, err
	case v.kind == Record:
		c.count = 2
		return c, nil
	case !holds(c.buf, c.at, 4):
		return c, errDamaged
	}
	c.count, c.at = int32At(c.buf, c.at), c.at+4
	if v.kind == Map {
		c.count *= 2
	}
	least := 4 * c.count
	switch v.layout {
	case layoutBits:
		least = (c.count + 7) / 8
	case layoutPacked:
		least = c.count * max(kinds[v.declared.kind].width, 1)
	case layoutPortable:
		if v.declared.kind == Record {
			c.at += portableClassSize
		}
	}
	if c.count < 0 || !holds(c.buf, c.at, least) {
		return c, errDamaged
	}
	return c, nil
}

func (c *cursor) more() bool { return c.index < c.count }

func (c *cursor) next() (v Value, err error) {
	i := c.index
	c.index++
	switch c.layout {
	case layoutPacked:
		v, c.at, err = scalarAt(c.declared.kind, c.buf, c.at)
	case layoutBits:
		v = boolOf(c.buf[c.at+i/8] >> (i % 8) & 1)
	case layoutObjects:
		v, c.at, err = readObject(c.buf, c.at, c.schemas, c.depth)
	case layoutCompact:
		v, err = c.offsets.value(i, c.declared.item())
	case layoutPortable:
		v, err = portableItem(c.declared.kind, c.buf, int32At(c.buf, c.at+4*i))
	case layoutJSON:
		v = c.parsed[i].value
	}
	return v, err
}

// Items appends the items of an Array, or the keys and values of a Map in turn.
func (v Value) Items(schemas *Schemas, dst []Value) ([]Value, error) {
	if v.kind != Array && v.kind != Map {
		return dst, fmt.Errorf("the stored %v has no items", v)
	}
	items, err := v.open(schemas, 0)
	for err == nil && items.more() {
		var item Value
		if item, err = items.next(); err == nil {
			dst = append(dst, item)
		}
	}
	return dst, err
}

// budget bounds the work on one value. Offsets may point many times at the same bytes, and so
// make a small damaged value stand for a huge one.
type budget int

// budgetFor allows for the densest sound value, which is an array of bits.
func budgetFor(size int) budget { return budget(8*size + 64) }

func (b *budget) spend(n int) error {
	if *b -= budget(n); *b < 0 {
		return errDamaged
	}
	return nil
}

// Place returns the bytes that a container lies in, and where it starts there. For JSON that is just its text.
func (v Value) Place() (buffer string, at int) { return v.raw, int(v.bits) }

// HoldsPortable reports whether v is a Java collection with a Portable in it, at any depth. Such a value
// cannot be moved, as a Portable has positions that count from the start of the whole Data.
func (v Value) HoldsPortable(schemas *Schemas) (bool, error) { return v.holdsPortable(schemas, 0) }

func (v Value) holdsPortable(schemas *Schemas, depth int) (holds bool, _ error) {
	if v.kind < Array || v.kind == Opaque || v.layout != layoutObjects {
		return depth > 0 && v.kind == Record && v.layout == layoutPortable, nil
	}
	items, err := v.open(schemas, depth+1)
	for err == nil && !holds && items.more() {
		var item Value
		if item, err = items.next(); err == nil {
			holds, err = item.holdsPortable(schemas, depth+1)
		}
	}
	return holds, err
}

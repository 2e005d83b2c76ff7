package parquet

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	pq "github.com/parquet-go/parquet-go"

	"github.com/ramjet/ramjet/internal/format"
)

var errTooFewValues = errors.New("a column has fewer values than its row group has rows")

// A column is the [fieldReader] of one plain field.
type column struct {
	field format.Field
	index int
	set   setter

	pages  pq.Pages // nil unless a row group is open
	skip   int64    // rows that an earlier cursor has read
	page   pq.Page
	values pq.ValueReader // nil between pages
	buf    [256]pq.Value
}

func (c *column) leaves() []int { return []int{c.index} }

func (c *column) open(group pq.RowGroup, skip int64) error {
	c.pages, c.skip = group.ColumnChunks()[c.index].Pages(), skip
	return nil
}

func (c *column) read(r *rows) error {
	for row, end := 0, r.items.Len(); row < end; {
		n, err := c.readValues(c.buf[:min(end-row, len(c.buf))])
		skipped := int(min(c.skip, int64(n)))
		c.skip -= int64(skipped)
		for _, v := range c.buf[skipped:n] {
			if fault := c.fill(c.field.Of(r.items.Index(row)), v); fault != nil && r.faults[row] == nil {
				r.faults[row] = c.blame(fault)
			}
			row++
		}
		if errors.Is(err, io.EOF) {
			c.release()
		} else if err != nil {
			return c.blame(err)
		}
	}
	return nil
}

func (c *column) blame(err error) error { return fmt.Errorf("column %q: %w", c.field.Name, err) }

func (c *column) fill(field reflect.Value, v pq.Value) error {
	switch {
	case !v.IsNull():
		return c.set(field, v)
	case c.field.Optional || field.Kind() == reflect.Slice:
		return nil
	}
	return errors.New("the value is null; make its field a pointer or tag it `parquet:\",optional\"` if that is no mistake")
}

// readValues returns [io.EOF] at the end of each page.
func (c *column) readValues(into []pq.Value) (_ int, err error) {
	if c.values == nil {
		if c.page, err = c.pages.ReadPage(); errors.Is(err, io.EOF) {
			return 0, errTooFewValues
		} else if err != nil {
			return 0, err
		}
		c.values = c.page.Values()
	}
	return c.values.ReadValues(into)
}

func (c *column) release() {
	if c.values != nil {
		pq.Release(c.page)
		c.page, c.values = nil, nil
	}
}

func (c *column) close() (err error) {
	if c.release(); c.pages != nil {
		err, c.pages = c.pages.Close(), nil
	}
	return err
}

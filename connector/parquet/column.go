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

// columnPages goes through the pages of one column, in one row group after another.
type columnPages struct {
	index int
	skip  int64    // rows that an earlier cursor has read
	pages pq.Pages // nil unless a row group is open
	page  pq.Page  // may be nil
}

func (c *columnPages) open(group pq.RowGroup, skip int64) error {
	c.pages, c.skip = group.ColumnChunks()[c.index].Pages(), skip
	return nil
}

// turnPage returns [io.EOF] at the end of the row group.
func (c *columnPages) turnPage() (err error) {
	c.release()
	c.page, err = c.pages.ReadPage()
	return err
}

func (c *columnPages) release() {
	if c.page != nil {
		pq.Release(c.page)
		c.page = nil
	}
}

func (c *columnPages) close() (err error) {
	if c.release(); c.pages != nil {
		err, c.pages = c.pages.Close(), nil
	}
	return err
}

// A column is the [fieldReader] of one plain field.
type column struct {
	columnPages
	field format.Field
	set   setter

	values pq.ValueReader // of the page, if there is one
	buf    [256]pq.Value
}

func (c *column) leaves() []int { return []int{c.index} }

func (c *column) read(r *rows) error {
	for row, end := 0, r.items.Len(); row < end; {
		n, err := c.readValues(c.buf[:min(end-row, len(c.buf))])
		skipped := int(min(c.skip, int64(n)))
		c.skip -= int64(skipped)
		for _, v := range c.buf[skipped:n] {
			if fault := c.fill(c.field.Of(r.items.Index(row)), v); fault != nil {
				r.reject(row, c.blame(fault))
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
	case takesNull(c.field.Type, c.field.Optional):
		return nil
	}
	return errNull
}

// readValues returns [io.EOF] at the end of each page.
func (c *column) readValues(into []pq.Value) (int, error) {
	if c.page == nil {
		if err := c.turnPage(); errors.Is(err, io.EOF) {
			return 0, errTooFewValues
		} else if err != nil {
			return 0, err
		}
		c.values = c.page.Values()
	}
	return c.values.ReadValues(into)
}

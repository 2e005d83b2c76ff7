package parquet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	pq "github.com/parquet-go/parquet-go"

	"github.com/ramjet/ramjet/internal/format"
)

const batchRows = 1024

var errTooFewValues = errors.New("a column has fewer values than its row group has rows")

// A cursor reads a range of rows, a batch at a time and within that column by column.
type cursor[T any] struct {
	path    string
	file    *pq.File
	columns []*column
	nested  *nested // nil if the struct has only plain values

	row, hi  int64
	groups   int   // how many row groups it has opened or passed
	groupEnd int64 // the row after them
	values   [batchRows]pq.Value
	faults   [batchRows]error // by row of the batch
}

func (c *cursor[T]) Position() int64 { return c.row }

func (c *cursor[T]) Read(b *format.Batch[T]) error {
	b.Reset()
	if c.row >= min(c.hi, c.file.NumRows()) {
		return io.EOF
	}
	if err := c.fill(b); err != nil {
		return fmt.Errorf("%s, from row %d: %w", c.path, c.row+1, err)
	}
	items := b.Items
	b.Items = b.Items[:0]
	for i := range items {
		if fault := c.faults[i]; fault != nil {
			raw, _ := json.Marshal(items[i]) // the error has the position in any case
			b.Bad = append(b.Bad, format.BadRecord{Raw: string(raw), Offset: c.row, Err: fmt.Errorf("%s, row %d: %w", c.path, c.row+1, fault)})
		} else {
			b.Items, b.Positions = append(b.Items, items[i]), append(b.Positions, c.row)
		}
		c.row++
	}
	return nil
}

// fill gives the batch an item for each of the next rows, good or bad.
func (c *cursor[T]) fill(b *format.Batch[T]) (err error) {
	defer catch(&err)
	if c.row >= c.groupEnd {
		if err := c.openGroup(); err != nil {
			return err
		}
	}
	n := int(min(batchRows, c.groupEnd-c.row, c.hi-c.row))
	b.Items = slices.Grow(b.Items, n)[:n]
	clear(b.Items)
	clear(c.faults[:])
	items := reflect.ValueOf(b.Items)
	for _, col := range c.columns {
		if err := col.read(items, c.values[:n], c.faults[:n]); err != nil {
			return fmt.Errorf("column %q: %w", col.field.Name, err)
		}
	}
	return c.nested.read(items)
}

// openGroup opens the row group that has the current row, at that row.
func (c *cursor[T]) openGroup() error {
	groups := c.file.RowGroups()
	for ; c.groupEnd <= c.row; c.groups++ {
		if c.groups == len(groups) {
			return errors.New("the row groups have fewer rows than the file")
		}
		c.groupEnd += groups[c.groups].NumRows()
	}
	group := groups[c.groups-1]
	skip := c.row - (c.groupEnd - group.NumRows())
	err := c.Close()
	for _, index := range c.leaves() {
		err = errors.Join(err, checkPages(c.file, &c.file.Metadata().RowGroups[c.groups-1].Columns[index].MetaData))
	}
	if err != nil {
		return err
	}
	for _, col := range c.columns {
		col.pages, col.skip = group.ColumnChunks()[col.index].Pages(), skip
	}
	return c.nested.open(group, skip)
}

// leaves returns the indexes of the columns that it reads.
func (c *cursor[T]) leaves() (indexes []int) {
	for _, col := range c.columns {
		indexes = append(indexes, col.index)
	}
	if c.nested != nil {
		indexes = append(indexes, c.nested.leaves...)
	}
	return indexes
}

func (c *cursor[T]) Close() error {
	err := c.nested.close()
	for _, col := range c.columns {
		if col.release(); col.pages != nil {
			err, col.pages = errors.Join(err, col.pages.Close()), nil
		}
	}
	return err
}

// A column fills one field of each item.
type column struct {
	field format.Field
	index int
	set   setter

	pages  pq.Pages // nil unless a row group is open
	skip   int64    // rows that an earlier cursor has read
	page   pq.Page
	values pq.ValueReader // nil between pages
}

// read notes the first fault of each item. buf is scratch space for a value per item.
func (c *column) read(items reflect.Value, buf []pq.Value, faults []error) error {
	for row := 0; row < len(buf); {
		if c.values == nil {
			if err := c.nextPage(); err != nil {
				return err
			}
		}
		n, err := c.values.ReadValues(buf[row:])
		skipped := int(min(c.skip, int64(n)))
		c.skip -= int64(skipped)
		for _, v := range buf[row+skipped : row+n] {
			if fault := c.fill(c.field.Of(items.Index(row)), v); fault != nil && faults[row] == nil {
				faults[row] = fmt.Errorf("column %q: %w", c.field.Name, fault)
			}
			row++
		}
		if errors.Is(err, io.EOF) {
			c.release()
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c *column) fill(field reflect.Value, v pq.Value) error {
	switch {
	case !v.IsNull():
		return c.set(field, v)
	case c.field.Optional || field.Kind() == reflect.Slice:
		return nil
	}
	return errors.New("the value is null; make its field a pointer or tag it `parquet:\",optional\"` if that is no mistake")
}

func (c *column) nextPage() (err error) {
	if c.page, err = c.pages.ReadPage(); errors.Is(err, io.EOF) {
		return errTooFewValues
	} else if err != nil {
		return err
	}
	c.values = c.page.Values()
	return nil
}

func (c *column) release() {
	if c.values != nil {
		pq.Release(c.page)
		c.page, c.values = nil, nil
	}
}

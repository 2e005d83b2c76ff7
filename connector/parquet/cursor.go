package parquet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"

	pq "github.com/parquet-go/parquet-go"

	"github.com/ramjet/ramjet/internal/format"
)

// A batch has about batchBytes of the pages that are read, once they are decompressed, and at most batchRows.
const (
	batchBytes = 1 << 20
	batchRows  = 4096
)

// A fieldReader fills some fields of each item, from one row group after another.
type fieldReader interface {
	// leaves returns the indexes of the columns that it reads.
	leaves() []int
	// open follows close. It passes over so many rows.
	open(group pq.RowGroup, skip int64) error
	read(*rows) error
	close() error
}

// rows are those of one batch.
type rows struct {
	items  reflect.Value
	faults map[int]error // the first of each bad row
	group  pq.RowGroup   // nil unless they are the first to be read of it
	skip   int64
}

// reject makes a bad record of a row, unless it is one already.
func (r *rows) reject(row int, fault error) {
	if r.faults[row] == nil {
		r.faults[row] = fault
	}
}

// A station is a fieldReader for one batch at a time. Batches go from station to station, and leave one only once
// they have the next. So none overtakes another, and several cores can share a row group, each at its own column.
type station struct {
	sync.Mutex
	fieldReader
	err error // after which it does nothing
}

func (s *station) serve(r *rows) (err error) {
	if s.err != nil {
		return s.err
	}
	defer func() { s.err = err }()
	defer catch(&err)
	if r.group != nil {
		if err := errors.Join(s.close(), s.open(r.group, r.skip)); err != nil {
			return err
		}
	}
	return s.read(r)
}

// A cursor reads a range of rows, a batch at a time and within that column by column.
type cursor[T any] struct {
	file     *format.File
	footer   *pq.File
	stations []station

	row, hi  int64
	groups   int   // how many row groups it has entered or passed
	groupEnd int64 // the row after them
	rowBytes int64 // the mean in this group
}

func newCursor[T any](file *format.File, footer *pq.File, readers []fieldReader, r format.Range) *cursor[T] {
	c := &cursor[T]{file: file, footer: footer, stations: make([]station, len(readers)), row: r.Lo, hi: min(r.Hi, footer.NumRows())}
	for i, reader := range readers {
		c.stations[i].fieldReader = reader
	}
	return c
}

func (c *cursor[T]) Next(b *format.Batch[T]) (format.Decode, error) {
	b.Reset()
	if c.row >= c.hi {
		return nil, io.EOF
	}
	first, r := c.row, &rows{faults: map[int]error{}}
	if c.row >= c.groupEnd {
		if err := c.enterGroup(r); err != nil {
			return nil, c.errorFrom(first, err)
		}
	}
	n := min(max(batchBytes/c.rowBytes, 1), batchRows, c.groupEnd-c.row, c.hi-c.row)
	c.row += n
	b.Items, b.Size = slices.Grow(b.Items, int(n))[:n], n*c.rowBytes
	b.Next, b.Through = c.row, c.file.BytesBefore(c.row, c.footer.NumRows())
	clear(b.Items)
	r.items = reflect.ValueOf(b.Items)
	if len(c.stations) > 0 {
		c.stations[0].Lock()
	}
	return func() error {
		if err := c.visitStations(r); err != nil {
			return c.errorFrom(first, err)
		}
		c.sift(b, first, r.faults)
		return nil
	}, nil
}

// visitStations begins with the first one locked. It passes all of them even after an error, for the batches that follow.
func (c *cursor[T]) visitStations(r *rows) (err error) {
	for i := range c.stations {
		err = cmp.Or(err, c.stations[i].serve(r))
		if i+1 < len(c.stations) {
			c.stations[i+1].Lock()
		}
		c.stations[i].Unlock()
	}
	return err
}

// sift takes the bad records out of the items, which are the rows from the first on.
func (c *cursor[T]) sift(b *format.Batch[T], first int64, faults map[int]error) {
	items := b.Items
	b.Items = b.Items[:0]
	for i := range items {
		if row, fault := first+int64(i), faults[i]; fault != nil {
			raw, _ := json.Marshal(items[i]) // the error has the position in any case
			b.Bad = append(b.Bad, format.BadRecord{Raw: string(raw), Offset: row, Err: fmt.Errorf("%s, row %d: %w", c.file.Path, row+1, fault)})
		} else {
			b.Items, b.Positions = append(b.Items, items[i]), append(b.Positions, row)
		}
	}
}

func (c *cursor[T]) errorFrom(row int64, cause error) error {
	return fmt.Errorf("%s, from row %d: %w", c.file.Path, row+1, cause)
}

// enterGroup checks the row group that has the current row, and has the stations open it for r.
func (c *cursor[T]) enterGroup(r *rows) (err error) {
	defer catch(&err)
	groups := c.footer.RowGroups()
	for ; c.groupEnd <= c.row; c.groups++ {
		if c.groups == len(groups) {
			return errors.New("the row groups have fewer rows than the file")
		}
		c.groupEnd += groups[c.groups].NumRows()
	}
	r.group = groups[c.groups-1]
	r.skip = c.row - (c.groupEnd - r.group.NumRows())
	var size int64
	for i := range c.stations {
		for _, leaf := range c.stations[i].leaves() {
			chunk := &c.footer.Metadata().RowGroups[c.groups-1].Columns[leaf].MetaData
			size, err = size+chunk.TotalUncompressedSize, errors.Join(err, checkPages(c.footer, chunk))
		}
	}
	c.rowBytes = min(max(size/r.group.NumRows(), 1), MaxPageBytes)
	return err
}

func (c *cursor[T]) Close() (err error) {
	for i := range c.stations {
		err = errors.Join(err, c.stations[i].close())
	}
	return err
}

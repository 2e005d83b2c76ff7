package parquet_test

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/connector/parquet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func TestMain(m *testing.M) { testmain.Run(m) }

const sample = "testdata/snappy.parquet"

func read[T any](t *testing.T, path string) ([]T, error) {
	return ramjet.NewPipeline().ReadFrom(parquet.Source[T](source.Files(path))).Collect(t.Context())
}

func write[T any](t *testing.T, to core.Sink[T], items ...T) error {
	p := ramjet.NewPipeline()
	p.ReadFrom(source.Items(items...)).WriteTo(to)
	return p.Run(t.Context())
}

func wantRead[T any](t *testing.T, path string, want ...T) {
	t.Helper()
	if got, err := read[T](t, path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v and the error %v, want %+v", path, got, err, want)
	}
}

func wantFailure[T any](t *testing.T, path, mention string) {
	t.Helper()
	_, err := read[T](t, path)
	expect.Error(t, err, mention)
}

type buyer struct {
	Name string `parquet:"name"`
}

type order struct {
	OrderID       string
	TotalCents    *int64
	Price         string
	PlacedAt, Due time.Time
	Count         int
	Big           uint64
	Nothing       *string
	Absent        int      `parquet:",optional"`
	Tags          []string `parquet:",list"`
	Buyer         buyer
}

var (
	due    = time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	orders = []order{
		{"A1", new(int64(2500)), "12.50", time.Date(2026, 3, 2, 9, 0, 0, 25e7, time.UTC), due, 1, math.MaxUint64, nil, 0, []string{"a", "b"}, buyer{"Zoë"}},
		{"A2", nil, "-0.01", time.UnixMilli(-500).UTC(), due, 2, 0, nil, 0, []string{}, buyer{"Jo"}},
		{"A3", new(int64(-300)), "3.00", time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), due, 300, 1, nil, 0, []string{"c"}, buyer{"Cy"}},
	}
)

func TestFilesFromArrow(t *testing.T) {
	for _, name := range []string{"snappy", "gzip-int96", "zstd-v2", "brotli"} {
		wantRead(t, "testdata/"+name+".parquet", orders...)
	}
	type price struct{ Price float64 }
	wantRead(t, sample, price{12.5}, price{-.01}, price{3})
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	dir := t.TempDir()
	expect.NoError(t, write(t, parquet.Sink[order](dir).Single("out"), orders...))
	wantRead(t, dir, orders...)

	type times struct {
		Micros time.Time `parquet:",timestamp(microsecond)"`
		Maybe  time.Time `parquet:",optional"`
		Took   time.Duration
		Labels map[string]int
	}
	want := []times{{Labels: map[string]int{}}, {due, due, time.Second, map[string]int{"a": 1}}}
	expect.NoError(t, write(t, parquet.Sink[times](dir).Single("out"), want...))
	wantRead(t, dir, want...)

	expect.Error(t, write(t, parquet.Sink[order](dir), order{}), "field PlacedAt is 0001-01-01")
	expect.Error(t, write(t, parquet.Sink[order](dir).Single("out.gz")), "own compression")
	expect.Error(t, write(t, parquet.Sink[struct{ C chan int }](dir)), "chan int")
}

func TestNothingIsSilentlyZeroOrCutOff(t *testing.T) {
	wantFailure[struct{ Total int }](t, sample, "is for the field Total")
	wantFailure[struct{ TotalCents int }](t, sample, `snappy.parquet, row 2: column "Total Cents": the value is null`)
	wantFailure[struct{ Count int8 }](t, sample, "row 3: column \"count\": 300 does not fit")
	wantFailure[struct{ Big int64 }](t, sample, "18446744073709551615 does not fit")
	wantFailure[struct{ Price int64 }](t, sample, "12.50 does not fit")
	wantFailure[struct{ PlacedAt int64 }](t, sample, "TIMESTAMP")
	wantFailure[struct{ Tags string }](t, sample, "nested or repeated")
	wantFailure[struct{ Tags []string }](t, sample, `",list"`)
	wantFailure[struct{ Buyer struct{ Name string } }](t, sample, "no column buyer.Name")
	wantFailure[struct{ Text string }](t, "testdata/huge-page.bin", "limit of 256 MiB")
	wantFailure[order](t, "testdata/make.py", "cannot be read as Parquet")
}

func TestNestedNullsAreBadRecords(t *testing.T) {
	type person struct {
		Age  *int64
		Nick *string
	}
	type stored struct {
		N      int64
		Buyer  *person
		Counts []*int64 `parquet:",list,optional"`
		Stock  map[string]*int64
	}
	one := new(int64(1))
	var rows []stored
	var want []int64
	for n := range int64(10_000) { // several batches, pages and row groups
		row := stored{n, &person{Age: one}, slices.Repeat([]*int64{one}, int(n%4)), map[string]*int64{"tea": one}}
		switch n % 7 {
		case 1:
			row.Buyer = nil
		case 2:
			row.Buyer.Age = nil
		case 3:
			row.Counts = append(row.Counts, nil)
		case 4:
			row.Stock["mug"] = nil
		case 5:
			row.Counts, row.Stock = nil, nil
			fallthrough
		default:
			want = append(want, n)
		}
		rows = append(rows, row)
	}
	path := filepath.Join(t.TempDir(), "in")
	expect.NoError(t, pq.WriteFile(path, rows, pq.MaxRowsPerRowGroup(6000), pq.PageBufferSize(1000)))

	type strict struct {
		N     int64
		Buyer struct {
			Age  int64
			Nick string `parquet:",optional"`
		}
		Counts []int64 `parquet:",list"`
		Stock  map[string]int64
	}
	wantFailure[strict](t, path, `row 2: column "Buyer": the value is null`)
	wantFailure[struct{ Buyer *struct{ Age int64 } }](t, path, `row 3: column "Buyer.Age": the value is null`)
	wantFailure[struct{ Buyer *struct{ Nick string } }](t, path, `row 1: column "Buyer.Nick": the value is null`)
	got, err := ramjet.NewPipeline().ReadFrom(parquet.Source[strict](source.Files(path))).DeadLetters(sink.Discard[core.DeadLetter]()).
		Map(func(s strict) int64 { return s.N }).Collect(t.Context())
	if expect.NoError(t, err); !slices.Equal(got, want) {
		t.Errorf("got %d rows, want %d; the first are %v", len(got), len(want), got[:min(len(got), 10)])
	}
	if all, err := read[stored](t, path); err != nil || len(all) != len(rows) {
		t.Errorf("pointers took %d rows, with the error %v", len(all), err)
	}
}

func TestBadRowsBecomeDeadLetters(t *testing.T) {
	type cents struct{ TotalCents int }
	var letters []string
	p := ramjet.NewPipeline()
	bad, rejects := p.Side[core.DeadLetter]()
	rejects.WriteTo(sink.Func(func(l core.DeadLetter) error {
		letters = append(letters, filepath.Base(l.Origin))
		return nil
	}))
	got, err := p.ReadFrom(parquet.Source[cents](source.Files(sample))).DeadLetters(bad).Collect(t.Context())
	if expect.NoError(t, err); fmt.Sprint(got, letters) != "[{2500} {-300}] [snappy.parquet:1]" {
		t.Errorf("got %v and the dead letters %v", got, letters)
	}
}

func TestRowGroupsAreSharedOut(t *testing.T) {
	type row struct {
		N    int64
		Text string
		Pair []int64
	}
	const rows = 10_000
	file, err := os.Create(filepath.Join(t.TempDir(), "in"))
	expect.NoError(t, err)
	w := pq.NewGenericWriter[row](file, pq.MaxRowsPerRowGroup(1500))
	for n := range int64(rows) {
		_, err := w.Write([]row{{n, fmt.Sprintf("%1000d", n), []int64{n, n}}})
		expect.NoError(t, err)
	}
	for _, closer := range []io.Closer{w, file} {
		expect.NoError(t, closer.Close())
	}
	got, err := ramjet.NewPipeline(ramjet.Parallelism(3)).ReadFrom(parquet.Source[row](source.Files(file.Name()))).
		Aggregate(aggregate.Sum(func(r row) int64 { return r.N + r.Pair[1] })).Collect(t.Context())
	if expect.NoError(t, err); got[0] != rows*(rows-1) {
		t.Errorf("the sum is %v", got)
	}
}

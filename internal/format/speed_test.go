//go:build unix

package format_test

import (
	"bufio"
	"encoding/csv"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	pq "github.com/parquet-go/parquet-go"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

const benchOrders = 400_000

// A contest is a format beside bare loops over its library. The reader returns the sum of the cents.
type contest struct {
	kind
	read  func(io.Reader) (int64, error)
	write func(io.Writer, []order) error
}

var contests = []contest{
	{kinds[0], readCSV, writeBareCSV},
	{kinds[1], readCSV, writeBareCSV},
	{kind{".csv.zst", csvSource, csvSink}, readCSV, writeBareCSV},
	{kind{".jsonl", linesSource, sink.JSONLines[order]}, func(r io.Reader) (int64, error) { return readJSON(r, false) }, writeJSONLines},
	{kind{".json", arraySource, nil}, func(r io.Reader) (int64, error) { return readJSON(r, true) }, func(w io.Writer, o []order) error { return json.MarshalWrite(w, o) }},
	{kinds[3], readParquet, writeParquet},
}

func BenchmarkRead(b *testing.B) {
	benchmarkRead(b, func(b *testing.B, from source.FileSource[order]) []int64 {
		sums, err := ramjet.NewPipeline().ReadFrom(from).Aggregate(aggregate.Sum(func(o order) int64 { return o.Cents })).Collect(b.Context())
		expect.NoError(b, err)
		return sums
	})
}

// BenchmarkReadInOrder has a sink that needs the records in order, so one processor reads them.
func BenchmarkReadInOrder(b *testing.B) {
	benchmarkRead(b, func(b *testing.B, from source.FileSource[order]) []int64 {
		p, sum := ramjet.NewPipeline(), int64(0)
		p.ReadFrom(from).WriteTo(sink.Func(func(o order) error { sum += o.Cents; return nil }))
		expect.NoError(b, p.Run(b.Context()))
		return []int64{sum}
	})
}

func benchmarkRead(b *testing.B, sumCents func(*testing.B, source.FileSource[order]) []int64) {
	for _, c := range contests {
		b.Run(c.extension[1:], func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "in"+c.extension)
			expect.NoError(b, c.writeFile(path, manyOrders(benchOrders)))
			const want = int64(benchOrders) * (benchOrders - 1) / 2
			compare(b, func() {
				sum, err := c.readFile(path)
				expect.NoError(b, err)
				wantItems(b, []int64{sum}, want)
			}, func() { wantItems(b, sumCents(b, c.source(source.Files(path))), want) })
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	orders := manyOrders(benchOrders)
	for _, c := range contests {
		if c.sink == nil {
			continue
		}
		b.Run(c.extension[1:], func(b *testing.B) {
			compare(b, func() { expect.NoError(b, c.writeFile(filepath.Join(b.TempDir(), "out"+c.extension), orders)) }, func() {
				p := ramjet.NewPipeline()
				p.ReadFrom(source.Items(orders...)).Rebalance().WriteTo(c.sink(b.TempDir()).Extension(c.extension))
				expect.NoError(b, p.Run(b.Context()))
			})
		})
	}
}

// compare sets the cores itself, since the flag -cpu does not reach the first run of a benchmark that has b.Loop.
func compare(b *testing.B, bare, pipeline func()) {
	for cores := 1; cores <= 2; cores++ {
		b.Run("cores="+strconv.Itoa(cores), func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
			measure(b, bare, pipeline)
		})
	}
}

// measure reports a pipeline's speed as a multiple of the bare loop's, by the clock and by CPU time, and the cores that it kept busy.
func measure(b *testing.B, bare, pipeline func()) {
	var wall, cpu [2]time.Duration
	for b.Loop() {
		for i, run := range []func(){bare, pipeline} {
			runtime.GC()
			began, used := time.Now(), cpuTime(b)
			run()
			wall[i], cpu[i] = wall[i]+time.Since(began), cpu[i]+cpuTime(b)-used
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N)*benchOrders/wall[1].Seconds()/1e6, "M-records/s")
	b.ReportMetric(wall[0].Seconds()/wall[1].Seconds(), "x-bare")
	b.ReportMetric(cpu[0].Seconds()/cpu[1].Seconds(), "x-bare-cpu")
	b.ReportMetric(cpu[1].Seconds()/wall[1].Seconds(), "busy-cores")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	expect.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (c contest) readFile(path string) (_ int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	var r io.Reader = f
	switch filepath.Ext(path) {
	case ".gz":
		r, err = gzip.NewReader(f)
	case ".zst":
		r, err = zstd.NewReader(f, zstd.WithDecoderConcurrency(1))
	}
	if err != nil {
		return 0, err
	}
	return c.read(r)
}

func (c contest) writeFile(path string, orders []order) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(f, 64<<10)
	var packer io.WriteCloser
	switch filepath.Ext(path) {
	case ".gz":
		packer = gzip.NewWriter(buffered)
	case ".zst":
		packer, err = zstd.NewWriter(buffered, zstd.WithEncoderConcurrency(1))
	default:
		err = c.write(buffered, orders)
	}
	if err == nil && packer != nil {
		err = errors.Join(c.write(packer, orders), packer.Close())
	}
	return errors.Join(err, buffered.Flush(), f.Sync(), f.Close())
}

func readCSV(from io.Reader) (sum int64, _ error) {
	r := csv.NewReader(bufio.NewReaderSize(from, 64<<10))
	r.ReuseRecord = true
	_, err := r.Read()
	for err == nil {
		var row []string
		if row, err = r.Read(); err == nil {
			var errs [4]error
			o := order{OrderID: row[0], Customer: row[1]}
			o.Cents, errs[0] = strconv.ParseInt(row[2], 10, 64)
			o.Amount, errs[1] = strconv.ParseFloat(row[3], 64)
			o.Placed, errs[2] = time.Parse(time.RFC3339, row[4])
			o.Paid, errs[3] = strconv.ParseBool(row[5])
			sum, err = sum+o.Cents, errors.Join(errs[:]...)
		}
	}
	return sum, unlessEOF(err)
}

func writeBareCSV(to io.Writer, orders []order) error {
	w := csv.NewWriter(to)
	err := w.Write(strings.Split(strings.TrimSpace(header), ","))
	for i := 0; i < len(orders) && err == nil; i++ {
		o := &orders[i]
		err = w.Write([]string{o.OrderID, o.Customer, strconv.FormatInt(o.Cents, 10), strconv.FormatFloat(o.Amount, 'f', -1, 64), o.Placed.Format(time.RFC3339Nano), strconv.FormatBool(o.Paid)})
	}
	w.Flush()
	return errors.Join(err, w.Error())
}

func readJSON(from io.Reader, array bool) (sum int64, err error) {
	in := jsontext.NewDecoder(bufio.NewReaderSize(from, 64<<10))
	if array {
		_, err = in.ReadToken()
	}
	for o := new(order); err == nil && in.PeekKind() != ']'; sum += o.Cents {
		*o = order{}
		err = json.UnmarshalDecode(in, o)
	}
	return sum, unlessEOF(err)
}

func writeJSONLines(to io.Writer, orders []order) (err error) {
	out := jsontext.NewEncoder(to)
	for i := 0; i < len(orders) && err == nil; i++ {
		err = json.MarshalEncode(out, &orders[i])
	}
	return err
}

func readParquet(from io.Reader) (sum int64, err error) {
	r, orders := pq.NewGenericReader[order](from.(io.ReaderAt)), make([]order, 1024)
	for n := 0; err == nil; {
		n, err = r.Read(orders)
		for i := range n {
			sum += orders[i].Cents
		}
	}
	return sum, errors.Join(unlessEOF(err), r.Close())
}

func writeParquet(to io.Writer, orders []order) error {
	w := pq.NewGenericWriter[order](to, pq.Compression(&pq.Snappy), pq.MaxRowsPerRowGroup(100_000))
	for batch := range slices.Chunk(orders, 1024) {
		if _, err := w.Write(batch); err != nil {
			return err
		}
	}
	return w.Close()
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

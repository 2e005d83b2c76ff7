package format_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/connector/parquet"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

// A kind is a format, with its source and its sink.
type kind struct {
	extension string
	source    func(source.FileSource[string]) source.FileSource[order]
	sink      func(dir string) sink.Files[order]
}

func csvSource(f source.FileSource[string]) source.FileSource[order]   { return f.CSV[order]() }
func linesSource(f source.FileSource[string]) source.FileSource[order] { return f.JSONLines[order]() }
func arraySource(f source.FileSource[string]) source.FileSource[order] { return f.JSONArray[order]() }
func csvSink(dir string) sink.Files[order]                             { return sink.CSV[order](dir) }

var kinds = []kind{
	{".csv", csvSource, csvSink},
	{".csv.gz", csvSource, csvSink},
	{".jsonl.zst", linesSource, sink.JSONLines[order]},
	{".parquet", parquet.Source[order], parquet.Sink[order]},
}

func (k kind) save(t testing.TB, orders []order) source.FileSource[order] {
	dir := t.TempDir()
	check(t, write(t, k.sink(dir).Single("in"+k.extension), orders...))
	return k.source(source.Files(dir))
}

// runWithFailures runs a job whose stage fails several times on the way through so many orders.
func runWithFailures(t *testing.T, orders int, build func(p *ramjet.Pipeline, stumble func(order) (order, error))) {
	var seen atomic.Int64
	definition := ramjet.Define("copy", func(p *ramjet.Pipeline, _ struct{}) error {
		build(p, func(o order) (order, error) {
			switch n := int(seen.Add(1)); {
			case n%(orders/4) == 0 && n <= orders:
				return o, errors.New("stumbled")
			case n%(orders/40) == 0:
				time.Sleep(2 * time.Millisecond) // for a snapshot
			}
			return o, nil
		})
		return nil
	})
	member, err := ramjet.Start(t.Context(), ramjet.Config{
		Store: store.NewMemory(), Jobs: []ramjet.Definition{definition}, Options: []ramjet.Option{ramjet.Parallelism(3)}, Logger: slog.New(slog.DiscardHandler),
	})
	check(t, err)
	defer func() { check(t, member.Close()) }()
	job, err := member.Submit(t.Context(), definition, struct{}{}, ramjet.JobConfig{SnapshotInterval: time.Millisecond, RetryDelay: time.Microsecond, Retries: 10})
	check(t, err)
	check(t, job.Wait(t.Context()))
	if seen.Load() > 7*int64(orders)/4 {
		t.Logf("%d orders were read for %d, so few snapshots were taken", seen.Load(), orders)
	}
}

func TestEachRecordIsCopiedOnceThroughRestarts(t *testing.T) {
	orders := manyOrders(40_000)
	for _, k := range kinds {
		t.Run(k.extension, func(t *testing.T) {
			in, single, rolled := k.save(t, orders), t.TempDir(), t.TempDir()
			runWithFailures(t, len(orders), func(p *ramjet.Pipeline, stumble func(order) (order, error)) {
				stage := p.ReadFrom(in).TryMap(stumble)
				stage.WriteTo(k.sink(single).Single("out" + k.extension))
				stage.WriteTo(k.sink(rolled).Extension(k.extension).RollBySize(100_000))
			})
			wantRead(t, k.source(source.Files(single).Glob("**")), orders...)
			got, err := read(t, k.source(source.Files(rolled).Glob("*"+k.extension)))
			check(t, err)
			wantItems(t, slices.SortedFunc(slices.Values(got), func(a, b order) int { return cmp.Compare(a.Cents, b.Cents) }), orders...)
			wantRead(t, k.save(t, nil))
		})
	}
}

func TestLargeFilesResumeWhereOrderDoesNotMatter(t *testing.T) {
	orders := manyOrders(160_000)
	array, err := json.Marshal(orders[:20_000])
	check(t, err)
	for name, c := range map[string]struct {
		in source.FileSource[order]
		n  int
	}{"CSV in ranges": {kinds[0].save(t, orders), len(orders)}, "JSON array": {arraySource(file(t, string(array))), 20_000}} {
		t.Run(name, func(t *testing.T) {
			var sums []int64
			runWithFailures(t, c.n, func(p *ramjet.Pipeline, stumble func(order) (order, error)) {
				p.ReadFrom(c.in).TryMap(stumble).Aggregate(aggregate.Sum(func(o order) int64 { return o.Cents + 1 })).WriteTo(into(&sums))
			})
			wantItems(t, slices.Compact(sums), int64(c.n)*int64(c.n+1)/2)
		})
	}
}

func TestWatcherReadsRecordsAsTheyAreFinished(t *testing.T) {
	path := save(t, "in.csv", "Orders\n\n"+header+row1)
	add := func(name, text string) {
		f, err := os.OpenFile(filepath.Join(filepath.Dir(path), name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		check(t, err)
		_, err = f.WriteString(text)
		check(t, errors.Join(err, f.Close()))
	}
	customers := make(chan string, 10)
	definition := ramjet.Define("watch", func(p *ramjet.Pipeline, _ struct{}) error {
		p.ReadFrom(source.FileWatcher(filepath.Dir(path)).CSV[order]()).WriteTo(sink.Func(func(o order) error {
			customers <- o.Customer
			return nil
		}))
		return nil
	})
	member, err := ramjet.Start(t.Context(), ramjet.Config{Store: store.NewMemory(), Jobs: []ramjet.Definition{definition}, Logger: slog.New(slog.DiscardHandler)})
	check(t, err)
	defer func() { check(t, member.Close()) }()
	job, err := member.Submit(t.Context(), definition, struct{}{}, ramjet.JobConfig{Retries: -1})
	check(t, err)
	expect := func(want string) {
		t.Helper()
		select {
		case got := <-customers:
			wantItems(t, []string{got}, want)
		case <-time.After(20 * time.Second):
			t.Fatalf("%q never came", want)
		}
	}

	add("old.csv.gz", "not read")
	add("in.csv", row2+"A3,\"first\n")
	expect("Smith, J")
	check(t, job.Restart(t.Context()))
	add("in.csv", "second\",1,1,2026-01-01,no\n")
	expect("first\nsecond")
	check(t, os.Rename(path, path+".1"))
	add("in.csv", "Paid;Placed;Amount;Cents;Customer;Order ID\nno;1 Jan 2026;1;1;Cy;A4\n")
	expect("Cy")
	add("other.csv", strings.Replace(cleanCSV, "Cents", "Sum", 1))
	wantError(t, job.Wait(t.Context()), "other.csv", "field Cents")
}

func TestWatcherReadsJSONLinesButNoWholeFiles(t *testing.T) {
	dir := filepath.Dir(save(t, "in", object2+"\n"+object1))
	for o, err := range newPipeline().ReadFrom(source.FileWatcher(dir).From(source.FromOldest).JSONLines[order]()).All(t.Context()) {
		check(t, err)
		wantItems(t, []order{o}, cleanOrders[1])
		break
	}
	wantError(t, failure(t, source.FileWatcher(dir).JSONArray[order]()), "FileWatcher reads only")
	wantError(t, failure(t, source.FileWatcher(dir).Glob("*.gz")), "does not read compressed")
}

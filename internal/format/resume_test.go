package format_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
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
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/metrics"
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
	expect.NoError(t, write(t, k.sink(dir).Single("in"+k.extension), orders...))
	return k.source(source.Files(dir))
}

// runWithFailures runs a job on so many orders. Three times on the way it takes a snapshot, and fails a little later.
// It returns how far the source was at the end.
func runWithFailures(t *testing.T, members, orders int, build func(p *ramjet.Pipeline, stumble func(order) (order, error))) metrics.Stage {
	var seen, crawlFrom atomic.Int64
	var fail atomic.Bool
	definition := ramjet.Define("copy", func(p *ramjet.Pipeline, _ struct{}) error {
		build(p, func(o order) (order, error) {
			if n := seen.Add(1); n > crawlFrom.Load() && n%32 == 0 {
				time.Sleep(time.Millisecond)
			}
			if fail.Swap(false) {
				return o, errors.New("stumbled")
			}
			return o, nil
		})
		return nil
	})
	memory := store.NewMemory()
	var member *ramjet.Member
	for i := range members {
		cfg := ramjet.Config{
			Name: fmt.Sprint("m", i), Store: memory, Jobs: []ramjet.Definition{definition},
			Options: []ramjet.Option{ramjet.Parallelism(1)}, Logger: slog.New(slog.DiscardHandler),
		}
		if members > 1 {
			cfg.Store = memory.Shared()
		}
		started, err := ramjet.Start(t.Context(), cfg)
		expect.NoError(t, err)
		defer func() { expect.NoError(t, started.Close()) }()
		member = started
	}
	job, err := member.Submit(t.Context(), definition, struct{}{}, ramjet.JobConfig{SnapshotInterval: time.Hour, RetryDelay: time.Microsecond, Retries: 10})
	expect.NoError(t, err)
	runTo := func(n int) {
		crawlFrom.Store(int64(n))
		for deadline := time.Now().Add(20 * time.Second); seen.Load() < int64(n); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the job has read only %d of %d orders", seen.Load(), n)
			}
		}
	}
	for step := 1; step <= 3; step++ {
		if runTo(step * orders / 4); job.Snapshot(t.Context()) != nil { // a slow machine has let the job end
			break
		}
		runTo(step*orders/4 + orders/10)
		fail.Store(true)
	}
	crawlFrom.Store(math.MaxInt64)
	expect.NoError(t, job.Wait(t.Context()))
	return filesStage(t, job)
}

func TestEachRecordIsCopiedOnceThroughRestarts(t *testing.T) {
	orders := manyOrders(30_000)
	for _, k := range kinds {
		t.Run(k.extension, func(t *testing.T) {
			in, single, rolled := k.save(t, orders), t.TempDir(), t.TempDir()
			files := runWithFailures(t, 1, len(orders), func(p *ramjet.Pipeline, stumble func(order) (order, error)) {
				stage := p.ReadFrom(in).TryMap(stumble)
				stage.WriteTo(k.sink(single).Single("out" + k.extension))
				stage.WriteTo(k.sink(rolled).Extension(k.extension).RollBySize(100_000))
			})
			wantAllRead(t, files)
			wantRead(t, k.source(source.Files(single).Glob("**")), orders...)
			got, err := read(t, k.source(source.Files(rolled).Glob("*"+k.extension)))
			expect.NoError(t, err)
			wantItems(t, slices.SortedFunc(slices.Values(got), func(a, b order) int { return cmp.Compare(a.Cents, b.Cents) }), orders...)
			wantRead(t, k.save(t, nil))
		})
	}
}

func TestAClusterSharesLargeFilesThroughRestarts(t *testing.T) {
	orders := manyOrders(160_000)
	array, err := json.Marshal(orders[:20_000])
	expect.NoError(t, err)
	for name, c := range map[string]struct {
		in source.FileSource[order]
		n  int
	}{
		"CSV in ranges": {kinds[0].save(t, orders), len(orders)},
		"Parquet":       {kinds[3].save(t, orders), len(orders)},
		"JSON array":    {arraySource(file(t, string(array))), 20_000},
	} {
		t.Run(name, func(t *testing.T) {
			var sums []int64
			files := runWithFailures(t, 2, c.n, func(p *ramjet.Pipeline, stumble func(order) (order, error)) {
				p.ReadFrom(c.in).TryMap(stumble).Aggregate(aggregate.Sum(func(o order) int64 { return o.Cents + 1 })).WriteTo(into(&sums))
			})
			wantAllRead(t, files)
			wantItems(t, slices.Compact(sums), int64(c.n)*int64(c.n+1)/2)
		})
	}
}

func TestWatcherReadsRecordsAsTheyAreFinished(t *testing.T) {
	path := save(t, "in.csv", "Orders\n\n"+header+row1)
	add := func(name, text string) {
		f, err := os.OpenFile(filepath.Join(filepath.Dir(path), name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		expect.NoError(t, err)
		_, err = f.WriteString(text)
		expect.NoError(t, errors.Join(err, f.Close()))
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
	expect.NoError(t, err)
	defer func() { expect.NoError(t, member.Close()) }()
	job, err := member.Submit(t.Context(), definition, struct{}{}, ramjet.JobConfig{Retries: -1})
	expect.NoError(t, err)
	await := func(want string) {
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
	await("Smith, J")
	expect.NoError(t, job.Restart(t.Context()))
	add("in.csv", "second\",1,1,2026-01-01,no\n")
	await("first\nsecond")
	expect.NoError(t, os.Rename(path, path+".1"))
	add("in.csv", "Paid;Placed;Amount;Cents;Customer;Order ID\nno;1 Jan 2026;1;1;Cy;A4\n")
	await("Cy")
	add("other.csv", strings.Replace(cleanCSV, "Cents", "Sum", 1))
	expect.Error(t, job.Wait(t.Context()), "other.csv", "field Cents")
}

func TestWatcherReadsJSONLinesButNoWholeFiles(t *testing.T) {
	dir := filepath.Dir(save(t, "in", object2+"\n"+object1))
	for o, err := range newPipeline().ReadFrom(source.FileWatcher(dir).From(source.FromOldest).JSONLines[order]()).All(t.Context()) {
		expect.NoError(t, err)
		wantItems(t, []order{o}, cleanOrders[1])
		break
	}
	expect.Error(t, failure(t, source.FileWatcher(dir).JSONArray[order]()), "FileWatcher reads only")
	expect.Error(t, failure(t, source.FileWatcher(dir).Glob("*.gz")), "does not read compressed")
}

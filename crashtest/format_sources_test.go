package crashtest

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/connector/parquet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// manyItems are more than a source gives in one fill.
const manyItems = 2500

// sourceStages have the sources that end. The remote ones read the member's own Hazelcast port.
func (v *visit) sourceStages(p *ramjet.Pipeline) []ramjet.Stage[string] {
	files := source.Files("in")
	return []ramjet.Stage[string]{
		v.digest(p, "items", source.Items(numbers(manyItems)...), 1),
		v.digest(p, "text files", files.Glob("*.txt"), 1),
		v.digest(p, "compressed file", files.Glob("*.gz"), 1),
		v.digest(p, "Parquet file", parquet.Source[event](files.Glob("*.parquet")), 1),
		v.digest(p, "map", source.Map[int, int]("squares"), 10),
		v.digest(p, "list", source.List[int]("numbers"), 1),
		v.digest(p, "remote map", source.RemoteMap[int, int]("squares").ClientConfig(v.ownPort()), 10),
		v.digest(p, "remote list", source.RemoteList[int]("numbers").ClientConfig(v.ownPort()), 1),
		v.read(p, "partitions", partitioned(), 20),
		v.read(p, "acknowledged partitions", partitioned().Committed(func(_ context.Context, _ *int, name string, at int) error {
			if name == "short" && at == 0 {
				return v.emit("the short partition is acknowledged")
			}
			return nil
		}), 20),
	}
}

func (v *visit) ownPort() hazelcast.ClientConfig {
	return hazelcast.ClientConfig{Addresses: []string{v.HazelcastAddress()}}
}

// digest gives one line, which shows whether each of a source's items was read once.
func (v *visit) digest[T any](p *ramjet.Pipeline, name string, from core.Source[T], enough int64) ramjet.Stage[string] {
	checksum := func(item T) int64 { return int64(crc32.ChecksumIEEE(fmt.Append(nil, item))) }
	totals := v.read(p, name, from, enough).Aggregate(aggregate.Both(aggregate.Count[T](), aggregate.Sum(checksum))).Named(name + " digest")
	return totals.Map(func(total aggregate.Pair[int64, int64]) string { return fmt.Sprint(name, total) })
}

func numbers(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// partitioned is saved as Kafka's source is. Its partitions count down, and the short one ends before halfway.
func partitioned() source.Partitioned[*int, int, string] {
	return source.TimestampedStream("partitions", atZero).Partitions(
		func(context.Context, *int) (map[string]int, error) {
			return map[string]int{"short": 3, "long": 60}, nil
		},
		func(_ context.Context, _ *int, name string, left *int, buf *source.TimestampedBuffer[string]) error {
			buf.AddUnixMilli(fmt.Sprint(name, *left), 0)
			if *left--; *left == 0 {
				buf.Close()
			}
			return nil
		})
}

func writeInputs(t *testing.T) {
	var text, compressed bytes.Buffer
	events := make([]event, 4*manyItems)
	for i := range events {
		events[i].Size = int64(i % 100)
	}
	for i := range manyItems {
		fmt.Fprintln(&text, i, strings.Repeat("x", 200))
	}
	zipper := gzip.NewWriter(&compressed)
	_, err := zipper.Write(text.Bytes())
	check(t, errors.Join(err, zipper.Close(), os.Mkdir("in", 0o700), pq.WriteFile("in/a.parquet", events, pq.Compression(&pq.Zstd))))
	for name, contents := range map[string][]byte{
		"part-1.txt": text.Bytes(), "part-2.txt": []byte("unread\n"), "a.gz": compressed.Bytes(), "a.log": logLines(0),
	} {
		check(t, os.WriteFile(filepath.Join("in", name), contents, 0o600))
	}
	backdateInputs(t)
}

// backdateInputs gives the files the times at which they were listed.
func backdateInputs(t *testing.T) {
	paths, err := filepath.Glob("in/*")
	check(t, err)
	for _, path := range paths {
		check(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	}
}

const halfOfLog = 20

func logLines(from int) (text []byte) {
	for i := range halfOfLog {
		text = fmt.Appendln(text, "line", from+i, strings.Repeat("x", 100))
	}
	return text
}

func (v *visit) appendToLog() {
	log, err := os.OpenFile("in/a.log", os.O_APPEND|os.O_WRONLY, 0)
	check(v.T, err)
	_, err = log.Write(logLines(halfOfLog))
	check(v.T, errors.Join(err, log.Close()))
}

func (v *visit) writeFiles(events ramjet.Stage[event]) {
	printed(events).WriteTo(v.leftPrepared(sink.Lines("out/parts").RollBySize(1000)))
	printed(events).WriteTo(sink.Lines("out/single").Single("all.txt"))
	events.WriteTo(parquet.Sink[event]("out/parquet").Single("all.parquet"))
}

func (v *visit) describeFiles() []string {
	p := ramjet.NewPipeline()
	labelled := func(dir string) ramjet.Stage[string] {
		return p.ReadFrom(source.Files(dir)).Map(func(line string) string { return dir + line })
	}
	lines, err := printed(p.ReadFrom(parquet.Source[event](source.Files("out/parquet")))).
		Merge(labelled("out/parts"), labelled("out/single")).Collect(v.Context())
	check(v.T, err)
	return lines
}

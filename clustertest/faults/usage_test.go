//go:build unix

package faults

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ramjet/ramjet"
)

// A usage is how much a member has of each resource at one moment.
type usage [len(resources)]int64

// A resource is flat if it grows by no more than a tenth and its slack, which allows for the work in flight.
var resources = [...]struct {
	name  string
	slack int64
}{
	{"live heap, KiB", 16 << 10}, // mostly NATS's buffers for its blocks, of up to 8 MiB each
	{"of it in small objects, KiB", 256},
	{"goroutines", 20},
	{"open files", 10},
	{"data directory, KiB", 16 << 10},
}

var measure = control[string, usage]{"usage", func(_ context.Context, _ *ramjet.Member, dir string) (usage, error) {
	runtime.GC()
	runtime.GC() // which empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	var small uint64
	for _, class := range memory.BySize {
		if class.Size < valueSize {
			small += uint64(class.Size) * (class.Mallocs - class.Frees)
		}
	}
	files, err := os.ReadDir("/dev/fd")
	return usage{int64(memory.HeapAlloc >> 10), int64(small >> 10), int64(runtime.NumGoroutine()), int64(len(files)), sizeOfTree(dir) >> 10}, err
}}

// sizeOfTree leaves out the files that vanish as it looks.
func sizeOfTree(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}

// A usageLog has each member's usage over time.
type usageLog struct {
	*cluster
	began   time.Time
	samples map[*node][]usage
}

func newUsageLog(c *cluster) *usageLog { return &usageLog{c, time.Now(), map[*node][]usage{}} }

// sample leaves out a member that is down.
func (l *usageLog) sample(ctx context.Context) {
	line := time.Since(l.began).Round(time.Second).String()
	for _, n := range l.all() {
		if u, err := measure.ask(ctx, n, n.config.Dir); err == nil {
			l.samples[n] = append(l.samples[n], u)
			line += fmt.Sprintf("  %s %v", n.config.Name, u)
		}
	}
	l.Log(line)
}

// checkFlat compares the last third of the run with the second. The first is for caches and logs to fill.
func (l *usageLog) checkFlat() {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprintln(table, "\tmedian of\tfirst third\tsecond\tlast\tpeak\t")
	for _, n := range l.all() {
		for i, resource := range resources {
			var series []int64
			for _, u := range l.samples[n] {
				series = append(series, u[i])
			}
			third := len(series) / 3
			if third == 0 {
				l.Fatalf("%s has only %d samples", n.config.Name, len(series))
			}
			first, second, last := median(series[:third]), median(series[third:2*third]), median(series[2*third:])
			_, _ = fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\t\n", n.config.Name, resource.name, first, second, last, slices.Max(series))
			if last > second+second/10+resource.slack {
				l.Errorf("%s: %s: grew from %d to %d", n.config.Name, resource.name, second, last)
			}
		}
	}
	_ = table.Flush()
	l.Log("\n" + text.String())
}

func median(series []int64) int64 { return slices.Sorted(slices.Values(series))[len(series)/2] }

package format_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/metrics"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

func filesStage(t *testing.T, job *ramjet.Job) metrics.Stage {
	reading, err := job.Metrics(t.Context())
	expect.NoError(t, err)
	i := slices.IndexFunc(reading.Stages, func(s metrics.Stage) bool { return s.Name == "files" })
	if i < 0 {
		return metrics.Stage{}
	}
	return reading.Stages[i]
}

// wantAllRead allows a total of 0, since a source that ended before the job's last restart has nothing to tell.
func wantAllRead(t *testing.T, files metrics.Stage) {
	t.Helper()
	if files.Name == "" || files.Done != files.Total {
		t.Errorf("the stage %q has read %d of %d bytes", files.Name, files.Done, files.Total)
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for", what)
		}
	}
}

// The job finishes one file, and crawls from a quarter of the way through the next until it has been restarted.
func TestProgressCountsBytesOnDiskThroughARestart(t *testing.T) {
	const first, second = 1000, 60_000
	for i, k := range kinds {
		t.Run(k.extension, func(t *testing.T) {
			dir, size := t.TempDir(), int64(0)
			for i, n := range []int{first, second} {
				name := fmt.Sprint(i, k.extension)
				expect.NoError(t, write(t, k.sink(dir).Single(name), manyOrders(n)...))
				info, err := os.Stat(filepath.Join(dir, name))
				expect.NoError(t, err)
				size += info.Size()
			}
			from := k.source(source.Files(dir))
			if i == 1 {
				from = from.AsStream()
			}
			var seen atomic.Int64
			var hurry atomic.Bool
			definition := ramjet.Define("read", func(p *ramjet.Pipeline, _ struct{}) error {
				p.ReadFrom(from).WriteTo(sink.Func(func(order) error {
					if seen.Add(1) > first+second/4 && !hurry.Load() {
						time.Sleep(20 * time.Microsecond)
					}
					return nil
				}))
				return nil
			})
			member, err := ramjet.Start(t.Context(), ramjet.Config{Store: store.NewMemory(), Jobs: []ramjet.Definition{definition}, Logger: slog.New(slog.DiscardHandler)})
			expect.NoError(t, err)
			defer func() { expect.NoError(t, member.Close()) }()
			job, err := member.Submit(t.Context(), definition, struct{}{}, ramjet.JobConfig{})
			expect.NoError(t, err)
			await(t, "some orders", func() bool { return seen.Load() > first+second/4 })
			if files := filesStage(t, job); files.Total != size || files.Done < size/8 || files.Done > size {
				t.Errorf("a quarter of the way, it has read %d of %d bytes; the files have %d", files.Done, files.Total, size)
			}
			restarted := job.Restart(t.Context()) == nil // or a slow machine has let the job end
			hurry.Store(true)
			expect.NoError(t, job.Wait(t.Context()))
			files := filesStage(t, job)
			if wantAllRead(t, files); files.Total != size && (files.Total != 0 || !restarted) {
				t.Errorf("the total is %d bytes, want %d", files.Total, size)
			}
		})
	}
}

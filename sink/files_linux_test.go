package sink_test

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
)

// limitFileSize stands in for a full disk: until the test ends, no file can grow past the size.
func limitFileSize(t *testing.T, size uint64) {
	var old syscall.Rlimit
	expect.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	expect.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: old.Max}))
	t.Cleanup(func() { expect.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) })
}

func TestAFailedWriteNamesTheFile(t *testing.T) {
	limitFileSize(t, 8<<20)
	dir, single := withOldReport(t)
	for _, to := range []sink.Files[string]{single, sink.Lines(dir)} {
		err := write(t, to, strings.Repeat("x", 9<<20))
		if expect.Error(t, err, dir, hidden, "run_files_"); !errors.Is(err, syscall.EFBIG) {
			t.Errorf("got %v, want the system's error", err)
		}
		expect.Items(t, contents(t, dir), "old")
		wantNoLitter(t, dir)
	}
}

package jetstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/storetest"
)

// writerDirVariable turns the test binary into a writer on that directory.
const writerDirVariable = "RAMJET_TEST_WRITER_DIR"

func roundName(round int) string { return fmt.Sprintf("%06d", round) }

func roundBlob(round int) []byte {
	if round%4 == 0 {
		return storetest.Noise(byte(round), chunkSize+1000)
	}
	return storetest.Noise(byte(round), 1000)
}

// lastRound returns the last round that a writer committed.
func lastRound(ctx context.Context, s store.Store) (int, store.Revision, error) {
	record, err := s.Get(ctx, "round")
	if err != nil || record.Revision == 0 {
		return 0, 0, err
	}
	round, err := strconv.Atoi(string(record.Value))
	return round, record.Revision, err
}

// writeUntilKilled imitates snapshots. A round writes a blob and an entry,
// commits, retires the round before, and is then acknowledged on stdout.
func writeUntilKilled(dir string) {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	ctx := context.Background()
	fmt.Println(0)
	s, err := Embedded{Dir: dir}.Open(ctx)
	must(err)
	log, err := s.Claim(ctx, "log")
	must(err)
	round, revision, err := lastRound(ctx, s)
	must(err)
	for {
		round++
		name := roundName(round)
		must(s.PutBlob(ctx, name, bytes.NewReader(roundBlob(round))))
		_, err = log.Append(ctx, []byte(name))
		must(err)
		revision, err = s.Put(ctx, "round", []byte(name), revision)
		must(err)

		must(s.DeleteBlob(ctx, roundName(round-1)))
		scratch, err := s.Put(ctx, "scratch/"+name, nil, 0)
		must(err)
		must(s.Delete(ctx, "scratch/"+name, scratch))
		fmt.Println(round)
	}
}

// A writer is a child process that runs writeUntilKilled.
type writer struct {
	t            *testing.T
	process      *exec.Cmd
	lines        *bufio.Scanner
	acknowledged []int
}

// startWriter returns as the writer is about to open the store.
func startWriter(t *testing.T, dir string) *writer {
	binary, err := os.Executable()
	check(t, err)
	process := exec.CommandContext(t.Context(), binary)
	process.Env, process.Stderr = append(os.Environ(), writerDirVariable+"="+dir), os.Stderr
	stdout, err := process.StdoutPipe()
	check(t, err)
	check(t, process.Start())
	w := &writer{t: t, process: process, lines: bufio.NewScanner(stdout)}
	if !w.lines.Scan() {
		t.Fatal("the writer did not start")
	}
	return w
}

func (w *writer) readRound() bool {
	if !w.lines.Scan() {
		return false
	}
	round, err := strconv.Atoi(w.lines.Text())
	check(w.t, err)
	w.acknowledged = append(w.acknowledged, round)
	return true
}

func (w *writer) awaitRounds(n int) {
	for range n {
		if !w.readRound() {
			w.t.Fatal("the writer ended by itself")
		}
	}
}

func (w *writer) kill() {
	check(w.t, w.process.Process.Kill())
	for w.readRound() {
	}
	const panicked = 2
	if err := w.process.Wait(); w.process.ProcessState.ExitCode() == panicked {
		w.t.Fatalf("the writer ended by itself: %v", err)
	}
}

func TestKillingTheProcessLosesNoAcknowledgedWrite(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	var acknowledged []int
	for _, rounds := range []int{0, 0, 0, 1, 3, 0, 4, 7, 0, 2, 5, 9} { // zero kills it near Open
		w := startWriter(t, dir)
		w.awaitRounds(rounds)
		time.Sleep(time.Duration(random.Int64N(int64(12 * time.Millisecond)))) // any moment must do
		w.kill()
		acknowledged = append(acknowledged, w.acknowledged...)

		// Check a copy, so that the next writer has to recover too.
		image := t.TempDir()
		check(t, os.CopyFS(image, os.DirFS(dir)))
		checkRounds(t, image, acknowledged)
	}
}

func checkRounds(t *testing.T, dir string, acknowledged []int) {
	s, ctx := open(t, dir), t.Context()
	committed, _, err := lastRound(ctx, s)
	check(t, err)
	if committed > 0 {
		wantBlob(t, s, roundName(committed), roundBlob(committed))
	}
	blobs, err := s.Blobs(ctx, "")
	check(t, err)
	keys, err := s.Keys(ctx, "scratch/")
	check(t, err)
	log, err := s.Claim(ctx, "log")
	check(t, err)
	logged := map[string]bool{}
	check(t, log.Replay(ctx, 0, func(_ store.Sequence, entry []byte) error { logged[string(entry)] = true; return nil }))

	for _, round := range acknowledged {
		if round > committed || !logged[roundName(round)] {
			t.Fatalf("round %d is lost: the record has %d, and the log %v", round, committed, logged)
		}
		if slices.Contains(blobs, roundName(round-1)) || slices.Contains(keys, "scratch/"+roundName(round)) {
			t.Fatalf("what round %d deleted is back: blobs %v, keys %v", round, blobs, keys)
		}
	}
	for _, name := range blobs {
		round, err := strconv.Atoi(name)
		check(t, err)
		wantBlob(t, s, name, roundBlob(round))
	}
	uploads, err := sessionOf(t, s).subjectsOf(ctx, chunkStream)
	check(t, err)
	if len(uploads) != len(blobs) {
		t.Fatalf("blobs %v have the chunks %v", blobs, uploads)
	}
	check(t, s.Close())
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestAnInterruptedBlobLeavesNoChunks(t *testing.T) {
	dir, crashImage := t.TempDir(), t.TempDir()
	s := open(t, dir)
	ctx, cancel := context.WithCancel(t.Context())
	interrupt := readerFunc(func([]byte) (int, error) {
		check(t, os.CopyFS(streamPath(crashImage, chunkStream), os.DirFS(streamPath(dir, chunkStream))))
		check(t, (&directory{path: crashImage, marker: marker{Version: formatVersion, Mode: singleMode}}).mark())
		cancel()
		return 0, io.EOF
	})
	err := s.PutBlob(ctx, "b", io.MultiReader(bytes.NewReader(make([]byte, 3*chunkSize)), interrupt))
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("PutBlob gave %v", err)
	}
	if size := bytesIn(t, crashImage); size < 3*chunkSize {
		t.Fatalf("the crash image has only %d bytes", size)
	}
	open(t, crashImage)
	for when, dir := range map[string]string{"cancelling": dir, "a crash": crashImage} {
		if size := bytesIn(t, dir); size > 64<<10 {
			t.Errorf("%d bytes are left after %s", size, when)
		}
	}
}

package jetstream

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/storetest"
)

// flipBit damages a stream's first file, at an offset from some content.
func flipBit(t *testing.T, dir string, stream streamName, content []byte, offset int) {
	t.Helper()
	path := streamPath(dir, stream, "msgs", "1.blk")
	block, err := os.ReadFile(path)
	check(t, err)
	at := bytes.Index(block, content)
	if at < 0 {
		t.Fatalf("%s lacks the content to damage", path)
	}
	block[at+offset] ^= 1
	check(t, os.WriteFile(path, block, 0o600))
}

func TestADamagedBlobIsAnError(t *testing.T) {
	data := storetest.Noise(1, chunkSize+1000)
	for place, damage := range map[string]func(t *testing.T, dir string){
		"first chunk": func(t *testing.T, dir string) { flipBit(t, dir, chunkStream, data[:32], 5) },
		"last chunk":  func(t *testing.T, dir string) { flipBit(t, dir, chunkStream, data[chunkSize:], 5) },
		"length":      func(t *testing.T, dir string) { flipBit(t, dir, chunkStream, []byte(chunkStream), -22) },
		"manifest":    func(t *testing.T, dir string) { flipBit(t, dir, manifestStream, []byte("size"), 6) },
		"file lost":   func(t *testing.T, dir string) { check(t, os.Remove(streamPath(dir, chunkStream, "msgs", "1.blk"))) },
	} {
		t.Run(place, func(t *testing.T) {
			dir := t.TempDir()
			s := open(t, dir)
			putBlob(t, s, "b", data)
			check(t, s.Close())
			damage(t, dir)

			s = open(t, dir)
			blob, err := s.GetBlob(t.Context(), "b")
			if err == nil || blob != nil {
				t.Fatalf("GetBlob gave %d bytes and error %v", len(blob), err)
			}
			check(t, s.DeleteBlob(t.Context(), "b"))
			putBlob(t, s, "next", data[:100])
			wantBlob(t, s, "next", data[:100])
		})
	}
}

func TestTheChecksumCatchesWhatNATSAccepts(t *testing.T) {
	s := open(t, t.TempDir())
	putBlob(t, s, "b", []byte("right"))
	session := sessionOf(t, s)
	m, err := session.manifest(t.Context(), "b")
	check(t, err)
	check(t, session.purgeChunks(t.Context(), session.chunkSubject("b", m.Upload)))
	_, err = session.publish(t.Context(), session.chunkSubject("b", m.Upload), nil, []byte("wrong"))
	check(t, err)
	if blob, err := s.GetBlob(t.Context(), "b"); !errors.Is(err, store.ErrDamaged) {
		t.Fatalf("GetBlob gave %q, %v", blob, err)
	}
}

func TestADamagedLogIsAGap(t *testing.T) {
	for _, damaged := range []string{"entry 0", "entry 5", "entry 9"} {
		t.Run(damaged, func(t *testing.T) {
			dir := t.TempDir()
			s := open(t, dir)
			log, err := s.Claim(t.Context(), "log")
			check(t, err)
			for n := range 10 {
				_, err := log.Append(t.Context(), fmt.Appendf(nil, "entry %d", n))
				check(t, err)
			}
			check(t, s.Close())
			flipBit(t, dir, logStream("log"), []byte(damaged), 0)

			log, err = open(t, dir).Claim(t.Context(), "log")
			check(t, err)
			if err := log.Replay(t.Context(), 0, func(store.Sequence, []byte) error { return nil }); !errors.Is(err, store.ErrGap) {
				t.Fatalf("the replay gave %v", err)
			}
		})
	}
}

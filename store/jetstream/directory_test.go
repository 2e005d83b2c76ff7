package jetstream

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ramjet/ramjet/store/storetest"
)

func TestANewDirectoryIsPrivateAndMarked(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "store")
	open(t, dir)
	info, err := os.Stat(dir)
	check(t, err)
	if mode := info.Mode().Perm(); mode != 0o700 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %o", mode)
	}
	text, err := os.ReadFile(filepath.Join(dir, markerFile))
	check(t, err)
	if string(text) != `{"version":1,"mode":"single"}`+"\n" {
		t.Errorf("the marker is %q", text)
	}
}

func TestAForeignDirectoryIsRefusedUnchanged(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"notes.txt", "mine", `not a Ramjet store: it holds "notes.txt"`},
		{markerFile, `{"version":2,"mode":"single"}`, "format version 2"},
		{markerFile, `{"version":1,"mode":"cluster","name":"a"}`, "open it with Listen and Peers"},
		{markerFile, `{"version":1,"mode":"other"}`, `mode "other"`},
		{markerFile, `{"vers`, "is damaged"},
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.content), 0o600))
		before := filesIn(t, dir)
		if _, err := (Embedded{Dir: dir}).Open(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("opening gave %v, want %q", err, c.want)
		}
		if after := filesIn(t, dir); !maps.Equal(before, after) {
			t.Errorf("the directory went from %q to %q", before, after)
		}
	}
}

func TestADirectoryMustBeGiven(t *testing.T) {
	if _, err := (Embedded{}).Open(t.Context()); err == nil || !strings.Contains(err.Error(), "no directory") {
		t.Fatalf("opening gave %v", err)
	}
}

func TestTheLockHoldsWithinAProcess(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	if _, err := (Embedded{Dir: dir}).Open(t.Context()); !errors.Is(err, ErrLocked) {
		t.Fatalf("the second Open gave %v", err)
	}
	check(t, first.Close())
	open(t, dir)
}

func TestTheLockHoldsAcrossProcessesAndDiesWithItsOwner(t *testing.T) {
	dir := t.TempDir()
	w := startWriter(t, dir)
	w.awaitRounds(1)
	if _, err := (Embedded{Dir: dir}).Open(t.Context()); !errors.Is(err, ErrLocked) {
		t.Fatalf("the second Open gave %v", err)
	}
	w.kill()
	open(t, dir)
}

// Each case is what a first Open has written at some moment.
func TestAnInterruptedFirstOpenIsFinished(t *testing.T) {
	stream := streamPath("", recordStream)
	template := t.TempDir()
	check(t, open(t, template).Close())
	meta := filepath.Join(stream, "meta.inf")
	for name, files := range map[string][]string{
		"lock":            {lockFile},
		"marker draft":    {lockFile, markerDraft},
		"marker":          {lockFile, markerFile},
		"stream draft":    {markerFile, meta + ".tmp"},
		"stream's block":  {markerFile, filepath.Join(stream, "msgs", "1.blk")},
		"no checksum yet": {markerFile, filepath.Join(stream, "msgs", "1.blk"), meta},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for _, file := range files {
				content, _ := os.ReadFile(filepath.Join(template, file)) // drafts stay empty
				check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
				check(t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
			}
			s, value := open(t, dir), storetest.Noise(1, 10)
			revision, err := s.Put(t.Context(), "k", value, 0)
			check(t, err)
			check(t, s.Close())
			_, err = open(t, dir).Put(t.Context(), "k", value, revision)
			check(t, err)
		})
	}
}

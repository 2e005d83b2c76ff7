package jetstream

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/ramjet/ramjet/store"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *handle {
	t.Helper()
	s, err := Embedded{Dir: dir}.Open(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s.(*handle)
}

func sessionOf(t testing.TB, s store.Store) *session {
	t.Helper()
	current, err := s.(*handle).current(t.Context())
	check(t, err)
	return current
}

func serverOf(s store.Store) *natsd.Server {
	if c, ok := s.(*handle).backend.(*cluster); ok {
		return c.peer.server.Load()
	}
	return s.(*handle).backend.(*single).server
}

func wantError(t testing.TB, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got error %v, want one with %q", err, text)
		}
	}
}

func putBlob(t testing.TB, s store.Store, name string, data []byte) {
	t.Helper()
	check(t, s.PutBlob(t.Context(), name, bytes.NewReader(data)))
}

func wantBlob(t testing.TB, s store.Store, name string, want []byte) {
	t.Helper()
	got, err := s.GetBlob(t.Context(), name)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("blob %q has %d bytes that are not the %d written", name, len(got), len(want))
	}
}

func streamPath(dir string, stream streamName, elements ...string) string {
	return filepath.Join(dir, "jetstream", account, "streams", string(stream), filepath.Join(elements...))
}

// filesIn returns the content of every file under dir.
func filesIn(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(path)
			files[path] = string(content)
		}
		if errors.Is(err, fs.ErrNotExist) { // a running server's temporary file
			return nil
		}
		return err
	}))
	return files
}

func bytesIn(t testing.TB, dir string) (total int) {
	t.Helper()
	for _, content := range filesIn(t, dir) {
		total += len(content)
	}
	return total
}

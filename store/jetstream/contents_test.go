package jetstream

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/storetest"
)

// contents are a record, a blob and a trimmed log, which a test expects to find again.
type contents struct {
	name    string
	blob    []byte
	from    store.Sequence
	entries map[store.Sequence]string
}

// write retries, so the store may be in an election.
func write(t testing.TB, s store.Store, name string) contents {
	t.Helper()
	ctx := t.Context() // a deadline here would hide the error that kept coming
	c := contents{name: name, entries: map[store.Sequence]string{}}
	c.blob = slices.Concat(bytes.Repeat([]byte(name), chunkSize/len(name)), storetest.Noise(1, 64<<10)) // only one chunk compresses
	eventually(t, func() error { _, err := store.Swap(ctx, s, name, []byte(name), 0); return err })
	eventually(t, func() error { return s.PutBlob(ctx, name, bytes.NewReader(c.blob)) })
	for claim := range 3 {
		var log store.Log
		eventually(t, func() (err error) { log, err = s.Claim(ctx, name); return err })
		for n := range 3 {
			entry := fmt.Sprint(name, claim, n)
			sequence, err := log.Append(ctx, []byte(entry))
			check(t, err)
			if c.entries[sequence] = entry; claim == 0 {
				c.from, c.entries = sequence, map[store.Sequence]string{sequence: entry}
			}
		}
		eventually(t, func() error { return log.Trim(ctx, c.from) })
	}
	return c
}

func (c contents) wantIn(t testing.TB, s store.Store) {
	t.Helper()
	ctx := t.Context()
	var record store.Record
	var blob []byte
	entries := map[store.Sequence]string{}
	eventually(t, func() (err error) { record, err = store.Read(ctx, s, c.name); return err })
	eventually(t, func() (err error) { blob, err = s.GetBlob(ctx, c.name); return err })
	eventually(t, func() error {
		log, err := s.Claim(ctx, c.name)
		if err != nil {
			return err
		}
		return log.Replay(ctx, c.from, func(at store.Sequence, entry []byte) error { entries[at] = string(entry); return nil })
	})
	if string(record.Value) != c.name || !bytes.Equal(blob, c.blob) || !maps.Equal(entries, c.entries) {
		t.Fatalf("found the record %q, %d bytes of the blob's %d, and the log %v for %v", record.Value, len(blob), len(c.blob), entries, c.entries)
	}
}

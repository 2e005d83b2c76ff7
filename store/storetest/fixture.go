package storetest

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ramjet/ramjet/store"
)

// A fixture is an open store, with calls that end the test if they go wrong.
type fixture struct {
	*testing.T
	ctx    context.Context
	opener store.Opener
	store  store.Store
}

func (f *fixture) open() {
	f.Helper()
	s, err := f.opener.Open(f.ctx)
	f.ok(err)
	f.store = s
	f.Cleanup(func() { f.ok(s.Close()) })
}

func (f *fixture) ok(err error) {
	f.Helper()
	f.is(err, nil)
}

func (f *fixture) is(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

func (f *fixture) put(key, value string, expected store.Revision) store.Revision {
	f.Helper()
	revision, err := f.store.Put(f.ctx, key, []byte(value), expected)
	f.ok(err)
	return revision
}

func (f *fixture) wantRecord(key, value string, revision store.Revision) {
	f.Helper()
	record, err := f.store.Get(f.ctx, key)
	f.ok(err)
	if string(record.Value) != value || record.Revision != revision {
		f.Fatalf("record %q is %.40q at %d, want %.40q at %d", key, record.Value, record.Revision, value, revision)
	}
}

func (f *fixture) putBlob(name string, data []byte) {
	f.Helper()
	f.ok(f.store.PutBlob(f.ctx, name, bytes.NewReader(data)))
}

func (f *fixture) wantBlob(name string, want []byte) {
	f.Helper()
	got, err := f.store.GetBlob(f.ctx, name)
	f.ok(err)
	if !bytes.Equal(got, want) {
		f.Fatalf("blob %q has %d bytes that are not the %d written", name, len(got), len(want))
	}
}

func (f *fixture) wantNames(list func(context.Context, string) ([]string, error), prefix string, want ...string) {
	f.Helper()
	got, err := list(f.ctx, prefix)
	f.ok(err)
	if !slices.Equal(got, want) {
		f.Fatalf("names after %q are %q, want %q", prefix, got, want)
	}
}

func (f *fixture) claim(name string) store.Log {
	f.Helper()
	log, err := f.store.Claim(f.ctx, name)
	f.ok(err)
	return log
}

// An entry is what a log should replay.
type entry struct {
	sequence store.Sequence
	text     string
}

func (f *fixture) append(log store.Log, text string) entry {
	f.Helper()
	sequence, err := log.Append(f.ctx, []byte(text))
	f.ok(err)
	return entry{sequence, text}
}

func (f *fixture) replay(log store.Log, from store.Sequence) (entries []entry, err error) {
	err = log.Replay(f.ctx, from, func(sequence store.Sequence, data []byte) error {
		entries = append(entries, entry{sequence, string(data)})
		return nil
	})
	return entries, err
}

func (f *fixture) wantReplay(log store.Log, from store.Sequence, want ...entry) {
	f.Helper()
	got, err := f.replay(log, from)
	f.ok(err)
	if !slices.Equal(got, want) {
		f.Fatalf("replay from %d gave %.40v, want %.40v", from, got, want)
	}
}

// Noise returns bytes that look random and depend only on seed and size.
func Noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // never fails
	return data
}

// errOf drops a call's result.
func errOf[T any](_ T, err error) error { return err }

package storetest

import (
	"slices"
	"strings"

	"github.com/ramjet/ramjet/store"
)

func namesAreAnyText(f *fixture) {
	names := []string{"a", "A", "a.b", "a/b", "a b\r\n", "*", ">", "..", "\x00", "größe/日本語", strings.Repeat("x", store.MaxNameSize)}
	revisions, entries := map[string]store.Revision{}, map[string]entry{}
	for _, name := range names {
		revisions[name] = f.put(name, "record "+name, 0)
		f.putBlob(name, []byte("blob "+name))
		entries[name] = f.append(f.claim(name), "entry "+name)
	}
	for _, name := range names {
		f.wantRecord(name, "record "+name, revisions[name])
		f.wantBlob(name, []byte("blob "+name))
		f.wantReplay(f.claim(name), 0, entries[name])
	}
	slices.Sort(names)
	for prefix, want := range map[string][]string{
		"": names, "a": {"a", "a b\r\n", "a.b", "a/b"}, "*": {"*"}, "grö": {"größe/日本語"}, "none": nil,
	} {
		f.wantNames(f.store.Keys, prefix, want...)
		f.wantNames(f.store.Blobs, prefix, want...)
	}
}

func limitsHold(f *fixture) {
	longest := strings.Repeat("x", store.MaxNameSize)
	for _, name := range []string{"", "\xff", longest + "x"} {
		for _, err := range f.callEachByName(name) {
			f.is(err, store.ErrInvalid)
		}
	}
	largest, log := string(Noise(1, store.MaxValueSize)), f.claim(longest)
	f.is(errOf(f.store.Put(f.ctx, longest, []byte(largest+"x"), 0)), store.ErrInvalid)
	f.is(errOf(log.Append(f.ctx, []byte(largest+"x"))), store.ErrInvalid)
	f.wantRecord(longest, largest, f.put(longest, largest, 0))
	appended := f.append(log, largest)
	f.wantReplay(f.claim(longest), 0, appended)
}

// callEachByName returns the error of every method that takes a name.
func (f *fixture) callEachByName(name string) []error {
	return []error{
		errOf(f.store.Get(f.ctx, name)),
		errOf(f.store.Put(f.ctx, name, nil, 0)),
		f.store.Delete(f.ctx, name, 0),
		f.store.PutBlob(f.ctx, name, strings.NewReader("")),
		errOf(f.store.GetBlob(f.ctx, name)),
		f.store.DeleteBlob(f.ctx, name),
		errOf(f.store.Claim(f.ctx, name)),
	}
}

func slicesAreNotShared(f *fixture) {
	value := []byte("value")
	revision, err := f.store.Put(f.ctx, "k", value, 0)
	f.ok(err)
	f.putBlob("b", value)
	sequence, err := f.claim("log").Append(f.ctx, value)
	f.ok(err)
	clear(value)

	record, err := f.store.Get(f.ctx, "k")
	f.ok(err)
	clear(record.Value)
	blob, err := f.store.GetBlob(f.ctx, "b")
	f.ok(err)
	clear(blob)
	log := f.claim("log")
	f.ok(log.Replay(f.ctx, 0, func(_ store.Sequence, data []byte) error { clear(data); return nil }))

	f.wantRecord("k", "value", revision)
	f.wantBlob("b", []byte("value"))
	f.wantReplay(log, 0, entry{sequence, "value"})
}

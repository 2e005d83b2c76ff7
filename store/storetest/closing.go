package storetest

import "github.com/ramjet/ramjet/store"

func contentsOutliveClose(f *fixture) {
	kept, deleted := f.put("kept", "v", 0), f.put("deleted", "v", 0)
	f.ok(f.store.Delete(f.ctx, "deleted", deleted))
	f.putBlob("kept", Noise(1, 5000))
	f.putBlob("deleted", Noise(2, 5000))
	f.ok(f.store.DeleteBlob(f.ctx, "deleted"))
	appended := f.append(f.claim("log"), "a")

	f.ok(f.store.Close())
	f.open()

	f.wantRecord("kept", "v", kept)
	f.wantNames(f.store.Keys, "", "kept")
	f.wantBlob("kept", Noise(1, 5000))
	f.wantNames(f.store.Blobs, "", "kept")
	f.wantReplay(f.claim("log"), 0, appended)
	if again := f.put("deleted", "v", 0); again <= deleted {
		f.Fatalf("revision %d follows %d after reopening", again, deleted)
	}
}

func closedHandleFails(f *fixture) {
	log := f.claim("log")
	f.ok(f.store.Close())
	for _, err := range append(f.callEachByName("name"),
		errOf(f.store.Keys(f.ctx, "")),
		errOf(f.store.Blobs(f.ctx, "")),
		errOf(log.Append(f.ctx, nil)),
		errOf(f.replay(log, 0)),
		log.Trim(f.ctx, 1),
	) {
		f.is(err, store.ErrClosed)
	}
}

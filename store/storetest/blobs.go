package storetest

import (
	"bytes"
	"fmt"
	"io"
	"testing/iotest"

	"golang.org/x/sync/errgroup"

	"github.com/ramjet/ramjet/store"
)

// severalChunks is a size that any store has to split.
const severalChunks = 2*store.MaxValueSize + 17

func blobsOfAnySize(f *fixture) {
	for _, size := range []int{0, 1, 5000, severalChunks} {
		name, data := fmt.Sprint(size), Noise(1, size)
		f.is(errOf(f.store.GetBlob(f.ctx, name)), store.ErrNotFound)
		f.ok(f.store.PutBlob(f.ctx, name, iotest.HalfReader(bytes.NewReader(data))))
		f.wantBlob(name, data)
		f.putBlob(name, data) // as after an unknown outcome
		f.wantBlob(name, data)
		f.wantNames(f.store.Blobs, "", name)

		f.ok(f.store.DeleteBlob(f.ctx, name))
		f.ok(f.store.DeleteBlob(f.ctx, name))
		f.is(errOf(f.store.GetBlob(f.ctx, name)), store.ErrNotFound)
		f.wantNames(f.store.Blobs, "")
	}
}

func blobsAreWholeOrAbsent(f *fixture) {
	cutShort := io.MultiReader(bytes.NewReader(Noise(1, severalChunks)), iotest.ErrReader(io.ErrUnexpectedEOF))
	f.is(f.store.PutBlob(f.ctx, "b", cutShort), io.ErrUnexpectedEOF)
	f.is(errOf(f.store.GetBlob(f.ctx, "b")), store.ErrNotFound)
	f.wantNames(f.store.Blobs, "")
}

func concurrentBlobsStayApart(f *fixture) {
	blobs := map[string][]byte{"a": Noise(1, severalChunks), "b": Noise(2, severalChunks), "c": Noise(3, 100)}
	var group errgroup.Group
	for name, data := range blobs {
		group.Go(func() error { return f.store.PutBlob(f.ctx, name, bytes.NewReader(data)) })
	}
	f.ok(group.Wait())
	f.ok(f.store.DeleteBlob(f.ctx, "a"))
	f.wantBlob("b", blobs["b"])
	f.wantBlob("c", blobs["c"])
}

package jetstream

import (
	"bytes"
	"testing"

	"github.com/ramjet/ramjet/store/storetest"
)

const snapshotSize = 200 << 20

func BenchmarkPutAndDeleteBlob(b *testing.B) {
	s, data := open(b, b.TempDir()), storetest.Noise(1, snapshotSize)
	b.SetBytes(snapshotSize)
	for b.Loop() {
		check(b, s.PutBlob(b.Context(), "b", bytes.NewReader(data)))
		check(b, s.DeleteBlob(b.Context(), "b"))
	}
}

func BenchmarkOpenAndGetBlob(b *testing.B) {
	dir := b.TempDir()
	s := open(b, dir)
	putBlob(b, s, "b", storetest.Noise(1, snapshotSize))
	b.SetBytes(snapshotSize)
	for b.Loop() {
		check(b, s.Close())
		s = open(b, dir)
		_, err := s.GetBlob(b.Context(), "b")
		check(b, err)
	}
}

func BenchmarkPutAndDeleteBlobOnThreePeers(b *testing.B) {
	s, data := startCluster(b, Embedded{}).stores[0], storetest.Noise(1, snapshotSize/10)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		check(b, s.PutBlob(b.Context(), "b", bytes.NewReader(data)))
		check(b, s.DeleteBlob(b.Context(), "b"))
	}
}

package jetstream

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/storetest"
)

func openSockets(t *testing.T) (sockets []string) {
	descriptors, err := filepath.Glob("/proc/self/fd/*")
	check(t, err)
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, "socket:") {
			sockets = append(sockets, target)
		}
	}
	return sockets
}

func TestNoSocketIsOpened(t *testing.T) {
	before := openSockets(t)
	putBlob(t, open(t, t.TempDir()), "b", []byte("data"))
	if after := openSockets(t); !slices.Equal(before, after) {
		t.Fatalf("the process's sockets went from %v to %v", before, after)
	}
}

const smallDiskSize = 16 << 20

func smallDisk(t *testing.T) string {
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, fmt.Sprint("size=", smallDiskSize)); err != nil {
		t.Skipf("cannot mount a small disk: %v", err)
	}
	t.Cleanup(func() { check(t, syscall.Unmount(disk, 0)) })
	return disk
}

func wantDiskFull(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, store.ErrUnknown) || !strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
		t.Fatalf("a write to a full disk gave %v", err)
	}
}

func TestABlobTooLargeForTheDiskGivesItsSpaceBack(t *testing.T) {
	s, data := open(t, smallDisk(t)), storetest.Noise(1, smallDiskSize+1)
	putBlob(t, s, "kept", data[:1000])
	wantDiskFull(t, s.PutBlob(t.Context(), "huge", bytes.NewReader(data)))
	putBlob(t, s, "next", data[:smallDiskSize/3])
	wantBlob(t, s, "kept", data[:1000])
}

func TestWritesResumeOnceSpaceIsFreed(t *testing.T) {
	disk, ctx, data := smallDisk(t), t.Context(), storetest.Noise(1, 64<<10)
	dir, ballast := filepath.Join(disk, "store"), filepath.Join(disk, "ballast")
	s := open(t, dir)
	putBlob(t, s, "kept", data)
	revision, err := s.Put(ctx, "k", data, 0)
	check(t, err)
	log, err := s.Claim(ctx, "log")
	check(t, err)
	_, err = log.Append(ctx, data)
	check(t, err)
	fillDisk := func() {
		if err := os.WriteFile(ballast, make([]byte, smallDiskSize), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk gave %v", err)
		}
	}

	for range 2 {
		fillDisk()
		_, err = s.Put(ctx, "k", data, revision)
		wantDiskFull(t, err)
		wantDiskFull(t, s.PutBlob(ctx, "lost", bytes.NewReader(data)))
		_, err = s.Claim(ctx, "new")
		wantDiskFull(t, err)
		wantBlob(t, s, "kept", data)
	}
	_, err = log.Append(ctx, data)
	wantDiskFull(t, err)

	check(t, os.Remove(ballast))
	_, err = s.Put(ctx, "k", data, revision)
	check(t, err)
	putBlob(t, s, "next", data)
	_, err = s.Claim(ctx, "new")
	check(t, err)
	log, err = s.Claim(ctx, "log")
	check(t, err)
	entries := 0
	check(t, log.Replay(ctx, 0, func(store.Sequence, []byte) error { entries++; return nil }))
	if entries != 1 {
		t.Fatalf("the log has %d entries, want the 1 acknowledged", entries)
	}
}

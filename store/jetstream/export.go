package jetstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ramjet/ramjet/store"
)

// membershipPrefix starts the keys that describe running members, which mean nothing elsewhere.
const membershipPrefix = "cluster/"

// Export writes all that a stopped single member's directory holds: records,
// blobs and logs, but no key that starts with "cluster/". The directory stays usable.
func Export(ctx context.Context, dir string, w io.Writer) error {
	if _, err := os.Stat(filepath.Join(dir, markerFile)); err != nil { // opening would make an empty store
		return fmt.Errorf("export %q: it is not a Ramjet store: %w", dir, err)
	}
	opened, err := Embedded{Dir: dir}.Open(ctx)
	if err != nil {
		return err
	}
	h, out := opened.(*handle), newArchiveWriter(w)
	for _, export := range []func(context.Context, *archiveWriter) error{h.exportRecords, h.exportBlobs, h.exportLogs} {
		if err := export(ctx, out); err != nil {
			return fmt.Errorf("export %q: %w", dir, errors.Join(err, h.Close()))
		}
	}
	return errors.Join(out.finish(), h.Close())
}

// Migrate is [Export] and [Import] in one call.
func Migrate(ctx context.Context, dir string, into Destination) error {
	r, w := io.Pipe()
	exported := make(chan struct{})
	go func() {
		defer close(exported)
		w.CloseWithError(Export(ctx, dir, w))
	}()
	err := Import(ctx, into, r)
	r.CloseWithError(err)
	<-exported
	return err
}

func (h *handle) exportRecords(ctx context.Context, out *archiveWriter) error {
	keys, err := h.Keys(ctx, "")
	if err != nil {
		return err
	}
	for _, key := range keys {
		if strings.HasPrefix(key, membershipPrefix) {
			continue
		}
		record, err := h.Get(ctx, key)
		if err != nil {
			return err
		}
		if err := out.write(item{kind: recordItem, name: key, data: record.Value}); err != nil {
			return err
		}
	}
	return nil
}

func (h *handle) exportBlobs(ctx context.Context, out *archiveWriter) error {
	names, err := h.Blobs(ctx, "")
	if err != nil {
		return err
	}
	for _, name := range names {
		blob, err := h.GetBlob(ctx, name)
		if err != nil {
			return err
		}
		for ; len(blob) > store.MaxValueSize; blob = blob[store.MaxValueSize:] {
			if err := out.write(item{kind: blobPartItem, data: blob[:store.MaxValueSize]}); err != nil {
				return err
			}
		}
		if err := out.write(item{kind: blobItem, name: name, data: blob}); err != nil {
			return err
		}
	}
	return nil
}

func (h *handle) exportLogs(ctx context.Context, out *archiveWriter) error {
	return h.call(ctx, func(ctx context.Context, s *session) error {
		logs, err := s.streams(ctx, logPrefix)
		if err != nil {
			return err
		}
		for _, log := range logs {
			if err := s.exportLog(ctx, log, out); err != nil {
				return fmt.Errorf("stream %s: %w", log, err)
			}
		}
		return nil
	})
}

// exportLog keeps the claims, as records may refer to the entries' sequences.
func (s *session) exportLog(ctx context.Context, log streamName, out *archiveWriter) error {
	info, err := s.info(ctx, log)
	if err != nil {
		return err
	}
	next := max(info.State.FirstSeq, 1)
	if err := out.write(item{kind: logItem, name: string(log), sequence: next}); err != nil {
		return err
	}
	for m, err := range s.scan(ctx, nearest, log, ">", next) {
		if err != nil {
			return err
		}
		if m.sequence != next {
			break
		}
		position := item{kind: entryItem, sequence: next, data: m.data}
		if m.subject == log.claims() {
			position.kind = claimItem
		}
		if err := out.write(position); err != nil {
			return err
		}
		next++
	}
	if next <= info.State.LastSeq {
		return fmt.Errorf("%w at sequence %d", store.ErrGap, next)
	}
	return nil
}

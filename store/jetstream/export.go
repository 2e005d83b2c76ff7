package jetstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ramjet/ramjet/internal/archive"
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
	h, out := opened.(*handle), archive.NewWriter(w, archive.Export)
	for _, export := range []func(context.Context, *archive.Writer) error{h.exportRecords, h.exportBlobs, h.exportLogs} {
		if err := export(ctx, out); err != nil {
			return fmt.Errorf("export %q: %w", dir, errors.Join(err, h.Close()))
		}
	}
	return errors.Join(out.Finish(), h.Close())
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

func (h *handle) exportRecords(ctx context.Context, out *archive.Writer) error {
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
		if err := out.Write(archive.Item{Kind: archive.Record, Name: key, Data: record.Value}); err != nil {
			return err
		}
	}
	return nil
}

func (h *handle) exportBlobs(ctx context.Context, out *archive.Writer) error {
	names, err := h.Blobs(ctx, "")
	if err != nil {
		return err
	}
	for _, name := range names {
		blob, err := h.GetBlob(ctx, name)
		if err != nil {
			return err
		}
		if err := out.Write(archive.Item{Kind: archive.Blob, Name: name, Data: blob}); err != nil {
			return err
		}
	}
	return nil
}

func (h *handle) exportLogs(ctx context.Context, out *archive.Writer) error {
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
func (s *session) exportLog(ctx context.Context, log streamName, out *archive.Writer) error {
	info, err := s.info(ctx, log)
	if err != nil {
		return err
	}
	next := max(info.State.FirstSeq, 1)
	if err := out.Write(archive.Item{Kind: archive.Log, Name: string(log), Sequence: next}); err != nil {
		return err
	}
	for m, err := range s.scan(ctx, nearest, log, ">", next) {
		if err != nil {
			return err
		}
		if m.sequence != next {
			break
		}
		position := archive.Item{Kind: archive.Entry, Sequence: next, Data: m.data}
		if m.subject == log.claims() {
			position.Kind = archive.Claim
		}
		if err := out.Write(position); err != nil {
			return err
		}
		next++
	}
	if next <= info.State.LastSeq {
		return fmt.Errorf("%w at sequence %d", store.ErrGap, next)
	}
	return nil
}

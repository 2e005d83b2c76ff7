package shard

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/store"
)

const formatVersion = 1

// A pointer is the record that names a shard's checkpoints. The log is kept from the previous one on,
// in case the current one is damaged. A zero checkpoint is the empty shard, before the log's beginning.
type pointer struct {
	Format            int
	Current, Previous checkpoint
}

type checkpoint struct {
	Blob     string
	Checksum uint64
	From     store.Sequence // the first entry of the log that it does not hold
}

// storeName names a shard's log and pointer, and starts the names of its blobs.
func storeName(shard int) string { return fmt.Sprintf("grid/shards/%02d", shard) }

// blobPrefix sorts by sequence.
func blobPrefix(shard int, from store.Sequence) string {
	return fmt.Sprintf("%s/%020d-", storeName(shard), from)
}

func readPointer(ctx context.Context, from store.Store, shard int) (p pointer, _ store.Revision, _ error) {
	r, err := store.Read(ctx, from, storeName(shard))
	if err != nil || r.Revision == 0 {
		return p, 0, err
	}
	if err := json.Unmarshal(r.Value, &p); err != nil {
		return p, 0, fmt.Errorf("its record is damaged: %w", err)
	}
	if p.Format != formatVersion {
		return p, 0, fmt.Errorf("it has format %d, and this release reads format %d", p.Format, formatVersion)
	}
	return p, r.Revision, nil
}

// load claims the shard's log, and rebuilds its machine from a checkpoint and what followed.
func (s *shard) load(ctx context.Context) (err error) {
	host := s.service.host
	if s.log, err = host.Store.Claim(ctx, storeName(s.index)); err != nil {
		return err
	}
	p, _, err := readPointer(ctx, host.Store, s.index)
	if err != nil {
		return err
	}
	from := p.Current
	err = s.restore(ctx, from)
	if damage := err; errors.Is(damage, store.ErrDamaged) || errors.Is(damage, store.ErrNotFound) {
		host.Logger.Warn("a checkpoint of the grid is damaged, so the one before is used", "shard", s.index, "error", damage)
		from, s.damaged = p.Previous, from.Blob
		err = s.restore(ctx, from)
	}
	if err != nil {
		return err
	}
	return s.replay(ctx, from.From)
}

func (s *shard) restore(ctx context.Context, from checkpoint) error {
	if from.Blob == "" {
		return nil
	}
	message, err := s.service.host.Store.GetBlob(ctx, from.Blob)
	if err == nil && xxh3.Hash(message) != from.Checksum {
		err = fmt.Errorf("%w: its checksum is wrong", store.ErrDamaged)
	}
	var saved image
	if err == nil {
		saved, err = decode[image](message)
	}
	if err != nil {
		return fmt.Errorf("the checkpoint %s: %w", from.Blob, err)
	}
	s.thaw(saved)
	s.applied = from.From - 1
	return nil
}

// checkpointDue keeps both the time to load a shard and the bytes written in proportion to its size.
func (s *shard) checkpointDue() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.backlog >= s.service.leastBacklog && s.backlog >= s.size()
}

// writeCheckpoint is safe even for a deposed owner, whose machine is still what a part of the log leads to.
func (s *shard) writeCheckpoint(ctx context.Context) error {
	s.mu.RLock()
	develop, from, covered := s.freeze(), s.applied+1, s.backlog
	s.mu.RUnlock()
	message, err := encode(nil, develop())
	if err != nil {
		return err
	}
	to := s.service.host.Store
	next := checkpoint{Blob: blobPrefix(s.index, from) + rand.Text(), Checksum: xxh3.Hash(message), From: from}
	if err := to.PutBlob(ctx, next.Blob, bytes.NewReader(message)); err != nil {
		return err
	}
	p, revision, err := readPointer(ctx, to, s.index)
	if err != nil || p.Current.From > from {
		return errors.Join(err, to.DeleteBlob(ctx, next.Blob))
	}
	if p.Current.Blob != s.damaged {
		p.Previous = p.Current
	}
	p.Format, p.Current = formatVersion, next
	value, err := json.Marshal(p)
	if err == nil {
		_, err = store.Swap(ctx, to, storeName(s.index), value, revision)
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.backlog -= covered
	s.mu.Unlock()
	return s.discardBefore(ctx, p.Previous.From)
}

func (s *shard) discardBefore(ctx context.Context, sequence store.Sequence) error {
	if sequence == 0 {
		return nil
	}
	from := s.service.host.Store
	blobs, err := from.Blobs(ctx, storeName(s.index)+"/")
	for _, blob := range blobs {
		if blob < blobPrefix(s.index, sequence) {
			err = errors.Join(err, from.DeleteBlob(ctx, blob))
		}
	}
	return errors.Join(err, s.log.Trim(ctx, sequence))
}

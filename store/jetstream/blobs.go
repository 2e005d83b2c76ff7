package jetstream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/store"
)

// A blob is a run of chunks on a subject of its own, and exists once its
// manifest does. NATS's object store has the same shape, but it hashes with
// SHA-256 and never reclaims the chunks of an interrupted write.
const (
	chunkStream    streamName = "chunks"
	manifestStream streamName = "manifests"
)

// A manifest finds and checks a blob's chunks.
type manifest struct {
	Upload   string `json:"upload"` // tells repeated writes of one name apart
	First    uint64 `json:"first"`  // the first chunk's sequence
	Size     int    `json:"size"`
	Checksum uint64 `json:"xxh3"`
}

func (s *session) chunkSubject(name, upload string) string {
	return s.own(chunkStream).subject(name) + "." + upload
}

func (h *handle) PutBlob(ctx context.Context, name string, data io.Reader) error {
	return h.write(ctx, name, func(ctx context.Context, s *session) error {
		upload := rand.Text()
		m, err := s.writeChunks(ctx, name, upload, data)
		if errors.Is(err, errUnavailable) { // a sweep will find the chunks
			return err
		}
		if err != nil {
			return errors.Join(err, s.purgeChunks(s.life, s.chunkSubject(name, upload)))
		}
		text, err := json.Marshal(m)
		if err != nil {
			return err
		}
		_, err = s.publish(s.life, s.own(manifestStream).subject(name), nil, text)
		return err
	})
}

// writeChunks heeds ctx only between chunks, so that none is still on its way
// when a cancelled write is cleaned up.
func (s *session) writeChunks(ctx context.Context, name, upload string, data io.Reader) (manifest, error) {
	buffer := chunkBuffers.Get().(*chunkBuffer)
	defer chunkBuffers.Put(buffer)
	m, hash := manifest{Upload: upload}, xxh3.New()
	for {
		began := time.Now()
		chunk, err := fill(buffer[:chunkSize], data)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return manifest{}, err
		}
		if len(chunk) > 0 {
			sequence, err := s.publishChunk(s.chunkSubject(name, upload), chunk)
			if err != nil {
				return manifest{}, err
			}
			if m.Size == 0 {
				m.First = sequence
			}
			m.Size += len(chunk)
			_, _ = hash.Write(chunk) // never fails
		}
		if s.clustered && time.Since(began) > sweepInterval/2 {
			return manifest{}, errors.New("the write stalled for so long that its chunks may have been swept away")
		}
		if len(chunk) < chunkSize {
			m.Checksum = hash.Sum64()
			return m, nil
		}
	}
}

func (h *handle) GetBlob(ctx context.Context, name string) (blob []byte, err error) {
	err = h.read(ctx, name, func(ctx context.Context, s *session) error {
		m, err := s.manifest(ctx, name)
		if err != nil {
			return err
		}
		if blob, err = s.readChunks(ctx, nearest, name, m); errors.Is(err, store.ErrDamaged) && s.clustered {
			blob, err = s.readChunks(ctx, leaderOnly, name, m)
		}
		if !errors.Is(err, store.ErrDamaged) {
			return err
		}
		if _, gone := s.manifest(ctx, name); errors.Is(gone, store.ErrNotFound) { // deleted meanwhile
			return gone
		}
		return err
	})
	return blob, err
}

func (s *session) manifest(ctx context.Context, name string) (m manifest, err error) {
	msg, err := s.last(ctx, s.own(manifestStream), name)
	if err != nil {
		return m, err
	}
	if msg == nil {
		return m, fmt.Errorf("%w: %q", store.ErrNotFound, name)
	}
	if err := json.Unmarshal(msg.data, &m); err != nil {
		return m, fmt.Errorf("%w: the manifest of %q: %w", store.ErrDamaged, name, err)
	}
	return m, nil
}

func (s *session) readChunks(ctx context.Context, by source, name string, m manifest) ([]byte, error) {
	if m.Size == 0 {
		return nil, nil
	}
	blob, seen := make([]byte, 0, m.Size), map[string]bool{}
	for chunk, err := range s.scan(ctx, by, s.own(chunkStream), s.chunkSubject(name, m.Upload), m.First) {
		if err != nil {
			return nil, err
		}
		id := chunk.header.Get(natsd.JSMsgId)
		if id != "" && seen[id] { // NATS remembers an ID only for a while
			continue
		}
		seen[id] = true
		if blob, err = appendChunk(blob, chunk); err != nil {
			return nil, fmt.Errorf("%w: %q: %w", store.ErrDamaged, name, err)
		}
		if len(blob) >= m.Size {
			break
		}
	}
	if len(blob) != m.Size {
		return nil, fmt.Errorf("%w: %q has %d of its %d bytes", store.ErrDamaged, name, len(blob), m.Size)
	}
	if xxh3.Hash(blob) != m.Checksum {
		return nil, fmt.Errorf("%w: %q has the wrong checksum", store.ErrDamaged, name)
	}
	return blob, nil
}

func (h *handle) DeleteBlob(ctx context.Context, name string) error {
	return h.write(ctx, name, func(_ context.Context, s *session) error {
		// Not to be cancelled half way, which would leave the chunks behind.
		manifests := s.own(manifestStream)
		if err := s.purge(s.life, manifests, natsd.JSApiStreamPurgeRequest{Subject: manifests.subject(name)}); err != nil {
			return err
		}
		return s.purgeChunks(s.life, s.chunkSubject(name, "*"))
	})
}

func (h *handle) Blobs(ctx context.Context, prefix string) (names []string, err error) {
	err = h.call(ctx, func(ctx context.Context, s *session) (err error) {
		names, err = s.namesIn(ctx, s.own(manifestStream), prefix)
		return err
	})
	return names, err
}

func (s *session) purgeChunks(ctx context.Context, subject string) error {
	return s.purge(ctx, s.own(chunkStream), natsd.JSApiStreamPurgeRequest{Subject: subject})
}

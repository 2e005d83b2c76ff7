package jetstream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/store"
)

// A blob is a run of chunks on a subject of its own, and exists once its
// manifest does. NATS's object store has the same shape, but it hashes with
// SHA-256 and never reclaims the chunks of an interrupted write.
const (
	chunkStream    streamName = "chunks"
	manifestStream streamName = "manifests"

	// chunkSize is large, as each chunk costs an fsync, and lets two chunks
	// fill one of NATS's 8 MiB files.
	chunkSize = 4<<20 - envelopeSize
)

var chunkBuffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// A manifest finds and checks a blob's chunks.
type manifest struct {
	Upload   string `json:"upload"` // tells repeated writes of one name apart
	First    uint64 `json:"first"`  // the first chunk's sequence
	Size     int    `json:"size"`
	Checksum uint64 `json:"xxh3"`
}

func chunkSubject(name, upload string) string { return chunkStream.subject(name) + "." + upload }

func (s *embeddedStore) PutBlob(ctx context.Context, name string, data io.Reader) error {
	return s.write(ctx, name, func(ctx context.Context, srv *server) error {
		upload := rand.Text()
		m, err := srv.writeChunks(ctx, name, upload, data)
		if err != nil {
			return errors.Join(err, srv.purgeChunks(srv.life, chunkSubject(name, upload)))
		}
		text, err := json.Marshal(m)
		if err != nil {
			return err
		}
		_, err = srv.publish(srv.life, &nats.Msg{Subject: manifestStream.subject(name), Data: text})
		return err
	})
}

// writeChunks heeds ctx only between chunks, so that none is still on its way
// when a cancelled write is cleaned up.
func (s *server) writeChunks(ctx context.Context, name, upload string, data io.Reader) (manifest, error) {
	buffer := chunkBuffers.Get().(*[chunkSize]byte)
	defer chunkBuffers.Put(buffer)
	m, hash := manifest{Upload: upload}, xxh3.New()
	for {
		chunk, err := fill(buffer[:], data)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return manifest{}, err
		}
		if len(chunk) > 0 {
			sequence, err := s.publish(s.life, &nats.Msg{Subject: chunkSubject(name, upload), Data: chunk})
			if err != nil {
				return manifest{}, err
			}
			if m.Size == 0 {
				m.First = sequence
			}
			m.Size += len(chunk)
			_, _ = hash.Write(chunk) // never fails
		}
		if len(chunk) < chunkSize {
			m.Checksum = hash.Sum64()
			return m, nil
		}
	}
}

// fill reads until buffer is full or r ends. Unlike io.ReadFull, it keeps the
// end of the data apart from a reader's own io.ErrUnexpectedEOF.
func fill(buffer []byte, r io.Reader) ([]byte, error) {
	for size := 0; size < len(buffer); {
		n, err := r.Read(buffer[size:])
		size += n
		if err == io.EOF {
			return buffer[:size], nil
		}
		if err != nil {
			return nil, err
		}
	}
	return buffer, nil
}

func (s *embeddedStore) GetBlob(ctx context.Context, name string) (blob []byte, err error) {
	err = s.read(ctx, name, func(ctx context.Context, srv *server) error {
		m, err := srv.manifest(ctx, name)
		if err != nil {
			return err
		}
		if blob, err = srv.readChunks(ctx, name, m); err == nil {
			return nil
		}
		if _, gone := srv.manifest(ctx, name); errors.Is(gone, store.ErrNotFound) { // deleted meanwhile
			return gone
		}
		return err
	})
	return blob, err
}

func (s *server) manifest(ctx context.Context, name string) (m manifest, err error) {
	msg, err := lastOn(ctx, s.manifests, manifestStream.subject(name))
	if err != nil {
		return m, err
	}
	if msg == nil {
		return m, fmt.Errorf("%w: %q", store.ErrNotFound, name)
	}
	err = json.Unmarshal(msg.Data, &m)
	return m, err
}

func (s *server) readChunks(ctx context.Context, name string, m manifest) ([]byte, error) {
	if m.Size == 0 {
		return nil, nil
	}
	blob := make([]byte, 0, m.Size)
	for chunk, err := range s.scan(ctx, chunkStream, chunkSubject(name, m.Upload), m.First) {
		if err != nil {
			return nil, err
		}
		if blob = append(blob, chunk.data...); len(blob) >= m.Size {
			break
		}
	}
	if len(blob) != m.Size {
		return nil, fmt.Errorf("blob %q is damaged: it has %d of its %d bytes", name, len(blob), m.Size)
	}
	if xxh3.Hash(blob) != m.Checksum {
		return nil, fmt.Errorf("blob %q is damaged: its checksum is wrong", name)
	}
	return blob, nil
}

func (s *embeddedStore) DeleteBlob(ctx context.Context, name string) error {
	return s.write(ctx, name, func(_ context.Context, srv *server) error {
		// Not to be cancelled half way, which would leave the chunks behind.
		if err := srv.manifests.Purge(srv.life, natsjs.WithPurgeSubject(manifestStream.subject(name))); err != nil {
			return err
		}
		return srv.purgeChunks(srv.life, chunkSubject(name, "*"))
	})
}

func (s *embeddedStore) Blobs(ctx context.Context, prefix string) (names []string, err error) {
	err = s.call(ctx, func(ctx context.Context, srv *server) (err error) {
		names, err = namesIn(ctx, srv.manifests, prefix)
		return err
	})
	return names, err
}

func (s *server) purgeChunks(ctx context.Context, subject string) error {
	return s.chunks.Purge(ctx, natsjs.WithPurgeSubject(subject))
}

// sweepChunks removes the chunks that no manifest names, which a crash leaves.
// It must run before the server takes calls, when no write is under way.
func (s *server) sweepChunks(ctx context.Context) error {
	subjects, err := subjectsOf(ctx, s.chunks)
	if err != nil {
		return err
	}
	for _, subject := range subjects {
		name, err := nameIn(subject)
		if err != nil {
			return err
		}
		m, err := s.manifest(ctx, name)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if subject != chunkSubject(name, m.Upload) {
			if err := s.purgeChunks(ctx, subject); err != nil {
				return err
			}
		}
	}
	return nil
}

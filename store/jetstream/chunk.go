package jetstream

import (
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
)

const (
	// chunkSize is large, as each chunk costs an fsync, and lets two chunks
	// fill one of NATS's 8 MiB files.
	chunkSize = 4<<20 - envelopeSize
	// compressedHeader marks a chunk that is an S2 block.
	compressedHeader = "S2"
)

// A chunkBuffer holds a chunk, even one that compression made longer.
type chunkBuffer [chunkSize + envelopeSize]byte

var chunkBuffers = sync.Pool{New: func() any { return new(chunkBuffer) }}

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

// publishChunk compresses for a cluster. NATS would do that anyway for its Raft
// log, but then every replica would expand the chunk and write it at full size.
func (s *session) publishChunk(subject string, chunk []byte) (uint64, error) {
	if s.clustered {
		buffer := chunkBuffers.Get().(*chunkBuffer)
		defer chunkBuffers.Put(buffer)
		if block := s2.Encode(buffer[:], chunk); len(block) < len(chunk)-len(chunk)/8 { //nolint:staticcheck // NATS links S2 already, and it is the stored format
			return s.publish(s.life, subject, nats.Header{compressedHeader: {"true"}}, block)
		}
	}
	return s.publish(s.life, subject, nil, chunk)
}

// appendChunk adds a chunk to a blob whose capacity is its whole size.
func appendChunk(blob []byte, chunk message) ([]byte, error) {
	if chunk.header.Get(compressedHeader) == "" {
		return append(blob, chunk.data...), nil
	}
	room := blob[len(blob):cap(blob)]
	if size, err := s2.DecodedLen(chunk.data); err != nil || size > len(room) {
		return nil, errors.New("a chunk has the wrong length")
	}
	expanded, err := s2.Decode(room, chunk.data)
	return blob[:len(blob)+len(expanded)], err
}

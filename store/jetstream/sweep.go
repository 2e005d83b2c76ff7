package jetstream

import (
	"context"
	"errors"
	"time"

	"github.com/ramjet/ramjet/internal/wake"
	"github.com/ramjet/ramjet/store"
)

// sweepInterval is how long an upload must stand still before a cluster takes it for abandoned.
const sweepInterval = 10 * time.Minute

// uploads counts chunks by subject.
type uploads map[string]uint64

// sweep removes the chunks that no manifest names, which a crash leaves, if
// their upload is abandoned. It returns the uploads that it spared.
func (s *session) sweep(ctx context.Context, abandoned func(subject string, chunks uint64) bool) (uploads, error) {
	subjects, err := s.subjectsOf(ctx, s.own(chunkStream))
	if err != nil {
		return nil, err
	}
	spared := uploads{}
	for subject, chunks := range subjects {
		name, err := nameIn(subject)
		if err != nil {
			return nil, err
		}
		switch m, err := s.manifest(ctx, name); {
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return nil, err
		case subject == s.chunkSubject(name, m.Upload):
		case abandoned(subject, chunks):
			if err := s.purgeChunks(ctx, subject); err != nil {
				return nil, err
			}
		default:
			spared[subject] = chunks
		}
	}
	return spared, nil
}

// unchanged takes an upload for abandoned if an earlier sweep spared it as it is now.
func (earlier uploads) unchanged(subject string, chunks uint64) bool {
	return earlier[subject] == chunks
}

// keepSweeping serves a cluster, where another member may be writing at any time.
func (s *session) keepSweeping() {
	for spared := uploads(nil); ; {
		if !wake.After(s.life, sweepInterval) {
			return
		}
		spared, _ = s.sweep(s.life, spared.unchanged) // after a failure, it starts over
	}
}

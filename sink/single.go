package sink

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
)

// draftState names a singleFile's saved state.
const draftState = "draft"

// A draft is the uncommitted file that will become a singleFile's output. It is kept in snapshots.
type draft struct {
	ID       string // empty until the file is created
	Size     int64  // how much of it is durable
	Complete bool   // it has all the records, and may have been published
	Origin   origin
	// Segments are where the segments end, in a format that has them.
	Segments []int64
}

// A singleFile is a processor whose whole output is one transaction, which lasts across executions.
type singleFile[T any] struct {
	ctx     core.Context
	dir     directory
	name    string
	encoder format.Encoder[T]
	joiner  format.Joiner // nil unless the format has segments
	ids     *idSeries
	origin  func() (origin, error)

	draft     draft
	file      *recordFile // nil unless the draft is being written
	saved     bool        // a snapshot may name the draft
	published bool
	// originals are the drafts of which this is a copy. They are kept until a snapshot that names the copy is committed.
	originals []string
}

func newSingleFile[T any](ctx core.Context, files Files[T], encoder format.Encoder[T], origin func() (origin, error)) *singleFile[T] {
	return &singleFile[T]{ctx: ctx, dir: files.dir, name: files.single, encoder: encoder, joiner: files.joiner(), ids: newIDSeries(ctx), origin: origin}
}

func (s *singleFile[T]) Open(ports *core.Ports) error { return receiver[T](s.write).Open(ports) }

func (s *singleFile[T]) Restore(r *core.StateReader) error {
	drafts, err := r.All[draft](draftState)
	if len(drafts) > 0 {
		s.draft, s.saved = drafts[0], drafts[0].ID != ""
	}
	return err
}

func (s *singleFile[T]) Start() error {
	if s.ctx.Settling && !s.draft.Complete { // the job will never finish it
		s.draft = draft{}
	}
	if s.draft.ID != "" {
		if err := s.resume(); err != nil {
			return err
		}
	}
	return s.dir.discardIf(func(id string) bool {
		return s.ids.isStale(id) && id != s.draft.ID && !slices.Contains(s.originals, id)
	})
}

// resume carries on with the restored draft.
func (s *singleFile[T]) resume() error {
	here, err := s.dir.isAt(s.draft.Origin)
	if err == nil && !here {
		err = s.dir.doWithout(s.draft.Origin, s.ids)
	}
	if err != nil {
		return err
	}
	switch err := s.dir.checkStaged(s.draft.ID, s.draft.Size); {
	case s.draft.Complete && errors.Is(err, fs.ErrNotExist):
		if info, err := os.Stat(s.dir.path(s.name)); err != nil || info.Size() != s.draft.Size {
			logTaken(s.ctx.Logger, s.dir.path(s.name))
		}
		s.published = true
		return s.dir.syncWithStaging()
	case err != nil:
		return err
	case s.draft.Complete:
		return s.Commit()
	case !s.ids.isOwn(s.draft.ID):
		return s.copyDraft()
	case s.draft.Origin.MemberID == memberID(s.ctx):
		return s.reopen()
	}
	s.originals = []string{s.draft.ID}
	return s.copyDraft()
}

func (s *singleFile[T]) reopen() (err error) {
	if s.file, err = openRecordFile(s.dir.staging().path(s.draft.ID), 0, s.draft.Size); err != nil {
		return err
	}
	s.encoder.Begin(s.file, s.draft.Size == 0)
	return s.file.trim()
}

// copyDraft leaves alone a draft that may still be written to: by the job that
// exported the snapshot, or by a member that has yet to learn that it was expelled.
func (s *singleFile[T]) copyDraft() error {
	restored := s.draft
	original, err := os.Open(s.dir.staging().path(s.draft.ID))
	if err != nil {
		return err
	}
	if err = s.newDraft(restored.Size == 0); err == nil {
		s.draft.Segments = restored.Segments
		_, err = io.CopyN(s.file, original, restored.Size)
	}
	return errors.Join(err, original.Close())
}

func (s *singleFile[T]) ensureDraft() error {
	if s.file != nil {
		return nil
	}
	return s.newDraft(true)
}

func (s *singleFile[T]) newDraft(needsHeader bool) error {
	origin, err := s.origin()
	if err != nil {
		return err
	}
	s.draft, s.saved = draft{ID: s.ids.next(), Origin: origin}, false
	if s.file, err = s.dir.stage(s.draft.ID); err != nil {
		return err
	}
	s.encoder.Begin(s.file, needsHeader)
	return s.dir.syncWithStaging()
}

func (s *singleFile[T]) write(items []T) error {
	if s.draft.Complete {
		return errors.New("items came for a file that was complete in the snapshot")
	}
	if err := s.ensureDraft(); err != nil {
		return err
	}
	_, err := s.encoder.Encode(items, math.MaxInt64)
	return err
}

func (s *singleFile[T]) Complete() error {
	if s.draft.Complete {
		return nil
	}
	if err := s.ensureDraft(); err != nil {
		return err
	}
	err := s.Prepare()
	if err == nil && len(s.draft.Segments) > 1 {
		err = s.joinSegments()
	}
	err = errors.Join(err, s.file.close())
	s.file, s.draft.Complete, s.draft.Segments = nil, true, nil
	return err
}

// joinSegments replaces the draft with one that is a valid file.
func (s *singleFile[T]) joinSegments() (err error) {
	old, saved := s.draft, s.saved
	original, err := os.Open(s.dir.staging().path(old.ID))
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, original.Close()); saved {
			s.originals = append(s.originals, old.ID)
		} else {
			err = errors.Join(err, s.dir.discard(old.ID))
		}
	}()
	var segments []*io.SectionReader
	var start int64
	for _, end := range old.Segments {
		segments, start = append(segments, io.NewSectionReader(original, start, end-start)), end
	}
	if err := errors.Join(s.file.close(), s.newDraft(false)); err != nil {
		return err
	}
	if err := s.joiner.Join(s.file, segments); err != nil {
		return err
	}
	s.draft.Size = s.file.size
	return s.file.sync()
}

func (s *singleFile[T]) Prepare() error {
	if s.file == nil {
		return nil
	}
	before := s.file.size
	if err := s.encoder.Flush(); err != nil {
		return err
	}
	if s.draft.Size = s.file.size; s.joiner != nil && s.file.size > before {
		s.draft.Segments = append(s.draft.Segments, s.file.size)
	}
	return s.file.sync()
}

func (s *singleFile[T]) Save(w *core.StateWriter) error {
	w.Put(draftState, s.draft)
	s.saved = true
	return nil
}

func (s *singleFile[T]) Commit() error {
	for ; len(s.originals) > 0 && s.saved; s.originals = s.originals[1:] {
		if err := s.dir.discard(s.originals[0]); err != nil {
			return err
		}
	}
	if !s.draft.Complete || s.published {
		return nil
	}
	if err := s.dir.checkStaged(s.draft.ID, s.draft.Size); err != nil {
		return err
	}
	if old, err := os.Stat(s.dir.path(s.name)); err == nil && old.Mode().IsRegular() { // a private file stays private
		if err := os.Chmod(s.dir.staging().path(s.draft.ID), old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := s.dir.publish(s.draft.ID, s.name); err != nil {
		return err
	}
	s.published = true
	return s.dir.syncWithStaging()
}

// Close removes a draft that no execution can resume.
func (s *singleFile[T]) Close() error {
	err := s.file.close()
	if s.draft.ID == "" || s.saved {
		return err
	}
	return errors.Join(err, s.dir.discard(s.draft.ID))
}

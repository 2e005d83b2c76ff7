package jetstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/ramjet/ramjet/internal/archive"
	"github.com/ramjet/ramjet/store"
)

// A Destination is an [Embedded] or an [External].
type Destination interface {
	store.Opener
	// connect opens the store, even if an import into it is unfinished.
	connect(context.Context) (*handle, error)
}

// importKey holds an import's progress. It is not UTF-8, so it is no user's key.
const importKey, importBegun, importDone = "\xffimport", "begun", "done"

var (
	// ErrNotEmpty refuses an import into a store that is, or has been, in use.
	ErrNotEmpty = errors.New("the store is not empty")

	errImportBegun = errors.New("an import has begun and not finished; if it was interrupted, run it again")
	errNoImport    = errors.New("no import has begun")
)

// openWhole opens a store that is not part of an import. In a cluster, it waits for the rest.
func openWhole(ctx context.Context, d Destination) (store.Store, error) {
	h, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	check := func() error {
		return h.call(ctx, func(ctx context.Context, s *session) error {
			switch progress, err := s.record(ctx, importKey); {
			case err != nil:
				return err
			case string(progress.Value) == importBegun:
				return errImportBegun
			case progress.Revision == 0 && h.awaitImport:
				return errNoImport
			}
			return nil
		})
	}
	if h.network == nil {
		err = check()
	} else if err = await(ctx, check); err != nil {
		err = gaveUp(ctx, "the store to be whole", err)
	}
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", errors.Join(err, h.Close()))
	}
	return h, nil
}

// Import opens an empty store, fills it from an [Export], and closes it. Log
// sequences are kept, and records get new revisions.
//
// Start the other members with AwaitImport, so that they store the data and do
// nothing else yet. No Open succeeds on part of an import: run an interrupted
// one again, and it starts over. Run only one at a time.
func Import(ctx context.Context, into Destination, r io.Reader) error {
	in, err := archive.NewReader(r, archive.Export)
	if err != nil {
		return fmt.Errorf("import: %w", err)
	}
	h, err := into.connect(ctx)
	if err != nil {
		return err
	}
	err = h.call(ctx, func(ctx context.Context, s *session) error { return (&importer{handle: h, session: s}).run(ctx, in) })
	if err = errors.Join(err, h.Close()); err != nil {
		return fmt.Errorf("import: %w", err)
	}
	return nil
}

type importer struct {
	handle  *handle
	session *session

	log streamName // that positions go to
}

func (im *importer) run(ctx context.Context, in *archive.Reader) error {
	s := im.session
	s.patient.Store(true)
	progress, err := s.record(ctx, importKey)
	if err != nil {
		return err
	}
	interrupted := string(progress.Value) == importBegun
	if !interrupted {
		if err := im.eachContent(ctx, func(what string, _ func() error) error { return fmt.Errorf("%w: it has %s", ErrNotEmpty, what) }); err != nil {
			return err
		}
	}
	begun, err := s.replace(ctx, importKey, nats.Header{}, []byte(importBegun), progress.Revision)
	if err != nil {
		return err
	}
	if interrupted {
		if err := im.eachContent(ctx, func(_ string, remove func() error) error { return remove() }); err != nil {
			return err
		}
	}
	if err := in.Each(func(it archive.Item) error { return im.apply(ctx, it) }); err != nil {
		return err
	}
	_, err = s.replace(ctx, importKey, nats.Header{}, []byte(importDone), begun)
	return err
}

// eachContent visits the store's records, blobs and logs.
func (im *importer) eachContent(ctx context.Context, visit func(what string, remove func() error) error) error {
	h, s := im.handle, im.session
	keys, err := h.Keys(ctx, "")
	if err != nil {
		return err
	}
	blobs, err := h.Blobs(ctx, "")
	if err != nil {
		return err
	}
	logs, err := s.streams(ctx, logPrefix)
	for _, key := range keys {
		if err == nil {
			err = visit(fmt.Sprintf("the record %q", key), func() error {
				record, err := h.Get(ctx, key)
				if err != nil {
					return err
				}
				return h.Delete(ctx, key, record.Revision)
			})
		}
	}
	for _, name := range blobs {
		if err == nil {
			err = visit(fmt.Sprintf("the blob %q", name), func() error { return h.DeleteBlob(ctx, name) })
		}
	}
	for _, log := range logs {
		if err == nil {
			err = visit("a log", func() error { return s.deleteStream(ctx, log) })
		}
	}
	return err
}

// deleteStream is sent only once: a late repeat would delete the stream's successor.
func (s *session) deleteStream(ctx context.Context, name streamName) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := exchange[struct{}](ctx, s.conn, &nats.Msg{Subject: name.api(natsd.JSApiStreamDeleteT)})
	return err
}

func (im *importer) apply(ctx context.Context, it archive.Item) (err error) {
	switch it.Kind {
	case archive.Record:
		_, err = im.handle.Put(ctx, it.Name, it.Data, 0)
	case archive.Blob:
		err = im.handle.PutBlob(ctx, it.Name, bytes.NewReader(it.Data))
	case archive.Log:
		im.log = im.session.own(streamName(it.Name))
		err = im.session.createLog(ctx, im.log, it.Sequence)
	case archive.Claim:
		_, err = im.session.appendAfter(ctx, im.log, it.Sequence-1, im.log.claims(), nil)
	case archive.Entry:
		_, err = im.session.appendAfter(ctx, im.log, it.Sequence-1, im.log.entries(), it.Data)
	}
	return err
}

package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/store"
)

// formatVersion is that of records, manifests and the parts that they name.
const formatVersion = 1

// A snapshotRef says where a snapshot is stored. The record that holds it is the snapshot's commit.
//
// A snapshot adds at most two blobs: one with the lasting parts that are new, which later
// snapshots refer to again, and one with all other parts and then the manifest.
type snapshotRef struct {
	// Blobs are the checksums of all the blobs that the snapshot needs, by name.
	Blobs    map[string]uint64
	Manifest extent
}

// An extent is a range of bytes in a blob.
type extent struct {
	Blob         string
	Offset, Size int
}

// A manifest says which part is whose. It is stored as JSON.
type manifest struct {
	Shape    string
	Vertices []savedVertex
}

type savedVertex struct {
	Name, Stage      string
	Source, Finished bool
	flow.EventTime
	Processors [][]extent
}

// A snapshot is a cut with all its parts encoded, or read back.
type snapshot struct {
	manifest
	blobs map[string][]byte
}

// A blobWriter gathers the pieces of one blob without copying them.
type blobWriter struct {
	name   string
	pieces net.Buffers
	size   int
	hash   xxh3.Hasher
}

func (w *blobWriter) add(data []byte) extent {
	at := extent{w.name, w.size, len(data)}
	w.pieces, w.size = append(w.pieces, data), w.size+len(data)
	_, _ = w.hash.Write(data) // cannot fail
	return at
}

// An archive stores the successive snapshots of one execution.
type archive struct {
	store store.Store
	// These describe the last committed snapshot.
	ref     snapshotRef
	lasting map[*flow.Part]extent
}

// A draft is a snapshot whose blobs are stored, but not yet named by any record.
type draft struct {
	ref     snapshotRef
	lasting map[*flow.Part]extent
	bytes   int // newly written
}

// write stores a cut in blobs whose names start with name.
func (a *archive) write(ctx context.Context, name, shape string, cut *exec.Cut) (*draft, error) {
	d := &draft{ref: snapshotRef{Blobs: map[string]uint64{}}, lasting: map[*flow.Part]extent{}}
	main, lasting := &blobWriter{name: name}, &blobWriter{name: name + ".lasting"}
	m, err := describe(shape, cut, func(part *flow.Part) (extent, error) {
		if at, stored := a.lasting[part]; stored {
			d.lasting[part], d.ref.Blobs[at.Blob] = at, a.ref.Blobs[at.Blob]
			return at, nil
		}
		data, err := part.Bytes()
		if !part.Lasting {
			return main.add(data), err
		}
		d.lasting[part] = lasting.add(data)
		return d.lasting[part], err
	})
	if err != nil {
		return nil, err
	}
	return d, d.put(ctx, a.store, m, main, lasting)
}

// put adds the manifest to the first blob, and stores them all.
func (d *draft) put(ctx context.Context, s store.Store, m manifest, blobs ...*blobWriter) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	d.ref.Manifest = blobs[0].add(text)
	for _, blob := range blobs {
		if blob.size == 0 {
			continue
		}
		d.ref.Blobs[blob.name], d.bytes = blob.hash.Sum64(), d.bytes+blob.size
		if err := s.PutBlob(ctx, blob.name, &blob.pieces); err != nil {
			return fmt.Errorf("storing a snapshot: %w", err)
		}
	}
	return nil
}

// committed notes that a draft is now the last snapshot.
func (a *archive) committed(d *draft) {
	a.ref, a.lasting = d.ref, d.lasting
	for part := range d.lasting {
		part.Release()
	}
}

// describe returns a cut's manifest. place says where each part goes.
func describe(shape string, cut *exec.Cut, place func(*flow.Part) (extent, error)) (manifest, error) {
	m := manifest{Shape: shape}
	for _, v := range cut.Vertices {
		saved := savedVertex{v.Name, v.Stage, v.Source, v.Finished, v.EventTime, make([][]extent, len(v.Processors))}
		for i, parts := range v.Processors {
			for _, part := range parts {
				at, err := encodePart(part, place)
				if err != nil {
					return m, v.Blame(err)
				}
				saved.Processors[i] = append(saved.Processors[i], at)
			}
		}
		m.Vertices = append(m.Vertices, saved)
	}
	return m, nil
}

// encodePart calls place. Encoding can run a user's MarshalBinary, which must not take the process down.
func encodePart(part *flow.Part, place func(*flow.Part) (extent, error)) (at extent, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = flow.NewPanicError(value)
		}
	}()
	return place(part)
}

// load reads a snapshot and checks it.
func load(ctx context.Context, s store.Store, ref *snapshotRef) (*snapshot, error) {
	snap := &snapshot{blobs: map[string][]byte{}}
	for _, name := range slices.Sorted(maps.Keys(ref.Blobs)) {
		data, err := s.GetBlob(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("reading the snapshot's blob %s: %w", name, err)
		}
		if xxh3.Hash(data) != ref.Blobs[name] {
			return nil, fmt.Errorf("the snapshot's blob %s is damaged: its checksum does not match", name)
		}
		snap.blobs[name] = data
	}
	return snap, json.Unmarshal(snap.bytes(ref.Manifest), &snap.manifest)
}

func (s *snapshot) bytes(at extent) []byte { return s.blobs[at.Blob][at.Offset:][:at.Size] }

// copyTo stores the snapshot anew, in one blob that it shares with no other.
func (s *snapshot) copyTo(ctx context.Context, to store.Store, name string) (*snapshotRef, error) {
	blob, m := &blobWriter{name: name}, manifest{Shape: s.Shape}
	for _, v := range s.Vertices {
		v.Processors = flow.Map(nil, v.Processors, func(parts []extent) []extent {
			return flow.Map(nil, parts, func(at extent) extent { return blob.add(s.bytes(at)) })
		})
		m.Vertices = append(m.Vertices, v)
	}
	d := &draft{ref: snapshotRef{Blobs: map[string]uint64{}}}
	return &d.ref, d.put(ctx, to, m, blob)
}

// sweep deletes the blobs under a prefix that a snapshot, which may be nil, does not need.
func sweep(ctx context.Context, s store.Store, prefix string, kept *snapshotRef) error {
	names, err := s.Blobs(ctx, prefix)
	for _, name := range names {
		if !kept.needs(name) {
			err = errors.Join(err, s.DeleteBlob(ctx, name))
		}
	}
	return err
}

// needs reports whether the snapshot, which may be nil, needs a blob.
func (r *snapshotRef) needs(blob string) bool {
	if r == nil {
		return false
	}
	_, needed := r.Blobs[blob]
	return needed
}

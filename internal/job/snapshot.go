package job

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/store"
)

// A snapshot is a stored one that is being read. It holds only the blobs that have manifests, and reads others one at a time.
type snapshot struct {
	manifest // of all members together
	store    store.Store
	sums     map[string]uint64
	held     map[string][]byte
}

func openSnapshot(ctx context.Context, s store.Store, ref *snapshotRef) (*snapshot, error) {
	snap := &snapshot{store: s, sums: ref.Blobs, held: map[string][]byte{}}
	manifests := make([]manifest, 1+len(ref.Others))
	for member, at := range append([]extent{ref.Manifest}, ref.Others...) {
		blob, err := snap.blob(ctx, at.Blob)
		if err != nil {
			return nil, err
		}
		if at.Offset < 0 || at.Size < 0 || at.Size > len(blob)-at.Offset {
			return nil, fmt.Errorf("the snapshot's record is damaged: its manifest is not within the blob %s", at.Blob)
		}
		snap.held[at.Blob] = blob
		if err := json.Unmarshal(at.in(blob), &manifests[member]); err != nil {
			return nil, err
		}
	}
	snap.manifest = mergeManifests(manifests)
	return snap, nil
}

// mergeManifests numbers each vertex's processors across its members in turn. The first member has all the vertices.
func mergeManifests(members []manifest) manifest {
	shares := map[string][]savedVertex{}
	for _, m := range members {
		for _, v := range m.Vertices {
			shares[v.Name] = append(shares[v.Name], v)
		}
	}
	merged := members[0]
	for i := range merged.Vertices {
		v := &merged.Vertices[i]
		span := len(shares[v.Name])
		v.Processors = make([][]extent, span*len(v.Processors))
		for member, share := range shares[v.Name] {
			v.Finished = v.Finished && share.Finished
			v.Watermark, v.Horizon = min(v.Watermark, share.Watermark), max(v.Horizon, share.Horizon)
			for local, parts := range share.Processors {
				v.Processors[local*span+member] = parts
			}
		}
	}
	return merged
}

func (e extent) in(blob []byte) []byte { return blob[e.Offset:][:e.Size] }

// blob returns a blob that has been checked.
func (s *snapshot) blob(ctx context.Context, name string) ([]byte, error) {
	if data, held := s.held[name]; held {
		return data, nil
	}
	data, err := s.store.GetBlob(ctx, name)
	if err != nil {
		return nil, storeError("reading the snapshot's blob "+name, err)
	}
	if xxh3.Hash(data) != s.sums[name] {
		return nil, fmt.Errorf("the snapshot's blob %s is damaged: its checksum does not match", name)
	}
	return data, nil
}

// A reading is a list of things to do with a snapshot's blobs, by name.
type reading map[string][]func(blob []byte)

func (r reading) add(at extent, use func(part []byte)) {
	r[at.Blob] = append(r[at.Blob], func(blob []byte) { use(at.in(blob)) })
}

// read reads each blob once, and calls between before it goes on to another.
func (s *snapshot) read(ctx context.Context, r reading, between func() error) error {
	for i, name := range slices.Sorted(maps.Keys(r)) {
		if i > 0 {
			if err := between(); err != nil {
				return err
			}
		}
		blob, err := s.blob(ctx, name)
		if err != nil {
			return err
		}
		for _, use := range r[name] {
			use(blob)
		}
	}
	return nil
}

// copySuffix ends the names of the blobs of an export, and of a job's copy of one.
const copySuffix = "/copy"

// copyTo stores the snapshot anew, in blobs under a prefix that it shares with no other. It uses the snapshot up.
func (s *snapshot) copyTo(ctx context.Context, prefix string) (*snapshotRef, error) {
	ref, parts := &snapshotRef{Blobs: map[string]uint64{}}, reading{}
	nextBlob := func() *blobWriter { return &blobWriter{name: fmt.Sprint(prefix, len(ref.Blobs), copySuffix)} }
	to := nextBlob()
	put := func() error {
		full := to
		ref.Blobs[full.name] = full.hash.Sum64()
		to = nextBlob()
		return full.put(ctx, s.store)
	}
	for _, v := range s.Vertices {
		for _, extents := range v.Processors {
			for i, at := range extents {
				parts.add(at, func(part []byte) { extents[i] = to.add(part, at.Partitions) })
			}
		}
	}
	err := s.read(ctx, parts, put)
	if err == nil {
		ref.Manifest, err = to.addManifest(s.manifest)
	}
	if err != nil {
		return nil, err
	}
	return ref, put()
}

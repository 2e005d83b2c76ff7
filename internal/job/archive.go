package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
	"github.com/ramjet/ramjet/store"
)

// formatVersion is that of records, manifests and the parts that they name.
const formatVersion = 1

// A snapshotRef says where a snapshot is stored. The record that holds it is the snapshot's commit.
//
// Each member adds at most two blobs: one with the lasting parts that are new, which later snapshots refer to
// again, and one with all other parts and then its manifest. Where there are several members, the tables of
// keyed state are kept apart from each of the two, so that a member need not read those of other members' keys.
type snapshotRef struct {
	// Blobs are the checksums of all the blobs that the snapshot needs, by name.
	Blobs map[string]uint64
	// Manifest is the first member's, and Others are those of the rest, in order.
	Manifest extent
	Others   []extent `json:",omitempty"`
}

// An extent is a range of bytes in a blob.
type extent struct {
	Blob         string
	Offset, Size int
	// Partitions, if there are any, are those of a table's rows.
	Partitions state.PartitionSet `json:",omitzero"`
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

// with returns the reference to a snapshot that has the next member's share too. Either may be nil.
func (r *snapshotRef) with(next *snapshotRef) *snapshotRef {
	if r == nil || next == nil {
		return next
	}
	both := &snapshotRef{Blobs: maps.Clone(r.Blobs), Manifest: r.Manifest, Others: append(r.Others, next.Manifest)}
	maps.Copy(both.Blobs, next.Blobs)
	return both
}

// needs reports whether the snapshot, which may be nil, needs a blob.
func (r *snapshotRef) needs(blob string) bool {
	if r == nil {
		return false
	}
	_, needed := r.Blobs[blob]
	return needed
}

// A blobWriter gathers the pieces of one blob without copying them.
type blobWriter struct {
	name   string
	pieces net.Buffers
	size   int
	hash   xxh3.Hasher
}

func (w *blobWriter) add(data []byte, partitions state.PartitionSet) extent {
	at := extent{w.name, w.size, len(data), partitions}
	w.pieces, w.size = append(w.pieces, data), w.size+len(data)
	_, _ = w.hash.Write(data) // cannot fail
	return at
}

func (w *blobWriter) addManifest(m manifest) (extent, error) {
	text, err := json.Marshal(m)
	return w.add(text, state.PartitionSet{}), err
}

func (w *blobWriter) put(ctx context.Context, s store.Store) error {
	if err := s.PutBlob(ctx, w.name, &w.pieces); err != nil {
		return storeError("storing a snapshot", err)
	}
	return nil
}

// An archive stores one member's shares of the successive snapshots of one execution.
type archive struct {
	store store.Store
	// shared says that there are other members.
	shared bool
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
	const lasting, keyed = 1, 2
	d := &draft{ref: snapshotRef{Blobs: map[string]uint64{}}, lasting: map[*flow.Part]extent{}}
	blobs := []*blobWriter{{name: name}, lasting: {name: name + ".lasting"}, keyed: {name: name + ".keyed"}, lasting | keyed: {name: name + ".lasting.keyed"}}
	m, err := describe(shape, cut, func(part *flow.Part) (extent, error) {
		if at, stored := a.lasting[part]; stored {
			d.lasting[part], d.ref.Blobs[at.Blob] = at, a.ref.Blobs[at.Blob]
			return at, nil
		}
		data, err := part.Bytes()
		kind, partitions := 0, state.PartitionSet{}
		if a.shared {
			if partitions = state.PartitionsOf(data); !partitions.IsZero() {
				kind = keyed
			}
		}
		if !part.Lasting {
			return blobs[kind].add(data, partitions), err
		}
		d.lasting[part] = blobs[kind|lasting].add(data, partitions)
		return d.lasting[part], err
	})
	if err == nil {
		d.ref.Manifest, err = blobs[0].addManifest(m)
	}
	if err != nil {
		return nil, err
	}
	puts, ctx := errgroup.WithContext(ctx)
	if !a.shared { // one disk gains nothing from more
		puts.SetLimit(1)
	}
	for _, blob := range blobs {
		if blob.size > 0 {
			d.ref.Blobs[blob.name], d.bytes = blob.hash.Sum64(), d.bytes+blob.size
			puts.Go(func() error {
				if err := ctx.Err(); err != nil {
					return err
				}
				return blob.put(ctx, a.store)
			})
		}
	}
	return d, puts.Wait()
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

// cutName starts the names of the blobs of an execution's nth cut.
func cutName(rec *record, epoch uint64, n int) string {
	return fmt.Sprintf("%s%d-%d%s", rec.blobs(), epoch, n, nameTag(rec.Spec.Name))
}

// sweep deletes the blobs under a prefix that a record does not need. While the job is live, those
// of later epochs are left alone: the record may be a deposed coordinator's, and long out of date.
func sweep(ctx context.Context, s store.Store, prefix string, rec *record) error {
	names, err := s.Blobs(ctx, prefix)
	for _, name := range names {
		digits, _, _ := strings.Cut(strings.TrimPrefix(name, prefix), "-")
		epoch, _ := strconv.ParseUint(digits, 10, 64) // 0 for a copy
		if !rec.live() || epoch <= rec.Epoch && !rec.Snapshot.needs(name) {
			err = errors.Join(err, s.DeleteBlob(ctx, name))
		}
	}
	return err
}

package job

import (
	"context"
	"errors"
	"slices"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// drop removes the state of the named stages, each of which must be in the snapshot.
func (s *snapshot) drop(stages []string) error {
	for _, stage := range stages {
		if !slices.ContainsFunc(s.Vertices, func(v savedVertex) bool { return v.Stage == stage }) {
			return state.Mismatch("DropState names stage %q, which is not in the snapshot", stage)
		}
	}
	s.Vertices = slices.DeleteFunc(s.Vertices, func(v savedVertex) bool { return slices.Contains(stages, v.Stage) })
	return nil
}

// heirs matches the snapshot's vertices with a layout's, by name. It refuses
// to leave state behind, or to trust a generated name in a changed program.
func (s *snapshot) heirs(layout *exec.Layout) (map[string]*flow.Vertex, error) {
	vertices, changed := map[string]*flow.Vertex{}, layout.Shape() != s.Shape
	for _, v := range layout.Vertices() {
		vertices[v.Name] = v
	}
	heirs := map[string]*flow.Vertex{}
	var mismatches []error
	for _, v := range s.Vertices {
		hasState := slices.ContainsFunc(v.Processors, func(parts []extent) bool { return len(parts) > 0 })
		switch heir := vertices[v.Name]; {
		case heir == nil && hasState:
			mismatches = append(mismatches, state.Mismatch(
				"the snapshot has state for stage %q, and the program has no such stage; name one so with Named, or list it in DropState", v.Stage))
		case heir != nil && changed && heir.Anonymous && (hasState || v.Source && v.Finished):
			mismatches = append(mismatches, heir.Blame(state.Mismatch(
				"the program has changed, so a generated name may mean another stage; confirm it with Named(%q), or list it in DropState", v.Stage)))
		case heir != nil && (!changed || !heir.Anonymous):
			heirs[v.Name] = heir
		}
	}
	return heirs, errors.Join(mismatches...)
}

// restore returns what the snapshot holds for a layout's vertices on this member. Of keyed state it reads only
// the blobs that have some of the member's keys, and keeps only those keys. For settling it reads only the transactional sinks'.
func (s *snapshot) restore(ctx context.Context, layout *exec.Layout, settling bool) (map[string]*flow.SavedVertex, error) {
	heirs, err := s.heirs(layout)
	if err != nil && !settling { // what does not fit is not the sinks'
		return nil, err
	}
	restored, parts := map[string]*flow.SavedVertex{}, reading{}
	for _, v := range s.Vertices {
		heir := heirs[v.Name]
		if heir == nil {
			continue
		}
		var owned state.PartitionSet
		if !settling || heir.Transactional {
			owned = layout.Owned(heir)
		}
		saved := &flow.SavedVertex{Parallelism: len(v.Processors), Finished: v.Finished, EventTime: v.EventTime}
		for i, extents := range v.Processors {
			if len(extents) > 0 {
				saved.Shares = append(saved.Shares, flow.Share{Index: i, Parts: parts.want(extents, owned)})
			}
		}
		restored[v.Name] = saved
	}
	return restored, s.read(ctx, parts, ctx.Err)
}

// want returns a slice that the reading will fill with the parts that matter to the owner of some partitions.
func (r reading) want(extents []extent, owned state.PartitionSet) [][]byte {
	extents = slices.DeleteFunc(slices.Clone(extents), func(at extent) bool {
		return owned.IsZero() || !at.Partitions.IsZero() && at.Partitions.And(owned).IsZero()
	})
	parts := make([][]byte, len(extents))
	for i, at := range extents {
		r.add(at, func(part []byte) {
			if parts[i] = part; at.Partitions.And(owned) != at.Partitions {
				parts[i] = state.Trim(part, owned)
			}
		})
	}
	return parts
}

// RoundTrip encodes a cut of a layout, and returns it as another execution of that layout would be given it.
func RoundTrip(layout *exec.Layout, cut *exec.Cut) (map[string]*flow.SavedVertex, error) {
	blob := &blobWriter{}
	m, err := describe(layout.Shape(), cut, func(part *flow.Part) (extent, error) {
		data, err := part.Bytes()
		return blob.add(data, state.PartitionSet{}), err
	})
	if err != nil {
		return nil, err
	}
	snap := &snapshot{manifest: m, held: map[string][]byte{"": slices.Concat(blob.pieces...)}}
	return snap.restore(context.Background(), layout, false)
}

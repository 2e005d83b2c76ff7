package job

import (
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

// restore hands each vertex of a layout what the snapshot holds under its name. It
// refuses to leave state behind, or to trust a generated name in a changed program.
func (s *snapshot) restore(layout *exec.Layout) (map[string]*flow.SavedVertex, error) {
	vertices, changed := map[string]*flow.Vertex{}, layout.Shape() != s.Shape
	for _, v := range layout.Vertices() {
		vertices[v.Name] = v
	}
	restored := map[string]*flow.SavedVertex{}
	var mismatches []error
	for _, v := range s.Vertices {
		saved := &flow.SavedVertex{Parallelism: len(v.Processors), Finished: v.Finished, EventTime: v.EventTime}
		for i, parts := range v.Processors {
			if len(parts) > 0 {
				saved.Shares = append(saved.Shares, flow.Share{Index: i, Parts: flow.Map(nil, parts, s.bytes)})
			}
		}
		switch heir, matters := vertices[v.Name], len(saved.Shares) > 0 || v.Source && v.Finished; {
		case heir == nil && len(saved.Shares) > 0:
			mismatches = append(mismatches, state.Mismatch(
				"the snapshot has state for stage %q, and the program has no such stage; name one so with Named, or list it in DropState", v.Stage))
		case heir != nil && changed && heir.Anonymous && matters:
			mismatches = append(mismatches, heir.Blame(state.Mismatch(
				"the program has changed, so a generated name may mean another stage; confirm it with Named(%q), or list it in DropState", v.Stage)))
		case heir != nil && (!changed || !heir.Anonymous):
			restored[v.Name] = saved
		}
	}
	return restored, errors.Join(mismatches...)
}

// RoundTrip encodes a cut of a layout, and returns it as another execution of that layout would be given it.
func RoundTrip(layout *exec.Layout, cut *exec.Cut) (map[string]*flow.SavedVertex, error) {
	blob := &blobWriter{}
	m, err := describe(layout.Shape(), cut, func(part *flow.Part) (extent, error) {
		data, err := part.Bytes()
		return blob.add(data), err
	})
	if err != nil {
		return nil, err
	}
	return (&snapshot{m, map[string][]byte{"": slices.Concat(blob.pieces...)}}).restore(layout)
}

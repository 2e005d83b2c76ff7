package aggregate

import (
	"fmt"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"
)

const (
	sketchAccuracy = 0.01
	// sketchLimit is a round number just below the greatest magnitude that has a bin.
	sketchLimit = 1e308
)

// sketchMapping assigns values to bins. Only an accuracy outside (0, 1) is an error.
var sketchMapping, _ = mapping.NewLogarithmicMapping(sketchAccuracy)

// A sketch is a DDSketch that is empty as a zero value and can be saved.
//
// Its store is small for few values and never collapses bins, so the accuracy
// holds for every quantile. The range of float64 bounds the number of bins.
type sketch struct {
	bins *ddsketch.DDSketch // nil while empty
}

func (s *sketch) empty() bool { return s.bins == nil }

// writable returns the bins to a caller that is about to add to them.
func (s *sketch) writable() *ddsketch.DDSketch {
	if s.empty() {
		s.bins = ddsketch.NewDDSketchFromStoreProvider(sketchMapping, store.BufferedPaginatedStoreConstructor)
	}
	return s.bins
}

// MarshalBinary implements [encoding.BinaryMarshaler]. It compacts the bins,
// so it must not run beside any other use of the sketch.
func (s sketch) MarshalBinary() ([]byte, error) {
	var data []byte
	if !s.empty() {
		const omitMapping = true
		s.bins.Encode(&data, omitMapping)
	}
	return data, nil
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (s *sketch) UnmarshalBinary(data []byte) error {
	*s = sketch{}
	if len(data) == 0 {
		return nil
	}
	if err := s.writable().DecodeAndMergeWith(data); err != nil {
		return fmt.Errorf("decode a quantile sketch: %w", err)
	}
	return nil
}

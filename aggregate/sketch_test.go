package aggregate

import (
	"maps"
	"testing"
)

// countsOf returns the count in each of s's bins.
func countsOf(s *sketch) map[float64]float64 {
	counts := map[float64]float64{}
	if !s.empty() {
		s.bins.ForEach(func(value, count float64) bool { counts[value] += count; return false })
	}
	return counts
}

func TestSketchSurvivesSaving(t *testing.T) {
	var loaded sketch // reused, since loading must replace what was there
	for _, n := range []int{10_000, 3, 1, 0} {
		var saved sketch
		for i := range n {
			if err := saved.writable().Add(float64(i - n/3)); err != nil {
				t.Fatal(err)
			}
		}
		want := countsOf(&saved)
		data, err := saved.MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		if err := loaded.UnmarshalBinary(data); err != nil {
			t.Fatal(err)
		}
		if loaded.empty() != (n == 0) || !maps.Equal(countsOf(&loaded), want) {
			t.Errorf("%d values load as %v, want %v", n, countsOf(&loaded), want)
		}
	}
}

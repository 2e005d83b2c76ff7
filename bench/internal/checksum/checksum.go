// Package checksum sums up a job's results in a way that ignores their order, so that engines can be compared.
// Bid.java has the same functions for the peers.
package checksum

import "fmt"

// A Tally is the number of a job's results and the wrapping sum of their digests.
type Tally struct {
	Results int64 `json:"results"`
	Sum     int64 `json:"checksum"`
}

// Add counts one result.
func (t *Tally) Add(digest int64) {
	t.Results++
	t.Sum += digest
}

// Check returns an error unless t equals want.
func (t Tally) Check(want Tally) error {
	if t != want {
		return fmt.Errorf("got %d results with checksum %016x, want %d with %016x",
			t.Results, uint64(t.Sum), want.Results, uint64(want.Sum))
	}
	return nil
}

// Digest hashes a result of up to three fields.
func Digest(a, b, c int64) int64 {
	return Mix(a + 1_000_003*b + 998_244_353*c)
}

// Mix is SplitMix64.
func Mix(seed int64) int64 {
	x := uint64(seed) + 0x9E3779B97F4A7C15
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return int64(x ^ x>>31)
}

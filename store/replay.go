package store

import (
	"fmt"
	"iter"
)

// A Position is what a log holds at one sequence: an entry or a claim.
// It is for implementations of [Log].
type Position struct {
	// Sequence is its place in the log.
	Sequence Sequence
	// Entry is what was appended, unless it is a claim.
	Entry []byte
	// IsClaim marks where an owner took the log over.
	IsClaim bool
}

// replayReaders is how many readers may miss a position before it counts as
// lost. Each may land on another replica.
const replayReaders = 3

// ReplayContiguous implements [Log.Replay] over readers that may skip
// positions silently. It demands every sequence from from up to claim, and
// meets a gap by calling read for a new reader that starts there.
func ReplayContiguous(from, claim Sequence, read func(from Sequence) iter.Seq2[Position, error], visit func(Sequence, []byte) error) error {
	next := max(from, 1)
	for misses := 0; next < claim; misses++ {
		if misses == replayReaders {
			return fmt.Errorf("%w at sequence %d", ErrGap, next)
		}
		for position, err := range read(next) {
			if err != nil {
				return err
			}
			if position.Sequence != next {
				break
			}
			if !position.IsClaim {
				if err := visit(next, position.Entry); err != nil {
					return err
				}
			}
			misses = 0
			if next++; next == claim {
				break
			}
		}
	}
	return nil
}

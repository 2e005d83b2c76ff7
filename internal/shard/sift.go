package shard

import (
	"context"
	"slices"
)

// A Sieve says which of a list's items Sift removes. The numbers are part of the format.
type Sieve int

// The sieves.
const (
	FirstAmong Sieve = iota
	AllAmong
	AllNotAmong
)

// Sift removes a list's items by whether they are among some others, at one instant, and returns how many have gone.
// Items are equal as keys are.
func (c *Collection) Sift(ctx context.Context, sieve Sieve, among Items) (removed int, err error) {
	result, err := c.submit(ctx, c.Home(), command{Action: actSift, At: int64(sieve), Ops: among.entries})
	return int(result.Number), err
}

func (l *listState) sift(entries []byte, sieve Sieve, record recorder) (removed int64) {
	among := map[string]bool{}
	for len(entries) > 0 {
		e, size := readEntry(entries)
		among[string(Identity(e.value))], entries = true, entries[size:]
	}
	var gone []ref
	l.items = slices.DeleteFunc(l.items, func(r ref) bool {
		goes := (sieve != FirstAmong || len(gone) == 0) && among[string(Identity(l.at(r).value))] != (sieve == AllNotAmong)
		if goes {
			gone = append(gone, r)
		}
		return goes
	})
	record(Removed, l, gone)
	l.items = append(l.items, gone...)
	l.splice(len(l.items)-len(gone), len(gone), nil)
	return int64(len(gone))
}

// Identity returns the bytes by which a key or value equals another. That of none is empty.
func Identity(d Data) []byte {
	if len(d) == 0 {
		return nil
	}
	return keyIdentity(d)
}

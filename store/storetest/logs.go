package storetest

import (
	"context"
	"errors"
	"fmt"
	"math"

	"golang.org/x/sync/errgroup"

	"github.com/ramjet/ramjet/store"
)

func claimFencesEarlierOwners(f *fixture) {
	first, bystander := f.claim("log"), f.claim("other")
	f.wantReplay(first, 0)
	a := f.append(first, "a")
	second := f.claim("log")
	f.is(first.Trim(f.ctx, math.MaxUint64), store.ErrFenced)
	f.is(errOf(first.Append(f.ctx, []byte("lost"))), store.ErrFenced)
	b := f.append(second, "")
	f.is(errOf(first.Append(f.ctx, []byte("lost"))), store.ErrFenced)
	f.append(bystander, "elsewhere")
	f.wantReplay(f.claim("log"), 0, a, b)
}

func noAppendSlipsBehindAClaim(f *fixture) {
	old := f.claim("log")
	done := make(chan entry)
	var group errgroup.Group
	for writer := range racers {
		group.Go(func() error {
			for n := 0; ; n++ {
				text := fmt.Sprint(writer, n)
				sequence, err := old.Append(f.ctx, []byte(text))
				if err != nil {
					return err
				}
				done <- entry{sequence, text}
			}
		})
	}
	go func() {
		_ = group.Wait() // checked below
		close(done)
	}()

	acknowledged := map[entry]bool{}
	var successor store.Log
	for e := range done {
		if acknowledged[e] = true; len(acknowledged) == racers*turns {
			successor = f.claim("log")
		}
	}
	f.is(group.Wait(), store.ErrFenced)
	replayed, err := f.replay(successor, 0)
	f.ok(err)
	for _, e := range replayed {
		if !acknowledged[e] {
			f.Fatalf("%v was replayed but not acknowledged", e)
		}
	}
	if len(replayed) != len(acknowledged) {
		f.Fatalf("%d entries were replayed, of %d acknowledged", len(replayed), len(acknowledged))
	}
}

func unknownAppendEndsOwnership(f *fixture) {
	log := f.claim("log")
	cancelled, cancel := context.WithCancel(f.ctx)
	cancel()
	_, err := log.Append(cancelled, nil)
	f.is(err, store.ErrUnknown)
	f.is(err, context.Canceled)
	f.is(errOf(log.Append(f.ctx, nil)), store.ErrFenced)
}

func replayHasBounds(f *fixture) {
	first := f.claim("log")
	a, b, c := f.append(first, "a"), f.append(first, "b"), f.append(first, "c")
	second := f.claim("log")
	afterClaim := f.append(second, "d")
	f.wantReplay(second, 0, a, b, c)
	f.wantReplay(second, b.sequence, b, c)
	f.wantReplay(second, c.sequence+1)
	f.wantReplay(second, afterClaim.sequence)

	enough, visits := errors.New("enough"), 0
	f.is(second.Replay(f.ctx, 0, func(store.Sequence, []byte) error { visits++; return enough }), enough)
	if visits != 1 {
		f.Fatalf("replay went on for %d visits after an error", visits)
	}
}

func trimLeavesAGap(f *fixture) {
	log := f.claim("log")
	a, b, c := f.append(log, "a"), f.append(log, "b"), f.append(log, "c")
	log = f.claim("log")
	f.ok(log.Trim(f.ctx, 0))
	f.wantReplay(log, 0, a, b, c)
	f.ok(log.Trim(f.ctx, b.sequence))
	f.wantReplay(log, b.sequence, b, c)
	f.is(errOf(f.replay(log, a.sequence)), store.ErrGap)

	d := f.append(log, "d")
	f.ok(log.Trim(f.ctx, math.MaxUint64))
	f.is(errOf(f.replay(log, c.sequence)), store.ErrGap)
	e := f.append(log, "e")
	f.wantReplay(f.claim("log"), d.sequence, d, e)
}

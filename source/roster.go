package source

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/wake"
)

// A partition is stored in snapshots.
type partition[P any] struct {
	Name     string
	Position P
}

// A roster hands a member's processors the partitions that are theirs, and agrees with the other members' rosters
// on when they all end. None may end on its own: a partition that is listed later could be its to read.
type roster[P any] struct {
	member  core.Context
	changed chan struct{} // holds at most one notice

	mu        sync.Mutex
	seen      map[string]bool  // this member's partitions, open or closed
	unclaimed [][]partition[P] // by global index
	unclosed  int
	// asked counts the requests for a listing, and answered those that came before one that has been enrolled.
	asked, answered int
	// voted says that the member has voted to end, and so must start no partition.
	voted, ended bool
}

func newRoster[P any](member core.Context) *roster[P] {
	return &roster[P]{
		member: member, changed: make(chan struct{}, 1),
		seen: map[string]bool{}, unclaimed: make([][]partition[P], member.TotalParallelism),
	}
}

// owner returns the global index of the processor that reads a partition.
func (r *roster[P]) owner(partition string) int {
	stem := strings.TrimRight(partition, "0123456789")
	number, _ := strconv.ParseUint(partition[len(stem):], 10, 64) // any result will do
	return int((xxh3.HashString(stem) + number) % uint64(r.member.TotalParallelism))
}

// poll tells a processor what to do before it reads. A listing that it begins now is enrolled with the ticket.
func (r *roster[P]) poll() (ticket int, mustList, ended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.asked, r.answered < r.asked, r.ended
}

// enrol assigns the new partitions in a listing that are this member's.
func (r *roster[P]) enrol(listed map[string]P, ticket int) {
	r.update(func() {
		for _, name := range slices.Sorted(maps.Keys(listed)) {
			if !r.seen[name] && r.owner(name)%r.member.MemberCount == r.member.MemberIndex {
				r.assign(partition[P]{name, listed[name]})
			}
		}
		r.answered = max(r.answered, ticket)
	})
}

// restore takes back a saved partition that is still to be read.
func (r *roster[P]) restore(p partition[P]) { r.update(func() { r.assign(p) }) }

// restoreClosed keeps a partition from being started again.
func (r *roster[P]) restoreClosed(name string) { r.update(func() { r.seen[name] = true }) }

func (r *roster[P]) closeOne() { r.update(func() { r.unclosed-- }) }

func (r *roster[P]) assign(p partition[P]) {
	r.seen[p.Name] = true
	r.unclosed++
	owner := r.owner(p.Name)
	r.unclaimed[owner] = append(r.unclaimed[owner], p)
}

// claim returns the partitions that a processor has been assigned since it last asked.
func (r *roster[P]) claim(processor int) (claimed []partition[P]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.voted {
		claimed, r.unclaimed[processor] = r.unclaimed[processor], nil
	}
	return claimed
}

// agreeOnEnd returns once the source has ended on all members. Each round has two steps. First the members
// wait until all have closed their partitions. Then each lists again, and votes to end if it has had no new one.
func (r *roster[P]) agreeOnEnd(ctx context.Context) error {
	for {
		var closed int
		if err := r.when(ctx, func() bool { return r.unclosed == 0 }, func() { closed = len(r.seen) }); err != nil {
			return err
		}
		counts, err := r.member.Gather(ctx, closed)
		if err != nil {
			return err
		}
		var ended bool
		if slices.Max(counts) == 0 { // the first partition has yet to come
			err = await(ctx, time.After(listEvery))
		} else {
			ended, err = r.vote(ctx, closed)
		}
		if ended || err != nil {
			return err
		}
	}
}

func (r *roster[P]) vote(ctx context.Context, closed int) (ended bool, err error) {
	r.update(func() { r.asked++ })
	var toEnd bool
	if err := r.when(ctx, func() bool { return r.answered == r.asked }, func() {
		toEnd = len(r.seen) == closed
		r.voted = toEnd
	}); err != nil {
		return false, err
	}
	votes, err := r.member.Gather(ctx, toEnd)
	if err != nil {
		return false, err
	}
	ended = !slices.Contains(votes, false)
	r.update(func() { r.voted, r.ended = ended, ended })
	return ended, nil
}

func (r *roster[P]) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	wake.Ring(r.changed)
}

// when waits until holds is true, and calls then before anything changes.
func (r *roster[P]) when(ctx context.Context, holds func() bool, then func()) error {
	for {
		r.mu.Lock()
		held := holds()
		if held {
			then()
		}
		r.mu.Unlock()
		if held {
			return nil
		}
		if err := await(ctx, r.changed); err != nil {
			return err
		}
	}
}

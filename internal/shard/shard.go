package shard

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/store"
)

// A shard is a machine while one member serves it, with its log.
type shard struct {
	index  int
	tenure uint64
	log    store.Log // nil if the member is volatile
	// damaged names the checkpoint that could not be loaded, if any.
	damaged string

	// ended is set when the machine may be behind the log. The shard must then be loaded again.
	ended atomic.Bool

	mu sync.RWMutex
	*machine
	inFlight int64          // the time of the record that is being appended, or 0
	applied  store.Sequence // the log's last entry that the machine has had
	backlog  int            // the cost of replaying the log since the last checkpoint

	queueMu    sync.Mutex
	queue      []*proposal
	committing bool

	cuts    sync.Map // of backups, by ID
	arrival arrival
}

type proposal struct {
	before  []command
	command command
	outcome outcome
	err     error
	done    chan struct{}
}

// A record is the commands that were committed together.
type record struct {
	Time     int64
	Commands []command
}

// size is about the number of bytes in the record's message.
func (r *record) size() int {
	const forSchema, forCommand = 640, 192
	size := forSchema
	for i := range r.Commands {
		size += forCommand + len(r.Commands[i].Ops) + 4*len(r.Commands[i].Hashes)
	}
	return size
}

func clock() int64 { return time.Now().UnixNano() }

// commit logs a command and applies it. After an error it may yet do so, and so may still read the command's slices.
// Any commands that come before it share its record.
func (s *shard) commit(ctx context.Context, c *command, before ...command) (outcome, error) {
	defer s.service.janitor.wake()
	if s.log == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.executeAll(before, c, clock()), nil
	}
	p := &proposal{before: before, command: *c, done: make(chan struct{})}
	s.queueMu.Lock()
	s.queue = append(s.queue, p)
	if !s.committing {
		s.committing = s.service.spawn(s.commitQueue)
	}
	s.queueMu.Unlock()
	select {
	case <-p.done:
		return p.outcome, p.err
	case <-ctx.Done():
		return outcome{}, ctx.Err()
	case <-s.service.ctx.Done():
		return outcome{}, ErrClosed
	}
}

func (s *shard) executeAll(before []command, c *command, now int64) outcome {
	for i := range before {
		s.execute(&before[i], now)
	}
	return s.execute(c, now)
}

// commitQueue has one append in flight, and gives the next all that has gathered meanwhile.
func (s *shard) commitQueue(ctx context.Context) {
	for {
		s.queueMu.Lock()
		group := s.queue
		s.queue, s.committing = nil, len(group) > 0
		s.queueMu.Unlock()
		if len(group) == 0 {
			return
		}
		err := s.commitGroup(ctx, group)
		if err != nil {
			s.ended.Store(true)
			err = &unavailableError{fmt.Errorf("writing the log of shard %d: %w", s.index, err)}
		}
		for _, p := range group {
			p.err = err
			close(p.done)
		}
	}
}

func (s *shard) commitGroup(ctx context.Context, group []*proposal) error {
	if s.ended.Load() {
		return store.ErrFenced
	}
	s.mu.Lock()
	s.inFlight = max(s.Now, clock())
	r := record{Time: s.inFlight, Commands: make([]command, 0, len(group))}
	s.mu.Unlock()
	for _, p := range group {
		r.Commands = append(append(r.Commands, p.before...), p.command)
	}
	message, err := encode(make([]byte, 1, r.size()), r)
	if err != nil {
		return err
	}
	last, err := appendSplit(ctx, s.log, message)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range group {
		p.outcome = s.executeAll(p.before, &p.command, r.Time)
	}
	s.inFlight, s.applied, s.backlog = 0, last, s.backlog+replayCost(message)
	return nil
}

// replayCost counts a record as its bytes, and as some more for being fetched.
func replayCost(message []byte) int { return len(message) + 512 }

// A record may be larger than a log's entry, so each entry starts with a byte of these flags.
const (
	firstPiece = 1 << iota
	lastPiece
)

// appendSplit appends all but the first byte of a message, which it uses up.
func appendSplit(ctx context.Context, log store.Log, message []byte) (store.Sequence, error) {
	for message[0] = firstPiece; len(message) > store.MaxValueSize; message[0] = 0 {
		if _, err := log.Append(ctx, message[:store.MaxValueSize]); err != nil {
			return 0, err
		}
		message = message[store.MaxValueSize-1:]
	}
	message[0] |= lastPiece
	return log.Append(ctx, message)
}

// replay applies the log from a sequence on. A record that was left unfinished was never applied, and is skipped.
func (s *shard) replay(ctx context.Context, from store.Sequence) error {
	var message []byte
	return s.log.Replay(ctx, from, func(sequence store.Sequence, piece []byte) error {
		if len(piece) == 0 {
			return fmt.Errorf("entry %d is empty", sequence)
		}
		if piece[0]&firstPiece != 0 {
			message = message[:0]
		}
		if message = append(message, piece[1:]...); piece[0]&lastPiece == 0 {
			return nil
		}
		r, err := decode[record](message)
		if err != nil {
			return fmt.Errorf("entry %d: %w", sequence, err)
		}
		for i := range r.Commands {
			if action := r.Commands[i].Action; action > lastAction {
				return fmt.Errorf("entry %d has action %d, which only a later release knows", sequence, action)
			}
			s.execute(&r.Commands[i], r.Time)
		}
		s.applied, s.backlog = sequence, s.backlog+replayCost(message)
		return nil
	})
}

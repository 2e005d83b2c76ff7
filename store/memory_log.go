package store

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"
)

// memoryLog is the content of a log, guarded by its Memory's lock.
type memoryLog struct {
	positions []Position
	last      Sequence
	claim     Sequence // of the owner
}

func (l *memoryLog) add(position Position) Sequence {
	l.last++
	position.Sequence = l.last
	l.positions = append(l.positions, position)
	return l.last
}

// from returns a copy of the positions at and after a sequence.
func (l *memoryLog) from(sequence Sequence) []Position {
	count := min(l.last+1-min(sequence, l.last+1), Sequence(len(l.positions)))
	return slices.Clone(l.positions[len(l.positions)-int(count):])
}

// memoryOwner is one claim on a memoryLog.
type memoryOwner struct {
	handle  *memoryHandle
	name    string
	log     *memoryLog
	claim   Sequence
	inDoubt atomic.Bool // an append's outcome is unknown
}

func (h *memoryHandle) Claim(ctx context.Context, name string) (Log, error) {
	owner := &memoryOwner{handle: h, name: name}
	err := h.write(ctx, Call{OpClaim, name}, func(m *Memory) error {
		if m.logs[name] == nil {
			m.logs[name] = &memoryLog{}
		}
		log := m.logs[name]
		log.claim = log.add(Position{IsClaim: true})
		owner.log, owner.claim = log, log.claim
		return nil
	})
	if err != nil {
		return nil, err
	}
	return owner, nil
}

// write applies a change unless the ownership has ended.
func (o *memoryOwner) write(ctx context.Context, op Op, apply func()) error {
	inDoubt := o.inDoubt.Load()
	return o.handle.write(ctx, Call{op, o.name}, func(*Memory) error {
		if inDoubt || o.log.claim != o.claim {
			return ErrFenced
		}
		apply()
		return nil
	})
}

func (o *memoryOwner) Append(ctx context.Context, entry []byte) (Sequence, error) {
	if err := CheckValue(entry); err != nil {
		return 0, err
	}
	position := Position{Entry: bytes.Clone(entry)}
	var sequence Sequence
	if err := o.write(ctx, OpAppend, func() { sequence = o.log.add(position) }); err != nil {
		if errors.Is(err, ErrUnknown) {
			o.inDoubt.Store(true)
		}
		return 0, err
	}
	return sequence, nil
}

func (o *memoryOwner) Trim(ctx context.Context, before Sequence) error {
	return o.write(ctx, OpTrim, func() { o.log.positions = o.log.from(min(before, o.log.last)) })
}

func (o *memoryOwner) Replay(ctx context.Context, from Sequence, visit func(Sequence, []byte) error) error {
	if o.handle.closed.Load() {
		return ErrClosed
	}
	return ReplayContiguous(from, o.claim, func(from Sequence) iter.Seq2[Position, error] { return o.read(ctx, from) }, visit)
}

func (o *memoryOwner) read(ctx context.Context, from Sequence) iter.Seq2[Position, error] {
	return func(yield func(Position, error) bool) {
		var positions []Position
		err := o.handle.call(ctx, Call{OpReplay, o.name}, func(_ *Memory, fault Fault) error {
			if fault == Gap {
				from++
			}
			positions = o.log.from(from)
			return nil
		})
		if err != nil {
			yield(Position{}, err)
			return
		}
		for _, position := range positions {
			position.Entry = bytes.Clone(position.Entry)
			if !yield(position, nil) {
				return
			}
		}
	}
}

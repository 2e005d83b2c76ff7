// Package history lets tests record concurrent calls on a map of the grid, and check that they are linearizable.
package history

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/ramjet/ramjet/grid"
)

// A Kind is a method of [grid.Map].
type Kind int

// The kinds.
const (
	Get Kind = iota
	Set
	Delete
	SetIfAbsent
	Add // by Update
	kinds
)

// A Call is one call on a key. Values are positive, and 0 stands for none.
type Call struct {
	Kind  Kind
	Key   int
	Value int64
}

// An Answer is the value that a Get or an Add returned, or 1 if a SetIfAbsent set one.
type Answer int64

// Keys is the number of keys, from 0 on, that RandomCall uses.
const Keys = 40

// RandomCall returns a call, which is most often a Get.
func RandomCall(random *rand.Rand) Call {
	return Call{Kind: Kind(max(0, random.IntN(int(kinds)+2)-2)), Key: random.IntN(Keys), Value: 1 + random.Int64N(1<<40)}
}

// Make makes the call.
func (c Call) Make(ctx context.Context, m *grid.Map[int, int64]) (Answer, error) {
	switch c.Kind {
	case Set:
		return 0, m.Set(ctx, c.Key, c.Value)
	case Delete:
		return 0, m.Delete(ctx, c.Key)
	case SetIfAbsent:
		if set, err := m.SetIfAbsent(ctx, c.Key, c.Value); !set {
			return 0, err
		}
		return 1, nil
	case Add:
		sum, err := m.Update(ctx, c.Key, func(old int64, _ bool) (int64, bool) { return old + c.Value, true })
		return Answer(sum), err
	default:
		value, _, err := m.Get(ctx, c.Key)
		return Answer(value), err
	}
}

// on returns what the call makes of a key's value, and what it answers.
func (c Call) on(value int64) (int64, Answer) {
	switch {
	case c.Kind == Set:
		return c.Value, 0
	case c.Kind == Delete:
		return 0, 0
	case c.Kind == SetIfAbsent && value == 0:
		return c.Value, 1
	case c.Kind == SetIfAbsent:
		return value, 0
	case c.Kind == Add:
		return value + c.Value, Answer(value + c.Value)
	}
	return value, Answer(value)
}

// A History is safe for concurrent use.
type History struct {
	mu      sync.Mutex
	byKey   map[int][]porcupine.Operation
	calls   int
	unknown int
}

var epoch = time.Now()

// Record notes a call that do makes, and returns its error. A write whose error wraps [grid.ErrUnknown] may
// take effect at any later time. One that fails in another way must have had none.
func (h *History) Record(call Call, do func() (Answer, error)) error {
	op := porcupine.Operation{Input: call, Call: int64(time.Since(epoch))}
	answer, err := do()
	op.Output, op.Return = answer, int64(time.Since(epoch))
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		if call.Kind == Get || !errors.Is(err, grid.ErrUnknown) {
			return err
		}
		op.Output, op.Return = nil, math.MaxInt64
		h.unknown++
	}
	if h.byKey == nil {
		h.byKey = map[int][]porcupine.Operation{}
	}
	h.byKey[call.Key] = append(h.byKey[call.Key], op)
	h.calls++
	return err
}

// Len returns the number of calls that count.
func (h *History) Len() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.calls
}

// Unknown returns the number of those whose outcome is unknown.
func (h *History) Unknown() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.unknown
}

// Check returns an error unless the calls on each key have an order that explains them.
func (h *History) Check() error {
	model := porcupine.Model{
		Init: func() any { return int64(0) },
		Step: func(state, input, output any) (bool, any) {
			next, answer := input.(Call).on(state.(int64))
			return output == nil || output == answer, next
		},
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, calls := range h.byKey {
		if result := porcupine.CheckOperationsTimeout(model, calls, time.Minute); result != porcupine.Ok {
			return fmt.Errorf("the %d calls on key %d are not known to be linearizable: %s", len(calls), key, result)
		}
	}
	return nil
}

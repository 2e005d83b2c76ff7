package store

import "errors"

// An Op is a method of [Store] or [Log].
type Op string

// The calls that can meet a fault.
const (
	OpGet        Op = "Get"
	OpPut        Op = "Put"
	OpDelete     Op = "Delete"
	OpKeys       Op = "Keys"
	OpPutBlob    Op = "PutBlob"
	OpGetBlob    Op = "GetBlob"
	OpDeleteBlob Op = "DeleteBlob"
	OpBlobs      Op = "Blobs"
	OpClaim      Op = "Claim"
	OpAppend     Op = "Append"
	OpReplay     Op = "Replay" // one call for each reader that a replay opens
	OpTrim       Op = "Trim"
)

// A Call is an operation that [Memory] is about to perform.
type Call struct {
	Op   Op     // the method
	Name string // the key, blob, log or prefix
}

// A Fault is a way for a call to go wrong. One that does not apply to the call
// is ignored.
type Fault int

const (
	// NoFault lets the call work.
	NoFault Fault = iota
	// Fail returns an error and applies nothing.
	Fail
	// FailAfter applies a write, but returns an unknown outcome.
	FailAfter
	// Delay returns an unknown outcome, and attempts the write after one, two
	// or three later calls, on any handle.
	Delay
	// Stale makes Get return the record's previous version.
	Stale
	// Gap makes a replay's reader skip its first position.
	Gap
	// Damage flips a bit in what GetBlob returns.
	Damage
)

var errInjected = errors.New("injected fault")

// Inject lets choose pick the fault of every later call; nil stops that.
// It runs on the caller's goroutine with no lock on the store, so it may block,
// and must be safe for concurrent use.
func (m *Memory) Inject(choose func(Call) Fault) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.choose = choose
}

func (m *Memory) faultFor(call Call) Fault {
	m.mu.Lock()
	choose := m.choose
	m.mu.Unlock()
	if choose == nil {
		return NoFault
	}
	return choose(call)
}

// delays holds the writes that are still on their way.
type delays struct {
	calls   int // finished so far
	delayed int // writes so far
	due     map[int][]func() error
}

func (d *delays) add(write func() error) {
	if d.due == nil {
		d.due = map[int][]func() error{}
	}
	const thisCall, longestDelay = 1, 3
	at := d.calls + thisCall + 1 + d.delayed%longestDelay
	d.due[at] = append(d.due[at], write)
	d.delayed++
}

// finishCall attempts the writes that were waiting for one more call.
func (d *delays) finishCall() {
	d.calls++
	for _, write := range d.due[d.calls] {
		_ = write() // its caller has gone
	}
	delete(d.due, d.calls)
}

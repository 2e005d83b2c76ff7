package cluster

import (
	"time"

	"github.com/ramjet/ramjet/store"
)

// An instant is a reading of one member's monotonic clock, which starts at zero.
type instant = time.Duration

// A viewRecord is a view as it is stored. It is immutable.
type viewRecord struct {
	View
	// Tenures holds the version at which each shard was last granted.
	Tenures [Shards]uint64 `json:"tenures"`
}

// A leaseRecord is a member's sign of life.
type leaseRecord struct {
	// Length tells observers how long to wait.
	Length time.Duration `json:"length"`
	// Until is the lease's end, on its holder's clock. The write that creates
	// the record has zero, and grants nothing.
	Until instant `json:"until"`
}

// An op is the purpose of a call to the store.
type op uint8

const (
	opReadView  op = iota // Get the view
	opWriteView           // Put the view
	opRenew               // Put one's own lease record
	opRecall              // Get it, after a write that failed
	opResign              // Delete it, or confirm that it is gone
	opProbe               // Get another's lease record
	opExpel               // Delete it, or confirm that it is gone
	opSweep               // list all lease records
)

// A call is what the machine asks of the store. Each gets exactly one result.
type call struct {
	op       op
	id       string         // whose lease record
	expected store.Revision // for opReadView, the revision that is known already
	view     *viewRecord    // to write
	lease    leaseRecord    // to write
	listed   bool           // for opExpel, whether the view had the member
}

// A result is the store's answer to a call.
type result struct {
	call     call
	err      error          // if set, the rest means nothing
	revision store.Revision // read or written; zero for a missing record
	view     *viewRecord    // read or written; may be nil if no newer than expected
	lease    leaseRecord    // read or written
	ids      []string       // listed
}

// An outbox collects the calls to make.
type outbox []call

func (o *outbox) send(c call) { *o = append(*o, c) }

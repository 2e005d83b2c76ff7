package shard

import (
	"encoding/binary"
	"time"
)

// A command changes one shard. Which fields count depends on its action.
type command struct {
	Action action
	Name   Name
	// Journal says that the caller's configuration gives the map a journal.
	Journal bool

	// Ops has an [op] for each of the Hashes or, for a list, entries with no keys.
	Ops    []byte
	Hashes []int32
	// Subject is an attribute, a journal's reader, a sink or a restore.
	Subject string
	// At is a list's index, or a journal's sequence.
	At      int64
	Removes int
	Lease   time.Duration

	// Call makes a repeat harmless, and Fence a zombie. Either may be zero.
	Call, Fence Serial
	Step        *Step
}

type action uint8

const (
	actWrite       action = iota + 1 // applies Ops, and answers how many it has applied
	actClear                         // removes all entries or items
	actDestroy                       // and the indexes, and the events that no reader needs
	actAddIndex                      // on Subject
	actExpire                        // removes the entries and readers that have expired
	actSubscribe                     // pins the events from At for Subject, for Lease; answers the sequence
	actAdvance                       // moves that pin; with no Lease it then lasts
	actUnsubscribe                   // removes the pins whose names start with Subject
	actTrim                          // discards the events before At
	actSplice                        // replaces Removes items At an index with those in Ops; answers the length before
	actOpenSink                      // lets Subject take steps
	actCloseSink                     // forgets Subject, all of whose steps have been taken
	actExchange                      // applies the one operation in Ops; answers 1 if it did, and the value before
	actSift                          // removes a list's items that are among Ops, or as At says; answers how many
	actReserve                       // closes an empty shard to all but the restore Subject
	actInstall                       // gives that shard the image in Ops
	actReopen                        // ends the reservation

	lastAction = actReopen
)

// changesEntries reports whether the action is a caller's change of a map's entries.
func (a action) changesEntries() bool { return a <= actDestroy || a == actExchange }

// isForJournal reports whether the action concerns only a journal, which a list has too.
func (a action) isForJournal() bool { return actExpire <= a && a <= actTrim }

func (a action) isForRestore() bool { return actReserve <= a && a <= actReopen }

// These stand for an index or a sequence.
const (
	atEnd    = -1
	atOldest = -2
)

// A Serial orders the commands of one source: the calls of a lane, or the executions of a job.
type Serial struct {
	Source string
	Number uint64
}

// A Step is a part of a sink's transaction, which a shard applies only once, however often it is sent.
// The transactions of each processor are taken in order.
type Step struct {
	Sink      string
	Processor int
	Progress
}

// Progress says that a shard has applied all earlier transactions, and Done operations of this one.
type Progress struct {
	Epoch, Transaction uint64
	Done               int
}

// An outcome is a shard's answer to a command.
type outcome struct {
	// Number is the action's answer or, for a step, how many of the transaction's operations are now done.
	Number  int64
	Refusal refusal
	// Time is the command's, and Next is the journal's after it.
	Time int64
	Next uint64
	// Old is the value that an exchange found, or the one item that a splice removed.
	Old Data
}

type refusal uint8

const (
	superseded refusal = iota + 1 // a later call, execution or transaction has been here
	outOfRange
	occupied // the shard cannot be reserved, as it is not empty
	reserved // the shard is being restored
)

// An op sets or deletes one entry. It is laid out as
//
//	flags entry [uvarint(len(expected)) expected]
//
// where the entry has the time to live in place of its expiry.
type op struct {
	flags    byte
	key      Data
	value    Data // none to delete
	expected Data // none if the key must be absent
	ttl      int64
}

const (
	conditional = 1 << iota
	evicting
	ifPresent // only in an exchange
)

func (o *op) appendTo(dst []byte) []byte {
	dst = appendEntry(append(dst, o.flags), entry{o.key, o.value, o.ttl})
	if o.flags&conditional != 0 {
		dst = append(binary.AppendUvarint(dst, uint64(len(o.expected))), o.expected...)
	}
	return dst
}

// read sets o to the first of the operations, and returns the rest.
func (o *op) read(ops []byte) []byte {
	e, size := readEntry(ops[1:])
	o.flags, o.key, o.value, o.ttl = ops[0], e.key, e.value, e.expires
	if ops = ops[1+size:]; o.flags&conditional != 0 {
		size, at := readLength(ops, 0)
		o.expected, ops = ops[at:at+size], ops[at+size:]
	}
	return ops
}

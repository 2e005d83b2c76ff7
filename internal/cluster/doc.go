// Package cluster turns the members that share a [store.Store] into a cluster:
// it says who is in it, who coordinates, and who may serve each shard.
//
// # Records
//
// The view is one record, changed only by compare-and-set. Beside it each member
// has a lease record, which it renews by compare-and-set. A renewal lets it
// serve its shards for one lease, counted from when it was sent.
//
// The store cannot announce a change, so a request to the coordinator would wait
// for its next poll, or for its successor. Instead each member writes the changes
// that are its own business: it adds itself, gives away shards, and removes itself.
//
// # Why a shard never has two servers
//
// A shard leaves its owner in one of two ways:
//
//   - The owner stops serving it for good, and only then writes a view that gives it away.
//   - The owner is expelled. An observer sees one revision of the owner's lease
//     record, waits out the lease on its own clock, and deletes the record at that
//     revision. If that succeeds, every renewal has run out and none can follow,
//     so the observer may write a view without the owner.
//
// Neither rests on a read being current, on a write's outcome being known, or on
// a process running promptly. Both need only that monotonic clocks keep running,
// at rates within 5% of the true one.
//
// # Layout
//
// The protocol is a pure state machine (machine.go, lease.go, watch.go, plan.go).
// [Node] runs it against a store and a clock, and the tests run it in a simulation.
package cluster

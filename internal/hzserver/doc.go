// Package hzserver serves the grid to Hazelcast's clients.
//
// Any member serves any request, since [shard.Collection] routes it. The partition table only saves clients that hop.
//
// # Permissions
//
// A handler is added with its [need], which [service.admit] checks before the handler or the grid sees the request.
//
// # Order
//
// Each request runs on a goroutine of its own. Those that name one partition run in the order of their arrival
// on the connection, and a write that names none runs alone. Scans and queries wait for neither.
//
// # Listeners
//
// A client registers a listener with every member, and expects each event from one of them. If that were the
// event's owner, a hand-over would lose events and reorder a key's. Instead one member reads the whole journal for
// the client, and the others stand by; see [relay].
package hzserver

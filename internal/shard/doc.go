// Package shard is the grid as bytes.
//
// Keys hash to 271 partitions, and partition p lies in shard p mod 16. A shard is a deterministic
// state machine: its owner stamps commands with the time, appends them to the shard's log, and only
// then applies and answers them. So whoever replays the log has the same entries, journals and
// outcomes. What depends on more than the log, such as which entry to evict, is decided by the owner
// and then logged as a command.
//
// Entries and events lie in append-only memory that holds no pointers. The collector does not scan
// it, and what a read returns stays valid with no copy and no lock.
//
// # Format
//
// Logs and checkpoints are stored, so later releases must read them. Both are messages (see
// [encode]) of the types [record] and [image], whose fields are matched by name. The numbers of
// actions and event kinds, and the layouts of entries, operations and events, are part of the format.
package shard

package access

import "strings"

// A Permission is what an operation needs. It has no wildcards: an asterisk in it is only an asterisk.
type Permission string

// An Action is what is done to a job, a collection, a snapshot or the cluster.
type Action string

// The actions. Each function that makes a [Permission] says which it takes.
const (
	Read   Action = "read"
	Write  Action = "write"
	Sample Action = "sample"
	Submit Action = "submit"
	Manage Action = "manage"
)

// Job is the permission to Read a job's info and metrics, to Sample its items, to Submit it, or to
// Manage it: to cancel, suspend, resume or restart it, or to export its snapshot.
func Job(name string, a Action) Permission { return jobs.permission(name, a) }

// Map is the permission to Read a map, which includes queries, listeners and its journal, or to Write it.
func Map(name string, a Action) Permission { return maps.permission(name, a) }

// Cache is as [Map], for a cache.
func Cache(name string, a Action) Permission { return caches.permission(name, a) }

// List is as [Map], for a list.
func List(name string, a Action) Permission { return lists.permission(name, a) }

// ReplicatedMap is as [Map], for a replicated map.
func ReplicatedMap(name string, a Action) Permission { return replicatedMaps.permission(name, a) }

// Snapshot is the permission to Read an exported snapshot, which is to list it or start a job
// from it, or to Write it, which is to export or delete it.
func Snapshot(name string, a Action) Permission { return snapshots.permission(name, a) }

// Connection is the permission to submit a job that uses a data connection.
func Connection(name string) Permission { return connections.permission(name, "") }

// Cluster is the permission to Read the list of members and all metrics, or to
// Manage the cluster: to back up or restore all of its jobs and data.
func Cluster(a Action) Permission { return cluster.permission("", a) }

// A kind is the first part of a built-in permission. A name follows if it is named, and then an action if it has any.
type kind struct {
	word    string
	named   bool
	actions []Action
}

var (
	jobs           = kind{"job", true, []Action{Read, Sample, Submit, Manage}}
	maps           = kind{"map", true, []Action{Read, Write}}
	caches         = kind{"cache", true, []Action{Read, Write}}
	lists          = kind{"list", true, []Action{Read, Write}}
	replicatedMaps = kind{"replicated-map", true, []Action{Read, Write}}
	snapshots      = kind{"snapshot", true, []Action{Read, Write}}
	connections    = kind{"connection", true, nil}
	cluster        = kind{"cluster", false, []Action{Read, Manage}}

	kinds = []kind{jobs, maps, caches, lists, replicatedMaps, snapshots, connections, cluster}
)

var (
	escaper   = strings.NewReplacer("%", "%25", ":", "%3A", "*", "%2A")
	unescaper = strings.NewReplacer("%25", "%", "%3A", ":", "%3a", ":", "%2A", "*", "%2a", "*")
)

func unescape(part string) string {
	if !strings.Contains(part, "%") {
		return part
	}
	return unescaper.Replace(part)
}

func (k kind) permission(name string, a Action) Permission {
	switch {
	case !k.named:
		return Permission(k.word + ":" + string(a))
	case k.actions == nil:
		return Permission(k.word + ":" + escaper.Replace(name))
	}
	return Permission(k.word + ":" + escaper.Replace(name) + ":" + string(a))
}

func kindOf(word string) (kind, bool) {
	for _, k := range kinds {
		if k.word == word {
			return k, true
		}
	}
	return kind{}, false
}

//go:build interop

package remote

import (
	"testing"

	"github.com/ramjet/ramjet/hazelcast"
)

// A cluster has at least two members, and is not named "dev". Its methods use its own API, not the client under test.
//
// A map or cache exists if its name starts with one of the prefixes below. The map "customers" has a journal too.
type cluster interface {
	// Config lists first a member that is never killed.
	Config() hazelcast.ClientConfig
	// Put stores customers under their IDs, which differ, or appends them to a list.
	Put(t testing.TB, in collection, as format, customers ...Customer)
	Remove(t testing.TB, from collection, ids ...int64)
	// Read returns the values or items, which are Compact.
	Read(t testing.TB, from collection) []Customer
	// Kill ends a member without warning, at a moment when no acknowledged write has only one copy.
	Kill(t testing.TB)
	// Revive replaces that member, and returns once the new one holds its share of the data.
	Revive(t testing.TB)
	// Formats returns those that Put knows, among them compact.
	Formats() []format
}

const (
	plain      = "plain-"      // no journal
	journalled = "journalled-" // keeps at least 100,000 events
	forgetful  = "forgetful-"  // keeps a few hundred events, even of those that a remote reader has not had
)

type space string

const (
	aMap   space = "map"
	aCache space = "cache"
	aList  space = "list"
)

type collection struct {
	space space
	name  string
}

type format string

const (
	compact  format = "compact"
	json     format = "json"
	portable format = "portable"
	java     format = "java"
)

// A Customer is stored with its field names in lower case. No field holds a comma or a space.
type Customer struct {
	ID      int64  `hz:"id"`
	Name    string `hz:"name"`
	Tier    string `hz:"tier"`
	Country string `hz:"country"`
	Notes   string `hz:"notes"`
}

// runSuite runs every test against a cluster.
func runSuite(t *testing.T, c cluster) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, cluster)
	}{
		{"Scans", testScans},
		{"Formats", testFormats},
		{"Predicates", testPredicates},
		{"PushdownSavesBytes", testPushdownSavesBytes},
		{"ScanResumes", testScanResumes},
		{"Sinks", testSinks},
		{"JournalEvents", testJournalEvents},
		{"JournalIsExactlyOnce", testJournalIsExactlyOnce},
		{"JournalLoss", testJournalLoss},
		{"ContentsAreOfOneInstant", testContentsAreOfOneInstant},
		{"QuietPartitionsLetWindowsClose", testQuietPartitionsLetWindowsClose},
		{"Mirror", testMirror},
		{"BadInput", testBadInput},
		{"MemberKilled", testMemberKilled},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, c) })
	}
}

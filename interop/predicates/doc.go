// Package predicates holds the differential test of predicates and projections against a real Hazelcast member.
//
// The member makes seeded random entries, and gets seeded random predicates in their wire form. Ramjet must
// select the same entries from the member's bytes, by a scan and through an index. Each deliberate difference
// is pinned by one predicate.
//
// The test needs a JDK and Maven, so it is behind a build tag:
//
//	go test -tags interop ./interop/predicates [-seed N] [-cases N]
package predicates

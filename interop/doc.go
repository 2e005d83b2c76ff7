// Package interop holds the differential test against real Hazelcast Jet.
//
// Seeded random scenarios run on both engines and must give the same results. Each deliberate
// difference that they can show is pinned by a small scenario and has a row in docs/from-jet.md.
//
// The test needs a JDK and Maven, so it is behind a build tag:
//
//	go test -tags interop ./interop [-seed N] [-cases N]
package interop

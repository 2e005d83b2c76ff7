// Package remote tests the remote sources and sinks against running clusters.
//
// The suite knows a cluster only by the interface in cluster_test.go, so the same tests serve
// for any server of the protocol. Real Hazelcast needs a JDK and Maven, so they are behind a build tag:
//
//	go test -tags interop ./interop/remote
package remote

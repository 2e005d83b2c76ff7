// Package serialization tests Ramjet's serialization against Hazelcast's own, on seeded random values.
// The tests need a JDK and Maven, and have the build tag interop.
package serialization

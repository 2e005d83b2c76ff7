// Package clients tests Ramjet's members with Hazelcast's official Java, Python and Node clients, and with real Jet.
// The tests have the build tag interop. They need a JDK, Maven, Python with pip, and Node with npm, and they install
// the clients in the user's cache directory.
package clients

// Package connectors tests connector/kafka and connector/sqldb against a real Kafka broker and a real PostgreSQL,
// which the tests install and start on loopback. They run on Linux with the build tag interop, and need a JDK and Maven.
// PostgreSQL is taken from the path or /usr/lib/postgresql, and otherwise installed with micromamba.
//
//	go test -tags interop ./interop/connectors
//	go test -tags interop ./interop/connectors -run Killed -kills 100 -seed 2 -v -timeout 30m
//	go test -tags interop ./interop/connectors -run '^$' -bench . -benchtime 2x
package connectors

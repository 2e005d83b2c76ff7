// Package kafka reads and writes Apache Kafka topics, exactly once.
//
// A [Connection] in the member's Config.DataConnections says how to reach the brokers. [Read] and
// [ReadValues] are sources, and [Write] and [WriteValues] sinks. A [Codec] turns bytes into keys and values.
package kafka

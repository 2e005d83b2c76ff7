package jetstream

import (
	"fmt"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/ramjet/ramjet/store"
)

const (
	account = "RAMJET" // names a directory, so it is part of the format

	// The users choose an account. What keeps strangers out is mutual TLS, or
	// that nothing listens beyond loopback.
	memberUser, adminUser, routeUser, password = "member", "admin", "route", "ramjet"

	// compactionInterval is how often NATS rewrites the files that are mostly
	// deleted data. One small blob can hold on to 8 MiB until then.
	compactionInterval = 10 * time.Second
	// envelopeSize is room for a message's subject and headers.
	envelopeSize = 4 << 10
	maxPayload   = store.MaxValueSize + envelopeSize
)

// serverOptions returns what all embedded servers have in common.
func serverOptions(name, dir string) (*natsd.Options, error) {
	options := &natsd.Options{
		ServerName:         name,
		NoSigs:             true,
		JetStream:          true,
		StoreDir:           dir,
		SyncAlways:         true,
		SyncInterval:       compactionInterval,
		JetStreamMaxMemory: 1 << 20, // no stream is kept in memory
		JetStreamMaxStore:  1 << 60, // the default is a share of the space that is free at the start
		MaxPayload:         maxPayload,
	}
	// Without a named account, NATS lets anonymous clients in.
	return options, options.ProcessConfigString(fmt.Sprintf(`
		accounts: {
			%[1]s: {jetstream: enabled, users: [{user: %[2]q, password: %[4]q}]}
			SYS: {users: [{user: %[3]q, password: %[4]q}]}
		}
		system_account: SYS`, account, memberUser, adminUser, password))
}

// startServer returns once the streams on disk are recovered. Only the logger hears of a failure.
func startServer(options *natsd.Options, logger serverLogger) (*natsd.Server, error) {
	server, err := natsd.NewServer(options)
	if err != nil {
		return nil, err
	}
	server.SetLogger(logger, false, false)
	server.Start()
	return server, nil
}

func stopServer(server *natsd.Server) {
	server.Shutdown()
	server.WaitForShutdown()
}

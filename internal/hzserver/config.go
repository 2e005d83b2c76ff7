package hzserver

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/trust"
)

// Config says where a server listens. Package ramjet describes the fields.
type Config struct {
	Listen, Advertise string
	ClusterName       string
	TLS               *tls.Config
}

// Check returns the configuration's mistake. It opens no port, and looks up no name. The zero Config has none.
func (c Config) Check(guard *access.Guard) error {
	if c == (Config{}) {
		return nil
	}
	if c.Listen == "" {
		return errors.New("it has no Listen address")
	}
	if err := guard.CheckListen(c.Listen, c.TLS != nil); err != nil {
		return fmt.Errorf("the Listen address: %w", err)
	}
	advertised, err := c.advertised(1)
	if err != nil {
		return err
	}
	if guard.CheckListen(advertised.String(), c.TLS != nil) != nil {
		return fmt.Errorf("advertising %q: %w", c.Advertise, access.ErrExposed)
	}
	switch {
	case trust.IsWildcard(advertised.Host):
		return errors.New("a wildcard does not tell clients where to connect; set Advertise to a host")
	case c.TLS != nil && len(c.TLS.Certificates) == 0 && c.TLS.GetCertificate == nil && c.TLS.GetConfigForClient == nil:
		return errors.New("its TLS configuration has no certificate")
	}
	return nil
}

// advertised returns where clients reach a server that has bound a port.
func (c Config) advertised(bound int) (hzproto.Address, error) {
	host, port, err := net.SplitHostPort(c.Advertise)
	if err != nil {
		listen, _, _ := net.SplitHostPort(c.Listen)
		return hzproto.Address{Host: cmp.Or(c.Advertise, listen), Port: int32(bound)}, nil
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return hzproto.Address{}, fmt.Errorf("the Advertise address %q has no valid port", c.Advertise)
	}
	return hzproto.Address{Host: host, Port: int32(number)}, nil
}

// limits bound what clients can take. All but the first two are for one connection.
type limits struct {
	connections int // that have authenticated
	strangers   int // that have not yet

	greeting int           // bytes in the first message
	toGreet  time.Duration // for TLS and that message
	silence  time.Duration // between requests
	stall    time.Duration // for the client to take a megabyte

	requests     int64 // in flight; the rest wait in the socket
	requestBytes int64 // in those, unless there is only one
	gathering    int   // queries and scans that run at once
	result       int   // bytes in the answer to one
	parked       int32 // journal reads that wait for an event
	listeners    int
}

var defaultLimits = limits{
	connections: 4096, strangers: 256,
	greeting: 16 << 10, toGreet: 10 * time.Second, silence: 5 * time.Minute, stall: 30 * time.Second,
	requests: 1024, requestBytes: 64 << 20, gathering: 4, result: 128 << 20, parked: 16384, listeners: 1024,
}

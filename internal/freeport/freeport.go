// Package freeport finds ports for tests' servers that start slowly, or stop and start again.
package freeport

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// The ports are below those that systems hand out, so no other listener on port 0 takes one while its server is down.
const first, count = 10_000, 20_000

// The random start keeps processes apart.
var start, tried = rand.Int64N(count), atomic.Int64{}

// Next returns a port of 127.0.0.1 that is free, and that it has not returned before. It panics if there is none.
func Next() int {
	var err error
	for n := tried.Add(1); n <= count; n = tried.Add(1) {
		port := first + int((start+n)%count)
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", address(port)); err == nil && listener.Close() == nil {
			return port
		}
	}
	panic(fmt.Sprint("no port is free: ", err))
}

// Address is [Next] as a host:port.
func Address() string { return address(Next()) }

func address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

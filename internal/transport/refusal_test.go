package transport_test

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ramjet/ramjet/internal/transport"
	"github.com/ramjet/ramjet/internal/trust"
	"github.com/ramjet/ramjet/store"
)

func TestOtherCredentialsAreRefused(t *testing.T) {
	configs := []transport.Config{
		{}, {Token: "other"}, {Network: store.Network{Secret: secret}},
		{Token: "other", Network: store.Network{Secret: secret}}, {Network: store.Network{Secret: secret + "!"}},
	}
	var endpoints []*transport.Endpoint
	for _, config := range configs {
		endpoints = append(endpoints, listen(t, config))
	}
	for i, client := range endpoints {
		for j, server := range endpoints {
			if _, err := client.Call(t.Context(), server.Address(), "echo", nil); i == j {
				check(t, err, nil)
			} else {
				check(t, err, transport.ErrUnreachable)
			}
		}
	}
}

// The port is out of range, so that nothing could be bound even without the check.
func TestAnExposedAddressIsRefused(t *testing.T) {
	for _, config := range []transport.Config{{Listen: ":99999"}, {Listen: "0.0.0.0:99999"}, {Advertise: "member.invalid"}} {
		config.Token = token
		_, err := transport.Listen(config)
		check(t, err, trust.ErrExposed)
	}
	_, err := transport.Listen(transport.Config{Listen: ":99999", Token: token, Network: store.Network{Secret: secret}})
	checkText(t, err, "needs an address to advertise")
	_, err = transport.Listen(transport.Config{})
	checkText(t, err, "needs a token")
}

func TestTheAdvertisedAddressIsTheAddress(t *testing.T) {
	if address := listen(t, transport.Config{Advertise: "127.0.0.1:7"}).Address(); address != "127.0.0.1:7" {
		t.Errorf("the address is %s", address)
	}
	e := listen(t, transport.Config{Advertise: "localhost"})
	if _, err := e.Call(t.Context(), e.Address(), "echo", nil); err != nil || !strings.HasPrefix(e.Address(), "localhost:") {
		t.Errorf("calling %s gave %v", e.Address(), err)
	}
}

func TestAnotherVersionIsNamed(t *testing.T) {
	var peer sync.WaitGroup
	defer peer.Wait()
	client := listen(t, transport.Config{Dial: func(context.Context, string) (net.Conn, error) {
		near, far := net.Pipe()
		peer.Go(func() {
			greeting := make([]byte, 24)
			_, _ = io.ReadFull(far, greeting)
			greeting[7] = 9
			_, _ = far.Write(greeting)
		})
		return near, nil
	}})
	_, err := client.Call(t.Context(), client.Address(), "echo", nil)
	check(t, err, transport.ErrUnreachable)
	checkText(t, err, "protocol version 9")
}

// A freezable connection loses all that crosses it once it is frozen, and never says so.
type freezable struct {
	net.Conn
	frozen *atomic.Bool
}

func (c freezable) Write(p []byte) (int, error) {
	if c.frozen.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c freezable) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); !c.frozen.Load() {
			return n, err
		} else if err != nil {
			return 0, err
		}
	}
}

func TestSilenceEndsACallButSlownessDoesNot(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for heartbeats to be missed")
	}
	var frozen atomic.Bool
	patient, server := pair(t)
	cutOff := listen(t, transport.Config{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dial(ctx, address)
		return freezable{conn, &frozen}, err
	}})
	started, ended := hang(server)
	waiting, release, slow := make(chan struct{}), make(chan struct{}), make(chan error)
	server.Handle("slow", func(context.Context, []byte) ([]byte, error) { close(waiting); <-release; return nil, nil })
	go func() { _, err := patient.Call(t.Context(), server.Address(), "slow", nil); slow <- err }()
	<-waiting

	go func() { <-started; frozen.Store(true) }()
	_, err := cutOff.Call(t.Context(), server.Address(), "hang", nil)
	close(release)
	check(t, err, transport.ErrBroken)
	<-ended
	check(t, <-slow, nil)
}

package transport_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/internal/transport"
	"github.com/ramjet/ramjet/store"
)

func TestMain(m *testing.M) { testmain.Run(m) }

const token, secret = "token", "sixteen characters"

func check(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func checkText(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

// listen starts an endpoint that offers "echo".
func listen(t *testing.T, config transport.Config) *transport.Endpoint {
	t.Helper()
	if config.Token == "" {
		config.Token = token
	}
	e, err := transport.Listen(config)
	check(t, err, nil)
	t.Cleanup(func() { check(t, e.Close(), nil) })
	e.Handle("echo", func(_ context.Context, request []byte) ([]byte, error) { return request, nil })
	return e
}

func pair(t *testing.T) (client, server *transport.Endpoint) {
	return listen(t, transport.Config{}), listen(t, transport.Config{})
}

// hang offers "hang", whose calls last until their context ends.
func hang(e *transport.Endpoint) (started, ended chan struct{}) {
	started, ended = make(chan struct{}, 1), make(chan struct{}, 1)
	e.Handle("hang", func(ctx context.Context, _ []byte) ([]byte, error) {
		started <- struct{}{}
		<-ctx.Done()
		ended <- struct{}{}
		return nil, ctx.Err()
	})
	return started, ended
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func TestConcurrentCallsShareOneConnection(t *testing.T) {
	for _, network := range []store.Network{{}, {Secret: secret}} {
		var dials atomic.Int32
		server := listen(t, transport.Config{Network: network})
		client := listen(t, transport.Config{Network: network, Dial: func(ctx context.Context, address string) (net.Conn, error) {
			dials.Add(1)
			return dial(ctx, address)
		}})
		var callers sync.WaitGroup
		for n, size := range []int{0, 1, 100, 64<<10 - 1, 64 << 10, 64<<10 + 1, 128 << 10, 3 << 20} {
			callers.Go(func() {
				random, request := rand.NewChaCha8([32]byte{byte(n)}), make([]byte, size)
				for range 10 {
					_, _ = random.Read(request)
					if response, err := client.Call(t.Context(), server.Address(), "echo", request); err != nil || !bytes.Equal(response, request) {
						t.Errorf("%d bytes came back as %d, with error %v", size, len(response), err)
					}
				}
			})
		}
		if callers.Wait(); dials.Load() != 1 {
			t.Errorf("the calls made %d connections", dials.Load())
		}
	}
}

func TestAHandlersFailureIsARemoteError(t *testing.T) {
	client, server := pair(t)
	server.Handle("fail", func(_ context.Context, request []byte) ([]byte, error) {
		if string(request) == "panic" {
			panic("in a panic")
		}
		return nil, errors.New("in an error")
	})
	for _, how := range []string{"panic", "error"} {
		_, err := client.Call(t.Context(), server.Address(), "fail", []byte(how))
		if remote, ok := errors.AsType[*transport.RemoteError](err); !ok || !strings.HasSuffix(remote.Text, how) {
			t.Errorf("a handler's %s gave %v", how, err)
		}
	}
}

func TestAServiceIsUnreachableUntilItIsRegistered(t *testing.T) {
	client, server := pair(t)
	_, err := client.Call(t.Context(), server.Address(), "late", nil)
	check(t, err, transport.ErrUnreachable)
	_, err = client.Open(t.Context(), server.Address(), "echo", nil)
	check(t, err, transport.ErrUnreachable)
	server.Handle("late", func(context.Context, []byte) ([]byte, error) { return nil, nil })
	_, err = client.Call(t.Context(), server.Address(), "late", nil)
	check(t, err, nil)
}

func TestGivingUpEndsTheHandlersContext(t *testing.T) {
	client, server := pair(t)
	started, ended := hang(server)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-started; cancel() }()
	_, err := client.Call(ctx, server.Address(), "hang", nil)
	check(t, err, context.Canceled)
	<-ended
}

func TestACallBreaksWithItsPeerAndTheNextReconnects(t *testing.T) {
	client, server := pair(t)
	started, _ := hang(server)
	_, err := client.Call(t.Context(), server.Address(), "echo", nil)
	check(t, err, nil)
	closed := make(chan error)
	go func() { <-started; closed <- server.Close() }()
	_, err = client.Call(t.Context(), server.Address(), "hang", nil)
	check(t, err, transport.ErrBroken)
	check(t, <-closed, nil)
	_, err = client.Call(t.Context(), server.Address(), "hang", nil)
	check(t, err, transport.ErrUnreachable)

	server = listen(t, transport.Config{Listen: server.Address()})
	server.Handle("hang", func(context.Context, []byte) ([]byte, error) { return nil, nil })
	_, err = client.Call(t.Context(), server.Address(), "hang", nil)
	check(t, err, nil)
	check(t, client.Close(), nil)
	_, err = client.Call(t.Context(), server.Address(), "hang", nil)
	check(t, err, transport.ErrUnreachable)
}

func TestADedicatedConnectionLastsUntilTheEndpointCloses(t *testing.T) {
	for _, network := range []store.Network{{}, {Secret: secret}} {
		client, server := listen(t, transport.Config{Network: network}), listen(t, transport.Config{Network: network})
		server.Accept("data", func(header []byte, conn net.Conn) {
			_, _ = io.Copy(conn, io.MultiReader(bytes.NewReader(header), conn))
		})
		ctx, cancel := context.WithCancel(t.Context())
		conn, err := client.Open(ctx, server.Address(), "data", []byte("head "))
		cancel()
		check(t, err, nil)
		_, err = conn.Write([]byte("body"))
		check(t, err, nil)
		echo := make([]byte, len("head body"))
		if _, err := io.ReadFull(conn, echo); err != nil || string(echo) != "head body" {
			t.Fatalf("read %q and %v", echo, err)
		}
		check(t, server.Close(), nil)
		_, err = conn.Read(echo)
		check(t, err, io.EOF)
	}
}

func TestSizesPastTheLimitsAreRefused(t *testing.T) {
	client, server := pair(t)
	huge := make([]byte, transport.MaxMessageSize+1) // never touched, so never resident
	server.Handle("huge", func(context.Context, []byte) ([]byte, error) { return huge, nil })
	_, err := client.Call(t.Context(), server.Address(), "echo", huge)
	check(t, err, transport.ErrTooLarge)
	_, err = client.Open(t.Context(), server.Address(), "data", huge[:transport.MaxHeaderSize+1])
	check(t, err, transport.ErrTooLarge)
	_, err = client.Call(t.Context(), server.Address(), "huge", nil)
	checkText(t, err, "the response is too large")
}

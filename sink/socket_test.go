package sink_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
)

func listen(t *testing.T) (_ net.Listener, address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, listener.Addr().String()
}

func accept(t *testing.T, listener net.Listener) net.Conn {
	conn, err := listener.Accept()
	expect.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	expect.NoError(t, conn.SetDeadline(time.Now().Add(10*time.Second)))
	return conn
}

func wantNext(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(conn, got)
	expect.NoError(t, err)
	wantText(t, string(got), want)
}

func TestSocketSendsEachLineAtOnceAndCloses(t *testing.T) {
	for charset, want := range map[string][2]string{
		"UTF-8":  {"é\n", "b\n"},
		"latin1": {"\xe9\n", "b\n"},
		"UTF-16": {"\xfe\xff\x00\xe9\x00\n", "\x00b\x00\n"}, // one byte-order mark
	} {
		listener, address := listen(t)
		items, ended := start(t.Context(), sink.Socket[string](address).Charset(charset))
		conn := accept(t, listener)
		items <- "é"
		wantNext(t, conn, want[0])
		items <- "b"
		close(items)
		rest, err := io.ReadAll(conn)
		expect.NoError(t, err)
		wantText(t, string(rest), want[1])
		expect.NoError(t, <-ended)
	}
}

func TestACharacterThatTheCharsetLacksFailsTheJob(t *testing.T) {
	_, address := listen(t)
	expect.Error(t, write(t, sink.Socket[string](address).Charset("latin1"), strings.Repeat("é", 5000)+"€"), "latin1", "€")
}

func TestCancelInterruptsABlockedWrite(t *testing.T) {
	listener, address := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	items, ended := start(ctx, sink.Socket[string](address))
	items <- strings.Repeat("x", 32<<20) // more than the connection buffers
	wantNext(t, accept(t, listener), "x")
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the job ended with %v", err)
	}
}

func TestABrokenOrRefusedConnectionFailsTheJob(t *testing.T) {
	listener, address := listen(t)
	items, ended := start(t.Context(), sink.Socket[string](address))
	expect.NoError(t, accept(t, listener).Close())
	items <- strings.Repeat("x", 32<<20)
	expect.Error(t, <-ended, address, "write")

	expect.NoError(t, listener.Close())
	expect.Error(t, write(t, sink.Socket[int](address), 1), address, "refused")
}

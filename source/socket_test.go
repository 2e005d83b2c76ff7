package source_test

import (
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/source"
)

// patience is how long a test waits for what has no promised time.
const patience = 10 * time.Second

type server struct {
	t        *testing.T
	listener net.Listener
	address  string
}

func listen(t *testing.T) server { return listenAt(t, "127.0.0.1:0") }

func listenAt(t *testing.T, address string) server {
	listener, err := net.Listen("tcp", address)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	expect.NoError(t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(patience)))
	return server{t, listener, listener.Addr().String()}
}

func (s server) accept() *net.TCPConn {
	conn, err := s.listener.Accept()
	expect.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	expect.NoError(s.t, conn.SetDeadline(time.Now().Add(patience)))
	return conn.(*net.TCPConn)
}

// serve sends each of the next clients a text, and closes the connection.
func (s server) serve(texts ...string) server {
	go func() {
		for _, text := range texts {
			if conn, err := s.listener.Accept(); err == nil {
				_, _ = io.WriteString(conn, text) // a client may give up early
				_ = conn.Close()
			}
		}
	}()
	return s
}

func send(t *testing.T, conn net.Conn, text string) {
	_, err := io.WriteString(conn, text)
	expect.NoError(t, err)
}

// reset breaks a connection.
func reset(t *testing.T, conn *net.TCPConn) {
	expect.NoError(t, errors.Join(conn.SetLinger(0), conn.Close()))
}

func TestSocketPassesALineOnAtOnceAndClosesOnCancel(t *testing.T) {
	s := listen(t)
	j := start(t, read(source.Socket(s.address)))
	conn := s.accept()
	for _, step := range [][2]string{{"a\n", "a"}, {"b\r", "b"}, {"\nc\n\xc3", "c"}, {"\xa9\n", "é"}} {
		send(t, conn, step[0])
		expect.Items(t, []string{j.next(100 * time.Millisecond)}, step[1])
	}
	j.stop()
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the server read %v, want EOF", err)
	}
}

func TestSocketEndsWhenTheServerCloses(t *testing.T) {
	long := strings.Repeat("x", 5<<20)
	socket := source.Socket(listen(t).serve("a\nb", "", "a\n"+long+"\nb\n", "caf\xe9").address)
	expect.Items(t, collect(t, read(socket)), "a", "b")
	expect.Items(t, collect(t, read(socket)))
	expect.Items(t, collect(t, read(socket)), "a", long, "b")
	expect.Items(t, collect(t, read(socket.Charset("latin1"))), "café")
}

func TestEachSocketProcessorHasAConnection(t *testing.T) {
	got := collect(t, read(source.Socket(listen(t).serve("a", "b", "c").address)).LocalParallelism(3))
	slices.Sort(got)
	expect.Items(t, got, "a", "b", "c")
}

func TestAnInvalidLineFromASocket(t *testing.T) {
	s := listen(t).serve("a\n\xff\nb", "a\n\xff\nb")
	expect.Error(t, failure(t, read(source.Socket(s.address).Reconnect(time.Millisecond))), s.address, "line 2", "Charset")
	var letters []core.DeadLetter
	expect.Items(t, collect(t, withDeadLetters(read(source.Socket(s.address)), &letters)), "a", "b")
	if len(letters) != 1 || letters[0].Item != "\xff" || letters[0].Origin != s.address+":2" {
		t.Errorf("the dead letters are %q", letters)
	}
}

func TestABrokenOrRefusedConnectionFailsTheJob(t *testing.T) {
	s := listen(t)
	j := start(t, read(source.Socket(s.address)))
	reset(t, s.accept())
	expect.Error(t, <-j.ended, s.address, "reset")

	expect.NoError(t, s.listener.Close())
	expect.Error(t, failure(t, read(source.Socket(s.address))), s.address, "refused")
}

func TestReconnect(t *testing.T) {
	s := listen(t)
	j := start(t, read(source.Socket(s.address).Reconnect(time.Millisecond)))
	conn := s.accept()
	send(t, conn, "a\ncut off")
	got := []string{j.next(patience)}

	expect.NoError(t, s.listener.Close())
	reset(t, conn)
	time.Sleep(20 * time.Millisecond) // some dials are refused
	listenAt(t, s.address).serve("b\nc", "\xff\xfed\x00")
	expect.Items(t, append(got, j.next(patience), j.next(patience), j.next(patience)), "a", "b", "c", "d")
	j.stop()
}

func TestCancelInterruptsThePauseBeforeReconnecting(t *testing.T) {
	j := start(t, read(source.Socket(listen(t).serve("a").address).Reconnect(time.Hour)))
	expect.Items(t, []string{j.next(patience)}, "a")
	j.stop()
}

func TestReconnectGivesUpOnWhatCannotMend(t *testing.T) {
	t.Parallel()
	s := listen(t).serve(strings.Repeat("x", source.MaxLineBytes+1))
	expect.Error(t, failure(t, read(source.Socket(s.address).Reconnect(time.Millisecond))), s.address, "64 MiB")
	expect.Error(t, failure(t, read(source.Socket("127.0.0.1:99999").Reconnect(time.Millisecond))), "invalid port")
}

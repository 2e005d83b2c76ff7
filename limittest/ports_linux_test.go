package limittest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience is how long a connection waits for what should come at once.
const patience = time.Minute

// endless reads as one letter for ever.
type endless struct{}

func (endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	return len(p), nil
}

// endlessServer returns the address of a server that sends start, and then never ends its line.
func endlessServer(t *testing.T, start string) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = conn.Close() }()
		_, _ = io.Copy(conn, io.MultiReader(strings.NewReader(start), endless{}))
	}()
	return listener.Addr().String()
}

func dial(t *testing.T, address string) net.Conn {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

// flood sends start and then a pattern. The other end must hang up before it has had hugeMiB.
func flood(t *testing.T, conn net.Conn, start, pattern []byte) {
	_, err := conn.Write(start)
	for sent := 0; err == nil && sent < hugeMiB<<20; sent += len(pattern) {
		_, err = conn.Write(pattern)
	}
	if !isHangUp(err) {
		t.Fatal("the member has not hung up:", err)
	}
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// crowd opens the most connections that a port allows, each with the start of a request, and then tries one more.
// It starts again if that is served, since on a slow machine the first ones may have timed out.
func crowd(t *testing.T, address string, most int, start string, try func(net.Conn) error) error {
	needFiles(t, 2*most)
	for range 5 {
		conns := make([]net.Conn, most+1)
		for i := range conns {
			if conns[i] = dial(t, address); i < most {
				_, _ = io.WriteString(conns[i], start)
			}
		}
		err := try(conns[most])
		if isHangUp(err) {
			return fmt.Errorf("the member has hung up: %w", err)
		}
		must(t, err)
		for _, conn := range conns {
			_ = conn.Close()
		}
	}
	return nil
}

func needFiles(t *testing.T, n int) {
	var files syscall.Rlimit
	if must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)); files.Cur < uint64(n+100) {
		t.Skipf("a process may open only %d files", files.Cur)
	}
}

// firstWarning returns a logger, and a function that waits for its first warning.
func firstWarning(t *testing.T) (*slog.Logger, func() error) {
	ctx, warn := context.WithCancelCause(within(t))
	return slog.New(slog.NewTextHandler(causeWriter(warn), &slog.HandlerOptions{Level: slog.LevelWarn})), func() error {
		<-ctx.Done()
		return context.Cause(ctx)
	}
}

type causeWriter context.CancelCauseFunc

func (cancel causeWriter) Write(line []byte) (int, error) {
	cancel(errors.New(string(line)))
	return len(line), nil
}

package jetstream

import (
	"bufio"
	"bytes"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"

	natsd "github.com/nats-io/nats-server/v2/server"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/storetest"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDirVariable); dir != "" {
		writeUntilKilled(dir)
	}
	testmain.Run(m)
}

func TestEmbeddedKeepsTheContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Opener { return Embedded{Dir: t.TempDir()} })
}

func TestSafeOptionsAreInForce(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	_, err := s.Claim(t.Context(), "log")
	check(t, err)
	srv := s.server

	if config := srv.nats.JetStreamConfig(); !config.SyncAlways || config.SyncInterval != compactionInterval ||
		config.MaxStore != 1<<60 || config.MaxMemory != 1<<20 {
		t.Errorf("the server runs with %+v", config)
	}
	if name := srv.nats.Name(); name != serverName {
		t.Errorf("the server is named %q", name)
	}
	options, err := serverOptions(dir, "password")
	check(t, err)
	if !options.NoSigs {
		t.Error("the server would handle the process's signals")
	}
	for _, name := range []streamName{recordStream, manifestStream, chunkStream, logStream("log")} {
		stream, err := srv.js.Stream(t.Context(), string(name))
		check(t, err)
		c := stream.CachedInfo().Config
		if c.AllowDirect || c.Storage != natsjs.FileStorage || c.PersistMode != natsjs.DefaultPersistMode ||
			c.Retention != natsjs.LimitsPolicy || c.Discard != natsjs.DiscardNew || c.MaxAge != 0 || c.MaxBytes != -1 || c.MaxMsgs != -1 {
			t.Errorf("stream %s has %+v", name, c)
		}
	}
}

func TestAnonymousClientsAreRefused(t *testing.T) {
	// The client library would block writing to the pipe while the server refuses it.
	conn, err := open(t, t.TempDir()).server.nats.InProcessConn()
	check(t, err)
	replies := bufio.NewScanner(conn)
	replies.Scan() // the greeting
	_, err = io.WriteString(conn, "CONNECT {}\r\nPING\r\n")
	check(t, err)
	if replies.Scan(); !strings.Contains(replies.Text(), "Authorization Violation") {
		t.Errorf("the server replied %q", replies.Text())
	}
	check(t, conn.Close())
}

func TestAppendsExpectASequenceAndNothingElse(t *testing.T) {
	s := open(t, t.TempDir())
	log, err := s.Claim(t.Context(), "log")
	check(t, err)
	sent, err := s.server.conn.SubscribeSync(log.(*logOwner).entrySubject())
	check(t, err)
	_, err = log.Append(t.Context(), nil)
	check(t, err)
	msg, err := sent.NextMsgWithContext(t.Context())
	check(t, err)
	if len(msg.Header) != 1 || msg.Header.Get(natsd.JSExpectedLastSeq) != "1" {
		t.Fatalf("the append had headers %v", msg.Header)
	}
}

func TestAFatalErrorRestartsTheServerNotTheProcess(t *testing.T) {
	var logged bytes.Buffer
	s, err := Embedded{Dir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(&logged, nil))}.Open(t.Context())
	check(t, err)
	log, err := s.Claim(t.Context(), "log")
	check(t, err)
	first := s.(*embeddedStore).server

	first.nats.Fatalf("out of %s", "luck")

	_, err = log.Append(t.Context(), nil)
	check(t, err)
	if first.nats.Running() {
		t.Error("the failed server is still running")
	}
	check(t, s.Close())
	if first, _, _ := strings.Cut(logged.String(), "\n"); !strings.HasSuffix(first, `level=ERROR msg="out of luck"`) {
		t.Errorf("the log has %q", logged.String())
	}
}

func TestAServerThatCannotStartReleasesTheDirectory(t *testing.T) {
	dir := t.TempDir()
	check(t, open(t, dir).Close())
	data := dir + "/jetstream"
	check(t, os.RemoveAll(data))
	check(t, os.WriteFile(data, nil, 0o600))
	if _, err := (Embedded{Dir: dir}).Open(t.Context()); err == nil || !strings.Contains(err.Error(), "not a directory") {
		t.Fatalf("opening gave %v", err)
	}
	check(t, os.Remove(data))
	open(t, dir)
}

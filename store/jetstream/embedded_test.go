package jetstream

import (
	"bufio"
	"bytes"
	"flag"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"

	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/storetest"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDirVariable); dir != "" {
		writeUntilKilled(dir)
	}
	if err := flag.Set("test.parallel", "10"); err != nil { // the clusters mostly wait for elections
		panic(err)
	}
	testmain.Run(m)
}

func TestEmbeddedKeepsTheContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Opener { return Embedded{Dir: t.TempDir()} })
}

func TestSafeOptionsAreInForce(t *testing.T) {
	s := open(t, t.TempDir())
	wantSafeOptions(t, s, 1)
	if name := serverOf(s).Name(); name != singleName {
		t.Errorf("the server is named %q", name)
	}
	options, err := serverOptions(singleName, t.TempDir())
	check(t, err)
	if !options.NoSigs {
		t.Error("the server would handle the process's signals")
	}
}

func wantSafeOptions(t *testing.T, s store.Store, replicas int) {
	t.Helper()
	if config := serverOf(s).JetStreamConfig(); !config.SyncAlways || config.SyncInterval != compactionInterval ||
		config.MaxStore != 1<<60 || config.MaxMemory != 1<<20 {
		t.Errorf("the server runs with %+v", config)
	}
	_, err := s.Claim(t.Context(), "log")
	check(t, err)
	for name, direct := range map[streamName]bool{recordStream: false, manifestStream: false, chunkStream: true, logStream("log"): true} {
		info, err := sessionOf(t, s).info(t.Context(), name)
		check(t, err)
		c := info.Config
		if c.AllowDirect != direct || c.Replicas != replicas || c.Storage != natsd.FileStorage || c.PersistMode != natsd.DefaultPersistMode ||
			c.Retention != natsd.LimitsPolicy || c.Discard != natsd.DiscardNew || c.MaxAge != 0 || c.MaxBytes != -1 || c.MaxMsgs != -1 {
			t.Errorf("stream %s has %+v", name, c)
		}
	}
}

func TestAnonymousClientsAreRefused(t *testing.T) {
	// The client library would block writing to the pipe while the server refuses it.
	conn, err := serverOf(open(t, t.TempDir())).InProcessConn()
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
	sent, err := sessionOf(t, s).conn.SubscribeSync(logStream("log").entries())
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
	first := serverOf(s)

	first.Fatalf("out of %s", "luck")

	_, err = log.Append(t.Context(), nil)
	check(t, err)
	if first.Running() {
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

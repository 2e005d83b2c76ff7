package jetstream

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/ramjet/ramjet/store"
)

// A lossyServer's connections lose the answer to a write when told to.
type lossyServer struct {
	*natsd.Server
	lose atomic.Pointer[func()] // runs in place of the next answer
}

func (s *lossyServer) InProcessConn() (net.Conn, error) {
	conn, err := s.Server.InProcessConn()
	return &lossyConn{Conn: conn, lines: bufio.NewReader(conn), server: s}, err
}

type lossyConn struct {
	net.Conn
	lines  *bufio.Reader
	unread bytes.Buffer
	server *lossyServer
}

func (c *lossyConn) Read(p []byte) (int, error) {
	if c.unread.Len() == 0 {
		line, err := c.lines.ReadBytes('\n')
		if err != nil {
			return 0, err
		}
		if bytes.HasPrefix(line, []byte("MSG _INBOX")) {
			if instead := c.server.lose.Swap(nil); instead != nil {
				(*instead)()
				line[len("MSG _INBOX.")+bytes.IndexByte(line[len("MSG _INBOX."):], '.')+1] = '!' // nobody's reply
			}
		}
		c.unread.Write(line)
	}
	return c.unread.Read(p)
}

// lossyStore returns two handles on one cluster.
func lossyStore(t *testing.T) (lossy, sound store.Store, loseAnswer func(meanwhile func())) {
	t.Parallel()
	sound = startCluster(t, Embedded{}).stores[0]
	server, s := &lossyServer{Server: serverOf(sound)}, newSession(true)
	check(t, s.dial(bounded(t), "", "the server", []nats.Option{nats.InProcessServer(server), nats.UserInfo(memberUser, password)}))
	t.Cleanup(s.close)
	return &handle{backend: &cluster{session: s}}, sound, func(meanwhile func()) { server.lose.Store(&meanwhile) }
}

func TestAnAppendWhoseAnswerIsLostFindsItsOutcome(t *testing.T) {
	lossy, sound, loseAnswer := lossyStore(t)
	ctx := t.Context()
	claim := func() {
		if _, err := sound.Claim(ctx, "log"); err != nil {
			t.Error(err)
		}
	}
	log, err := lossy.Claim(ctx, "log")
	check(t, err)
	loseAnswer(claim)
	if sequence, err := log.Append(ctx, []byte("before the claim")); sequence != 2 || err != nil {
		t.Fatalf("an append that was stored gave %d and %v", sequence, err)
	}
	loseAnswer(func() {})
	if _, err := log.Append(ctx, []byte("after the claim")); !errors.Is(err, store.ErrFenced) {
		t.Fatalf("an append that was refused gave %v", err)
	}
}

func TestAPutWhoseAnswerIsLostClaimsNoConflict(t *testing.T) {
	lossy, _, loseAnswer := lossyStore(t)
	loseAnswer(func() {})
	revision, err := lossy.Put(t.Context(), "k", nil, 0)
	if revision != 1 || err != nil {
		t.Fatalf("a Put that was stored gave %d and %v", revision, err)
	}
	loseAnswer(func() {})
	if _, err := lossy.Put(t.Context(), "k", nil, revision+1); !errors.Is(err, store.ErrUnknown) {
		t.Fatalf("a Put whose first outcome nobody knows gave %v", err)
	}
}

// Every peer gets an API request, and one that knows of no leader says so at once.
func TestTheLeaderIsHeardAfterAPeerThatKnowsOfNone(t *testing.T) {
	s := sessionOf(t, open(t, t.TempDir()))
	refusal, err := json.Marshal(natsd.ApiResponse{Error: natsd.NewJSClusterNotAvailError()})
	check(t, err)
	_, err = s.conn.Subscribe("question", func(m *nats.Msg) {
		if err := errors.Join(m.Respond(refusal), m.Respond([]byte(`{"Answer": 42}`))); err != nil {
			t.Error(err)
		}
	})
	check(t, err)
	if got, err := request[struct{ Answer int }](t.Context(), s, s.pace(0), "question", struct{}{}); err != nil || got.Answer != 42 {
		t.Errorf("got %v and %v", got, err)
	}
}

package hzserver

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"
	"uuid"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/internal/transport"
	"github.com/ramjet/ramjet/store"
)

func TestMain(m *testing.M) { testmain.Run(m) }

const patience = time.Minute

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func wantError(t *testing.T, err error, code hzproto.Code, text string) {
	t.Helper()
	if hzproto.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v with code %d, want %q with code %d", err, hzproto.CodeOf(err), text, code)
	}
}

func data[T any](value T) Data { return ok(ok(hzwire.CodecFor[T]()).Append(nil, &value)) }

func number(d Data) int { return int(ok(hzwire.ValueOf(d)).Int()) }

// A member has a grid and a server. The map "journalled" has a journal, and "forgetful" one for 100 events.
type member struct {
	*Server
	log   logBook
	store store.Store
	ended sync.Once
}

type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBook) has(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), text)
}

func (l *logBook) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, "the log has "+text, func() bool { return l.has(text) })
}

// startMember starts one that is alone unless there is a store to share, after adjust has had its say.
func startMember(t testing.TB, shared store.Opener, adjust func(*Config, *limits), principals ...access.Principal) *member {
	m := new(member)
	host := Host{Token: "token", Guard: ok(access.NewGuard(principals)), Logger: slog.New(slog.NewTextHandler(&m.log, nil))}
	if shared == nil {
		m.store = ok(store.NewMemory().Open(t.Context()))
	} else {
		m.store = ok(shared.Open(t.Context()))
		host.Endpoint = ok(transport.Listen(transport.Config{Token: host.Token}))
		host.Node = ok(cluster.Join(t.Context(), cluster.Config{Store: m.store, Address: host.Endpoint.Address(), Timing: cluster.Timing{Lease: 1500 * time.Millisecond}}))
	}
	host.Grid = shard.New(shard.Host{Store: m.store, Volatile: shared == nil, Node: host.Node, Endpoint: host.Endpoint, Logger: host.Logger}, func(name shard.Name) shard.Config {
		return shard.Config{JournalCapacity: map[string]int{"journalled": 1 << 20, "forgetful": 100}[name.Text]}
	})
	config, limits := Config{Listen: "127.0.0.1:0"}, defaultLimits
	if adjust != nil {
		adjust(&config, &limits)
	}
	m.Server = ok(start(config, host, limits))
	t.Cleanup(m.crash)
	return m
}

func (m *member) leave() {
	m.Close()
	if err := m.host.Node.Leave(context.Background()); err != nil {
		panic(err)
	}
	m.crash()
}

func (m *member) crash() {
	m.ended.Do(func() {
		_ = m.store.Close()
		if m.Abort(); m.host.Node != nil {
			m.host.Node.Close()
			_ = m.host.Endpoint.Close()
		}
		m.host.Grid.Close()
	})
}

func (m *member) mapNamed(name string) *shard.Collection {
	return ok(m.collection(shard.Name{Space: shard.Maps, Text: name}))
}

// fill gives the keys from first up to end themselves as values.
func (m *member) fill(name string, first, end int) {
	batch := m.mapNamed(name).NewBatch(shard.Serial{})
	for i := first; i < end; i++ {
		batch.Add(data(i), data(i))
	}
	ok(0, batch.Flush(context.Background()))
}

// A client is one connection, which hands each event to a function.
type client struct {
	net.Conn
	closed chan struct{}

	mu       sync.Mutex
	last     int64
	replies  map[int64]chan hzproto.Message
	handlers map[int64]func(hzproto.Message)
}

func dial(t testing.TB, m *member) net.Conn {
	socket := ok(net.Dial("tcp", m.listener.Addr().String()))
	t.Cleanup(func() { _ = socket.Close() })
	return socket
}

func greet(socket net.Conn) *client {
	c := &client{Conn: socket, closed: make(chan struct{}), replies: map[int64]chan hzproto.Message{}, handlers: map[int64]func(hzproto.Message){}}
	_, _ = io.WriteString(socket, hzproto.Greeting)
	go func() {
		defer close(c.closed)
		defer func() { _ = socket.Close() }()
		for reader := hzproto.NewReader(socket); ; {
			m, err := reader.Next()
			if err != nil {
				return
			}
			c.mu.Lock()
			reply, handle := c.replies[m.Correlation()], c.handlers[m.Correlation()]
			c.mu.Unlock()
			if m.IsEvent() {
				handle(m)
			} else {
				reply <- bytes.Clone(m)
			}
		}
	}()
	return c
}

func credentials(id hzproto.UUID) hzproto.Credentials {
	return hzproto.Credentials{ClusterName: "dev", Client: id, SerializationVersion: hzproto.SerializationVersion}
}

func connectAs(t testing.TB, m *member, id hzproto.UUID) *client {
	c := greet(dial(t, m))
	if welcome := ok(c.call(hzproto.Authenticate, hzproto.AnyPartition, credentials(id))); welcome.Status != hzproto.Authenticated {
		t.Fatalf("got status %d", welcome.Status)
	}
	return c
}

func connect(t testing.TB, m *member) *client { return connectAs(t, m, uuid.New()) }

// begin sends a request, and returns what waits for its response.
func (c *client) begin[Q, R any](op *hzproto.Op[Q, R], partition int, request Q, onEvent func(hzproto.Message)) func() (R, error) {
	reply := make(chan hzproto.Message, 1)
	c.mu.Lock()
	c.last++
	id := c.last
	c.replies[id], c.handlers[id] = reply, onEvent
	c.mu.Unlock()
	_, _ = c.Write(op.AppendRequest(nil, id, partition, &request))
	return func() (response R, err error) {
		select {
		case m := <-reply:
			reply <- m
		case <-c.closed:
		case <-time.After(patience):
			return response, context.DeadlineExceeded
		}
		if len(reply) == 0 {
			return response, io.EOF
		}
		err = op.ReadResponse(<-reply, &response)
		return response, err
	}
}

func (c *client) call[Q, R any](op *hzproto.Op[Q, R], partition int, request Q) (R, error) {
	return c.begin(op, partition, request, nil)()
}

func (c *client) awaitClosed(t *testing.T) {
	t.Helper()
	select {
	case <-c.closed:
	case <-time.After(patience):
		t.Fatal("the connection stays open")
	}
}

func op[Q, R any](id uint16) *hzproto.Op[Q, R] { return hzproto.NewOp[Q, R](id, "test", hzproto.Once) }

var (
	mapPut          = op[putRequest, Data](0x0101)
	mapGet          = op[keyRequest, Data](0x0102)
	mapClear        = op[string, none](0x012d)
	mapKeySet       = op[string, gathered](0x0122)
	mapQuery        = op[queryRequest, gathered](0x0127)
	mapRemoveAll    = op[queryRequest, none](0x013e)
	mapProject      = op[valueRequest, gathered](0x013b)
	mapListen       = op[mapListenerRequest, hzproto.UUID](0x0119)
	mapEntryChanged = mapListen.Event[entryEvent](0)
)

func (c *client) beginPut(name string, key int, value Data) func() (Data, error) {
	return c.begin(mapPut, partitionOf(data(key)), putRequest{Name: name, Key: data(key), Value: value, TTL: -1}, nil)
}

package hzclient_test

import (
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"uuid"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/testmain"
)

func TestMain(m *testing.M) { testmain.Run(m) }

const (
	partitions = 7
	password   = "hunter2"
)

type entry = grid.Entry[int64, int64]

// A mock is a cluster that does what no real one can be made to: it checks a password, and
// misbehaves on cue. Each partition is a list of numbers, which is its entries and its journal.
type mock struct {
	t       *testing.T
	members []hzproto.Member
	tasks   sync.WaitGroup

	mu       sync.Mutex
	id       hzproto.UUID
	numbers  [partitions][]int64
	owners   hzproto.PartitionsView
	sessions map[*session]bool
	parked   []request
	// intercept sees each request first, under the lock, and reports whether it has dealt with it.
	intercept func(request) bool
}

type session struct {
	net.Conn
	member   int
	listener int64
}

type request struct {
	hzproto.Message
	*session
}

func newMock(t *testing.T, members int, secure *tls.Config) *mock {
	c := &mock{t: t, id: uuid.New(), sessions: map[*session]bool{}, intercept: func(request) bool { return false }}
	t.Cleanup(c.tasks.Wait)
	c.mu.Lock()
	defer c.mu.Unlock()
	for member := range members {
		listener := ok(net.Listen("tcp", "127.0.0.1:0"))
		t.Cleanup(func() { _ = listener.Close() })
		c.members = append(c.members, hzproto.Member{UUID: uuid.New(), Address: hzproto.Address{Host: "127.0.0.1", Port: int32(listener.Addr().(*net.TCPAddr).Port)}})
		c.tasks.Go(func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				if secure != nil {
					conn = tls.Server(conn, secure)
				}
				c.tasks.Go(func() { c.serve(&session{Conn: conn, member: member}) })
			}
		})
	}
	c.assign(0)
	return c
}

func (c *mock) config() hazelcast.ClientConfig {
	return hazelcast.ClientConfig{Addresses: []string{c.members[0].Address.String()}, Username: "ann", Password: password}
}

func (c *mock) locked(fn func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fn()
}

// assign gives partition p to member p+shift, and tells the listeners.
func (c *mock) assign(shift int) {
	c.owners = hzproto.PartitionsView{Version: c.owners.Version + 1}
	for p := range partitions {
		c.owners.Owned = append(c.owners.Owned, hzproto.Pair[hzproto.UUID, []int32]{Key: c.members[(p+shift)%len(c.members)].UUID, Value: []int32{int32(p)}})
	}
	for s := range c.sessions {
		if s.listener != 0 {
			_, _ = s.Write(hzproto.PartitionsChanged.Append(nil, s.listener, hzproto.AnyPartition, &c.owners))
		}
	}
}

func (c *mock) add(partition int, numbers ...int64) {
	c.locked(func() {
		c.numbers[partition] = append(c.numbers[partition], numbers...)
		c.wake()
	})
}

func (c *mock) wake() {
	parked := c.parked
	c.parked = nil
	for _, r := range parked {
		c.answer(r)
	}
}

func (c *mock) hangUp() {
	for s := range c.sessions {
		_ = s.Close()
	}
}

func (c *mock) serve(s *session) {
	c.locked(func() { c.sessions[s] = true })
	defer c.locked(func() { delete(c.sessions, s); _ = s.Close() })
	greeting := make([]byte, len(hzproto.Greeting))
	if _, err := io.ReadFull(s, greeting); err != nil || string(greeting) != hzproto.Greeting {
		return
	}
	for messages := hzproto.NewReader(s); ; {
		m, err := messages.Next()
		if err != nil {
			return
		}
		c.locked(func() { c.answer(request{slices.Clone(m), s}) })
	}
}

func reply[Q, R any](r request, op *hzproto.Op[Q, R], answer func(Q) R) {
	var q Q
	if r.Type() == op.Type && op.ReadRequest(r.Message, &q) == nil {
		_, _ = r.Write(op.AppendResponse(nil, r.Correlation(), new(answer(q))))
	}
}

func (r request) fail(code hzproto.Code) {
	_, _ = r.Write(hzproto.AppendError(nil, r.Correlation(), hzproto.Errorf(code, "error %d", code)))
}

func nothing[Q any](Q) hzproto.None { return hzproto.None{} }

func dataOf(n int64) hzproto.Data { return ok(hzwire.AppendObject(make([]byte, 4), n)) }

func (c *mock) answer(r request) {
	if c.intercept(r) {
		return
	}
	var read hzproto.JournalRequest
	if hzproto.MapJournalRead.ReadRequest(r.Message, &read) == nil && read.Least > 0 && int(read.Start) == len(c.numbers[r.Partition()]) {
		c.parked = append(c.parked, r)
		return
	}
	reply(r, hzproto.Authenticate, func(q hzproto.Credentials) hzproto.Welcome {
		if q.ClusterName != "dev" || q.Username != "ann" || q.Password != password {
			return hzproto.Welcome{Status: hzproto.BadCredentials}
		}
		return hzproto.Welcome{Member: c.members[r.member].UUID, Cluster: c.id, PartitionCount: partitions}
	})
	reply(r, hzproto.AddClusterViewListener, func(hzproto.None) (none hzproto.None) {
		r.listener = r.Correlation()
		_, _ = r.Write(hzproto.MembersChanged.Append(nil, r.listener, hzproto.AnyPartition, &hzproto.MembersView{Members: c.members}))
		_, _ = r.Write(hzproto.PartitionsChanged.Append(nil, r.listener, hzproto.AnyPartition, &c.owners))
		return none
	})
	reply(r, hzproto.TriggerPartitionAssignment, nothing)
	reply(r, hzproto.CreateProxy, nothing)
	reply(r, hzproto.Ping, nothing)
	reply(r, hzproto.MapPutAll, nothing)
	reply(r, hzproto.ListAddAll, func(hzproto.ItemsRequest) bool { return true })
	reply(r, hzproto.MapFetchEntries, func(q hzproto.FetchRequest) hzproto.Fetched { return c.fetch(r, q) })
	reply(r, hzproto.MapJournalSubscribe, func(string) hzproto.JournalRange {
		return hzproto.JournalRange{Newest: int64(len(c.numbers[r.Partition()])) - 1}
	})
	reply(r, hzproto.MapJournalRead, func(q hzproto.JournalRequest) (got hzproto.JournalEvents) {
		all := c.numbers[r.Partition()]
		start := min(int(q.Start), max(len(all)-int(q.Least), 0))
		for _, n := range all[start:min(len(all), start+int(q.Most))] {
			got.Items.Add((&hzproto.JournalEvent{Type: hzproto.MapAdded, Key: dataOf(n), New: dataOf(n)}).Append(nil))
			got.Read, got.Next = got.Read+1, int64(start)+int64(got.Read)+1
		}
		return got
	})
}

// fetch gives two entries at a time, in an order that is different on each member.
func (c *mock) fetch(r request, q hzproto.FetchRequest) (got hzproto.Fetched) {
	all, start := slices.Clone(c.numbers[r.Partition()]), max(int(q.From[0].Value), 0)
	if r.member%2 == 1 {
		slices.Reverse(all)
	}
	end := min(start+2, len(all))
	for _, n := range all[start:end] {
		got.Items.Add(dataOf(n))
		got.Items.Add(dataOf(n))
	}
	if got.Next = (hzproto.Pointers{{Value: int32(end)}}); end == len(all) {
		got.Next[0].Key = -1
	}
	return got
}

func start(t *testing.T, crm hazelcast.ClientConfig) *ramjet.Member {
	m := ok(ramjet.Start(t.Context(), ramjet.Config{DataConnections: map[string]core.DataConnection{"crm": crm}, Logger: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func (c *mock) await(what string, done func() bool) {
	c.t.Helper()
	eventually(c.t, what, func() (is bool) {
		c.locked(func() { is = done() })
		return is
	})
}

// ok returns a value, and panics on an error.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantMessage(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), password) {
			t.Errorf("got the error %v, want one with %q and without the password", err, part)
		}
	}
}

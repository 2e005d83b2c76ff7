package hzserver

import (
	"io"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
	"uuid"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/store"
)

func TestConnectionsAreLimited(t *testing.T) {
	m := startMember(t, nil, func(_ *Config, l *limits) { l.connections, l.strangers = 1, 1 })
	first := connect(t, m)
	if w := ok(greet(dial(t, m)).call(hzproto.Authenticate, -1, credentials(uuid.New()))); w.Status != hzproto.NotAllowed {
		t.Errorf("got status %d", w.Status)
	}
	eventually(t, "the refused client has gone", func() bool { return len(m.connections()) == 1 })
	silent := dial(t, m)
	greet(dial(t, m)).awaitClosed(t)
	ok(first.call(hzproto.Ping, -1, none{}))

	_, _ = silent.Close(), first.Close()
	eventually(t, "all have gone", func() bool { return len(m.connections()) == 0 })
	connect(t, m)
}

func TestSilentClientsAreDropped(t *testing.T) {
	greet(dial(t, startMember(t, nil, func(_ *Config, l *limits) { l.toGreet = time.Millisecond }))).awaitClosed(t)
	m := startMember(t, nil, func(_ *Config, l *limits) { l.silence = time.Millisecond })
	connect(t, m).awaitClosed(t)
	m.log.await(t, "sent no request for 1ms")
}

func TestResultsListenersAndWaitingReadsAreLimited(t *testing.T) {
	m := startMember(t, nil, func(_ *Config, l *limits) { l.result, l.listeners, l.parked, l.requests = 1000, 1, 3, 2 })
	m.fill("m", 0, 100)
	c := connect(t, m)
	_, err := c.call(mapKeySet, -1, "m")
	wantError(t, err, hzproto.CodeResultTooLarge, "over 1000 bytes")

	ok(c.call(mapListen, -1, mapListenerRequest{Name: "m"}))
	_, err = c.call(mapListen, -1, mapListenerRequest{Name: "m"})
	wantError(t, err, hzproto.CodeIllegalState, "1 listeners")

	// More of these wait than may be in flight, and yet other requests are served.
	request := hzproto.JournalRequest{Name: "journalled", Least: 1, Most: 1}
	var reads []func() (hzproto.JournalEvents, error)
	for partition := range 3 {
		reads = append(reads, c.begin(hzproto.MapJournalRead, partition, request, nil))
	}
	eventually(t, "they wait", func() bool { return m.connections()[0].parked.Load() == 3 })
	_, err = c.call(hzproto.MapJournalRead, 3, request)
	wantError(t, err, hzproto.CodeIllegalState, "3 reads")
	m.fill("journalled", 0, 3000)
	for _, read := range reads {
		if events := ok(read()); events.Items.Len() != 1 {
			t.Errorf("got %+v", events)
		}
	}
}

func TestRequestsPastTheLimitWaitInTheSocket(t *testing.T) {
	memory := store.NewMemory()
	m := startMember(t, memory.Shared(), func(_ *Config, l *limits) { l.requests = 8 })
	c := connect(t, m)
	m.fill("m", 0, 200)
	held := make(chan struct{})
	memory.Inject(func(call store.Call) store.Fault {
		if call.Op == store.OpAppend {
			<-held
		}
		return store.NoFault
	})
	var puts []func() (Data, error)
	for key := range 100 {
		puts = append(puts, c.beginPut("m", key, data(0)))
	}
	eventually(t, "the limit is reached", func() bool { return m.begun.Load() >= 8 })
	time.Sleep(50 * time.Millisecond)
	if begun := m.begun.Load(); begun != 8 {
		t.Errorf("%d requests are in flight", begun)
	}
	close(held)
	for _, put := range puts {
		ok(put())
	}
}

func TestAListenerThatDoesNotReadHoldsNoMemoryAndIsDropped(t *testing.T) {
	m := startMember(t, nil, func(_ *Config, l *limits) { l.stall = 300 * time.Millisecond })
	c, resume := connect(t, m), make(chan struct{})
	var events atomic.Int64
	const listeners, values = 100, 50 // which make 500 MB of events
	for range listeners {
		ok(c.begin(mapListen, -1, mapListenerRequest{"m", true, allTypes}, func(hzproto.Message) { <-resume; events.Add(1) })())
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for key := range values {
		ok(m.mapNamed("m").Apply(t.Context(), shard.Change{Key: data(key), Value: data(make([]byte, 100_000))}))
	}
	m.log.await(t, "has not read what was sent to it")
	runtime.GC()
	if runtime.ReadMemStats(&after); after.HeapAlloc > before.HeapAlloc+50<<20 {
		t.Errorf("the heap has grown by %d bytes", after.HeapAlloc-before.HeapAlloc)
	}
	close(resume)
	if _, err := c.call(hzproto.Ping, -1, none{}); err != io.EOF || events.Load() >= listeners*values { //nolint:errorlint // it is not wrapped
		t.Errorf("got %v after %d events", err, events.Load())
	}
}

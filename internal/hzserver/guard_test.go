package hzserver

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"
	"uuid"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/trust"
)

var app = access.Principal{Name: "app", Password: "secret", Permissions: []string{"*"}}

// Check opens no port, so none of these addresses is bound.
func TestExposedAddressesNeedTLSAndPrincipals(t *testing.T) {
	secure := &tls.Config{Certificates: make([]tls.Certificate, 1)}
	open, guarded := ok(access.NewGuard(nil)), ok(access.NewGuard([]access.Principal{app}))
	for _, exposed := range []Config{
		{Listen: ":5701", Advertise: "member.invalid"},
		{Listen: "0.0.0.0:5701", Advertise: "127.0.0.1"},
		{Listen: "[::]:5701", Advertise: "member.invalid"},
		{Listen: "192.0.2.1:5701"},
		{Listen: "member.invalid:5701"},
		{Listen: "127.0.0.1:5701", Advertise: "192.0.2.1:80"},
	} {
		withTLS := exposed
		withTLS.TLS = secure
		for _, err := range []error{exposed.Check(open), withTLS.Check(open), exposed.Check(guarded)} {
			if !errors.Is(err, access.ErrExposed) {
				t.Errorf("%+v: got %v", exposed, err)
			}
		}
		if err := withTLS.Check(guarded); err != nil {
			t.Errorf("%+v: got %v", exposed, err)
		}
	}
	for want, config := range map[string]Config{
		"no Listen":      {ClusterName: "crm"},
		"missing port":   {Listen: "localhost"},
		"no valid port":  {Listen: "localhost:0", Advertise: "localhost:99999"},
		"wildcard":       {Listen: ":5701", TLS: secure},
		"no certificate": {Listen: "localhost:0", TLS: &tls.Config{}},
	} {
		if err := config.Check(guarded); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAuthenticationOverTLS(t *testing.T) {
	secure := ok(trust.Mutual("sixteen characters", nil))
	m := startMember(t, nil, func(c *Config, _ *limits) { c.ClusterName, c.TLS = "crm", secure }, app)
	right := hzproto.Credentials{ClusterName: "crm", Username: "app", Password: "secret", SerializationVersion: 1}
	for _, change := range []func(*hzproto.Credentials){
		func(c *hzproto.Credentials) { c.ClusterName = "dev" },
		func(c *hzproto.Credentials) { c.Username = "other" },
		func(c *hzproto.Credentials) { c.Password = "secre" },
		func(c *hzproto.Credentials) { c.Username, c.Password = "", "" },
		func(c *hzproto.Credentials) { c.SerializationVersion = 2 },
	} {
		wrong, c := right, greet(tls.Client(dial(t, m), secure))
		change(&wrong)
		if w := ok(c.call(hzproto.Authenticate, -1, wrong)); w.Status == hzproto.Authenticated || w.Address != nil || w.Cluster != (hzproto.UUID{}) {
			t.Errorf("%+v got %+v", wrong, w)
		}
		c.awaitClosed(t)
	}
	if _, err := greet(dial(t, m)).call(hzproto.Authenticate, -1, right); !errors.Is(err, io.EOF) {
		t.Errorf("without TLS: got %v", err)
	}
	c := greet(tls.Client(dial(t, m), secure))
	ok(c.call(hzproto.Authenticate, -1, right))
	ok(c.beginPut("m", 1, data(1))())
}

func frameHeader(size int, flags uint16) []byte {
	return binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(nil, uint32(size)), flags)
}

func TestLittleIsReadBeforeAuthentication(t *testing.T) {
	m := startMember(t, nil, nil)
	c := greet(dial(t, m))
	_, err := c.beginPut("m", 1, data(1))()
	wantError(t, err, hzproto.CodeAuthentication, "Map.Put came first")
	if c.awaitClosed(t); ok(m.mapNamed("m").Len(t.Context())) != 0 {
		t.Error("the put was made")
	}
	ok(greet(dial(t, m)).Write(frameHeader(defaultLimits.greeting+1, 0)))
	m.log.await(t, "the limit is 16384")
	ok(io.WriteString(dial(t, m), "GET / HTTP/1.1\r\n"))
	m.log.await(t, "not as a Hazelcast client")
}

func TestOversizedAndDeepMessagesEndTheConnection(t *testing.T) {
	m := startMember(t, nil, nil)
	for want, message := range map[string][]byte{
		"the limit is 268435456": frameHeader(hzproto.MaxMessage+1, 0),
		"nested more than 32":    []byte(strings.Repeat(string(frameHeader(6, 0x1000)), hzproto.MaxDepth+1)),
	} {
		c := connect(t, m)
		ok(c.Write(message))
		c.awaitClosed(t)
		m.log.await(t, want)
	}
}

func TestBadRequestsGetErrorsThatNameThem(t *testing.T) {
	m := startMember(t, nil, nil)
	m.fill("m", 0, 1)
	c := connect(t, m)
	second := func(_ any, err error) error { return err }
	custom := Data(statelessObject("com.example.IsGold"))
	nested := append(Data(identified(-20, 10)), custom[hashSize:]...)
	read := func(name string, where, project Data) error {
		return second(c.call(hzproto.MapJournalRead, 100, hzproto.JournalRequest{Name: name, Least: 1, Most: 1, Predicate: where, Projection: project}))
	}
	for _, test := range []struct {
		err  error
		code hzproto.Code
		text string
	}{
		{second(c.call(op[none, none](0x012e), 0, none{})), hzproto.CodeUnsupported, "Map.ExecuteOnKey"},
		{second(c.call(op[none, none](0x0301), 0, none{})), hzproto.CodeUnsupported, "Queue"},
		{second(c.call(op[none, none](0x2104), 0, none{})), hzproto.CodeUnsupported, "SQL"},
		{second(c.call(op[none, none](0x7701), 0, none{})), hzproto.CodeUnsupported, "0x770100"},
		{second(c.call(hzproto.CreateProxy, -1, hzproto.Proxy{Name: "t", Service: "hz:impl:topicService"})), hzproto.CodeUnsupported, "topicService"},
		{second(c.call(op[none, none](0x0101), 0, none{})), hzproto.CodeIllegalArgument, "Map.Put"},
		{second(c.call(mapGet, 0, keyRequest{"m", Data{1}})), hzproto.CodeIllegalArgument, "the key is null"},
		{second(c.call(mapGet, 0, keyRequest{"", data(1)})), hzproto.CodeIllegalArgument, "name is empty"},
		{second(c.beginPut("m", 1, nil)()), hzproto.CodeIllegalArgument, "the value is null"},
		{second(c.beginPut("m", 1, data(make([]byte, shard.MaxEntrySize)))()), hzproto.CodeIllegalArgument, "too large"},
		{second(c.call(mapQuery, -1, queryRequest{"m", custom})), hzproto.CodeSerialization, "com.example.IsGold"},
		{second(c.call(mapQuery, -1, queryRequest{"m", nested})), hzproto.CodeQuery, "custom code"},
		{second(c.call(mapRemoveAll, -1, queryRequest{"m", custom})), hzproto.CodeSerialization, "com.example.IsGold"},
		{second(c.call(mapProject, -1, valueRequest{"m", custom})), hzproto.CodeSerialization, "com.example.IsGold"},
		{second(c.call(mapListen, -1, mapListenerRequest{"m", true, mapClearAll})), hzproto.CodeUnsupported, "clear"},
		{second(c.call(hzproto.MapFetchEntries, 271, hzproto.FetchRequest{Name: "m", From: hzproto.StartOfScan()})), hzproto.CodeIllegalArgument, "partition 271"},
		{second(c.call(hzproto.MapFetchEntries, 0, hzproto.FetchRequest{Name: "m", From: hzproto.Pointers{{Key: 1, Value: 256}}})), hzproto.CodeIllegalArgument, "pointers"},
		{read("m", nil, nil), hzproto.CodeUnsupported, `map "m" has no event journal`},
		{read("journalled", custom, nil), hzproto.CodeSerialization, "com.example.IsGold"},
		{read("journalled", ok(predicate.Equal("a", 1).MarshalBinary()), nil), hzproto.CodeSerialization, "factory -20"},
		{read("journalled", nil, custom), hzproto.CodeSerialization, "com.example.IsGold"},
		{second(c.call(hzproto.CachePutAll, 0, hzproto.CachePutAllRequest{Name: "/hz/c", ExpiryPolicy: custom})), hzproto.CodeUnsupported, "expiry policy"},
	} {
		wantError(t, test.err, test.code, test.text)
	}
	if n := ok(m.mapNamed("m").Len(t.Context())); n != 1 {
		t.Errorf("the map has %d entries", n)
	}
}

// FuzzRequest gives each handler the frames of other requests. None may panic, or harm the connection or the grid.
func FuzzRequest(f *testing.F) {
	var list hzproto.DataList
	list.Add(data(1))
	list.Add(Data(statelessObject("C")))
	const portable = "\x00\x00\x00\x00\xff\xff\xff\xff\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x3a\x7f\xff\xff\xff\x00\x00\x00\x08"
	for messageType := range handlers {
		for _, seed := range [][]byte{
			mapPut.AppendRequest(nil, 0, 0, &putRequest{Name: "m", Key: data(1), Value: Data(portable)}),
			mapPut.AppendRequest(nil, 0, 0, &putRequest{Name: "m", Key: Data(identity), Value: Data(identified(-20, 14))}),
			mapPut.AppendRequest(nil, 0, 0, &putRequest{Name: "/hz/c", Key: Data(multiAttribute), Value: Data(javaObject), Thread: -1}),
			hzproto.MapPutAll.AppendRequest(nil, 0, -1, &hzproto.MapPutAllRequest{Name: "m", Entries: list}),
		} {
			f.Add(messageType, seed)
		}
	}
	m := startMember(f, nil, nil)
	f.Fuzz(func(t *testing.T, messageType int32, frames []byte) {
		message, err := hzproto.NewReader(strings.NewReader(string(frames))).Next()
		if err != nil || messageType == hzproto.MapJournalRead.Type {
			return
		}
		binary.LittleEndian.PutUint32(message[6:], uint32(messageType))
		message.SetCorrelation(-1)
		c, answered := connectAs(t, m, uuid.New()), make(chan hzproto.Message, 1)
		c.mu.Lock()
		c.replies[-1], c.handlers[-1] = answered, func(hzproto.Message) {}
		c.mu.Unlock()
		ok(c.Write(message))
		select {
		case <-answered:
		case <-c.closed:
			t.Fatalf("the connection has ended: %s", &m.log.text)
		}
	})
}

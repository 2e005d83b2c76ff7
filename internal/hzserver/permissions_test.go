package hzserver

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// target names a collection in each space. The requests are about its key 1, and the value canary.
const target, canary = "journalled", "the canary's value"

var targetGrants = map[shard.Space]string{
	shard.Maps: "map:" + target, shard.Caches: "cache:" + target, shard.Lists: "list:" + target, shard.ReplicatedMaps: "replicated-map:" + target,
}

// grants returns an action's grant for the target in each space but one.
func grants(action string, except shard.Space) (all []string) {
	for space, prefix := range targetGrants {
		if space != except {
			all = append(all, prefix+":"+action)
		}
	}
	return all
}

func startGuarded(t *testing.T) *member {
	granted := map[string][]string{
		"owner": grants("*", ""), "reader": grants("read", ""), "writer": grants("write", ""),
		"operator":  {"job:*:*", "snapshot:*:*", "connection:*", "cluster:*"},
		"neighbour": {"map:other*:*", "cache:other*:*", "list:other*:*", "replicated-map:other*:*"},
	}
	for space := range targetGrants {
		granted["all but "+string(space)] = grants("*", space)
	}
	var principals []access.Principal
	for name, permissions := range granted {
		principals = append(principals, access.Principal{
			Name: name, Password: access.Secret(name + "'s own long password"), Token: access.Secret(name + "'s own long token"), Permissions: permissions,
		})
	}
	return startMember(t, nil, nil, principals...)
}

func logIn(t *testing.T, m *member, name string, id hzproto.UUID) *client {
	c, given := greet(dial(t, m)), credentials(id)
	given.Username, given.Password = name, name+"'s own long password"
	if welcome := ok(c.call(hzproto.Authenticate, -1, given)); welcome.Status != hzproto.Authenticated {
		t.Fatalf("%s got status %d", name, welcome.Status)
	}
	return c
}

// seed leaves the target with only the key 1, or only some items, and unknown to the catalog.
func (m *member) seed(t *testing.T, value string, items int) {
	for space := range targetGrants {
		name := shard.Name{Space: space, Text: target}
		c := ok(m.collection(name))
		ok(0, c.Clear(t.Context()))
		ok(0, m.catalog.proxies.remove(t.Context(), name.String()))
		if space != shard.Lists {
			ok(c.Apply(t.Context(), shard.Change{Key: data(1), Value: data(value)}))
			continue
		}
		for range items {
			ok(0, c.Append(t.Context(), oneItem(data(value))))
		}
	}
	ok(0, m.catalog.caches.remove(t.Context(), target))
}

// state shows the catalog and the target. Any write moves the journal of the latter.
func (m *member) state(t *testing.T) string {
	var text strings.Builder
	all := []*shard.Collection{m.catalog.proxies.Collection, m.catalog.caches.Collection}
	for _, space := range slices.Sorted(maps.Keys(targetGrants)) {
		all = append(all, ok(m.collection(shard.Name{Space: space, Text: target})))
	}
	for _, c := range all {
		if c.Name().Space == shard.Lists {
			items, _, err := c.Slice(t.Context(), 0, endOfList)
			fmt.Fprintf(&text, "%q\n", ok(items, err))
			continue
		}
		fmt.Fprintf(&text, "%v: %d %q", c.Name(), ok(c.Len(t.Context())), ok(c.Get(t.Context(), data(1))))
		for s := range shard.Shards {
			fmt.Fprint(&text, " ", ok(c.NextEvent(t.Context(), s)))
		}
		text.WriteString("\n")
	}
	return text.String()
}

// A sample makes a sound request of any operation. A full one has its flags set, and expects a value.
type sample struct {
	handler
	space shard.Space
	full  bool
}

func (s sample) message() []byte {
	appendRequest := reflect.ValueOf(s.op).MethodByName("AppendRequest")
	request := reflect.New(appendRequest.Type().In(3).Elem())
	s.fill(request.Elem(), "Name")
	in := []reflect.Value{reflect.ValueOf([]byte(nil)), reflect.ValueOf(int64(sampleCorrelation)), reflect.ValueOf(partitionOf(data(1))), request}
	return appendRequest.Call(in)[0].Bytes()
}

const sampleCorrelation = -1

func (s sample) fill(v reflect.Value, field string) {
	switch into := v.Addr().Interface().(type) {
	case *string:
		if *into = target; s.space == shard.Caches {
			*into = hzproto.CachePrefix + target
		}
	case *bool:
		*into = s.full
	case *int32:
		*into = map[string]int32{"Index": 1, "To": 1, "Most": 100, "Batch": 100, "Flags": allTypes, "Completion": hzproto.NoCompletion}[field]
	case *Data:
		*into = s.data(field)
	case *hzproto.DataList:
		into.Add(data(1))
		into.Add(data(canary + map[bool]string{true: " anew"}[s.full]))
	case *[]string:
		*into = []string{"this"}
	case *hzproto.Pointers:
		*into = hzproto.StartOfScan()
	case *hzproto.Proxy:
		*into = hzproto.Proxy{Name: target, Service: hzproto.MapService}
	case *proxies:
		*into = proxies{{Key: target, Value: hzproto.ListService}, {Key: target, Value: hzproto.MapService}}
	case *hzproto.Schema:
		*into = hzproto.Schema{TypeName: "Sample"}
	case *hzproto.CacheConfig:
		*into = hzproto.CacheConfig{Name: target, ManagerPrefix: hzproto.CachePrefix, ExpiryPolicyFactory: Data(eternalPolicy)}
	default:
		for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
			s.fill(v.Field(i), v.Type().Field(i).Name)
		}
	}
}

func (s sample) data(field string) Data {
	byPredicate := strings.HasSuffix(s.name, "WithPredicate")
	switch {
	case strings.HasPrefix(field, "Expiry"), strings.Contains(s.name, "Journal"), field == "Expected" && s.space == shard.Caches && !s.full:
		return nil
	case field == "Projection", s.name == "Map.Project":
		return Data(identity)
	case field == "Predicate", byPredicate && field != "Key":
		return ok(predicate.Equal("this", canary).MarshalBinary())
	case field == "Key", field == "Filter":
		return data(1)
	case field == "Expected", !s.full:
		return data(canary)
	}
	return data(canary + " anew")
}

// try returns the answer to a sample, or nil if the connection ends with none.
func (c *client) try(t *testing.T, s sample) hzproto.Message {
	answer := make(chan hzproto.Message, 1)
	c.mu.Lock()
	c.replies[sampleCorrelation], c.handlers[sampleCorrelation] = answer, func(hzproto.Message) {}
	c.mu.Unlock()
	_, _ = c.Write(s.message())
	select {
	case m := <-answer:
		return m
	case <-c.closed:
		if len(answer) > 0 {
			return <-answer
		}
	case <-time.After(patience):
		t.Fatal("there is no answer")
	}
	return nil
}

// tryAs has a connection of its own, so that no listener outlives it.
func (m *member) tryAs(t *testing.T, name string, s sample) hzproto.Message {
	c := logIn(t, m, name, uuid.New())
	defer func() { _ = c.Close() }()
	answer := c.try(t, s)
	if answer == nil {
		t.Fatalf("%s is disconnected", name)
	}
	return answer
}

func isDenied(answer hzproto.Message) bool {
	return hzproto.CodeOf(answer.Err()) == hzproto.CodeAccessControl
}

// These are all that a principal may ask with no permission on the collection, and those of them that need none at all.
var (
	sessionRequests = []string{
		"Client.Ping", "Client.Statistics", "Client.TriggerPartitionAssignment", "Client.AddClusterViewListener", "Client.LocalBackupListener",
	}
	gridRequests = []string{"Client.SendSchema", "Client.SendAllSchemas", "Client.FetchSchema", "Client.GetDistributedObjects"}
)

func TestEveryOperationIsGuarded(t *testing.T) {
	m := startGuarded(t)
	spaces := map[string]shard.Space{"Cache": shard.Caches, "List": shard.Lists, "ReplicatedMap": shard.ReplicatedMaps}
	for _, messageType := range slices.Sorted(maps.Keys(handlers)) {
		h := handlers[messageType]
		service, _, _ := strings.Cut(h.name, ".")
		t.Run(h.name, func(t *testing.T) {
			s := sample{h, cmp.Or(spaces[service], shard.Maps), false}
			m.seed(t, canary, 2)
			m.checkStrangers(t, s)
			for _, s.full = range []bool{false, true} {
				m.checkOutsiders(t, s)
				m.checkReader(t, s)
				m.checkWriter(t, s)
				if m.seed(t, canary, 2); m.tryAs(t, "owner", s).Err() != nil {
					t.Errorf("the sample fails even for the owner: %v", m.tryAs(t, "owner", s).Err())
				}
				m.seed(t, canary, 2)
			}
		})
	}
	if m.log.has("password") || m.log.has("token") || m.log.has("canary") {
		t.Errorf("the log has a secret or a value")
	}
}

func (m *member) wantState(t *testing.T, want, who string) {
	t.Helper()
	if got := m.state(t); got != want {
		t.Errorf("%s changed\n%s\nto\n%s", who, want, got)
	}
}

// checkStrangers sends the request with no credentials, and right behind wrong ones.
func (m *member) checkStrangers(t *testing.T, s sample) {
	defer m.wantState(t, m.state(t), "a stranger")
	c := greet(dial(t, m))
	wantError(t, c.try(t, s).Err(), hzproto.CodeAuthentication, "must authenticate")
	c.awaitClosed(t)

	empty, wrong := credentials(uuid.New()), credentials(uuid.New())
	wrong.Username, wrong.Password = "owner", "reader's own long password"
	wrongToken := hzproto.TokenCredentials{ClusterName: "dev", Token: "owner's own long password", SerializationVersion: 1}
	for _, begin := range []func(*client) func() (hzproto.Welcome, error){
		func(c *client) func() (hzproto.Welcome, error) { return c.begin(hzproto.Authenticate, -1, empty, nil) },
		func(c *client) func() (hzproto.Welcome, error) { return c.begin(hzproto.Authenticate, -1, wrong, nil) },
		func(c *client) func() (hzproto.Welcome, error) {
			return c.begin(hzproto.AuthenticateByToken, -1, wrongToken, nil)
		},
	} {
		c := greet(dial(t, m))
		welcome := begin(c)
		if answer := c.try(t, s); answer != nil {
			t.Errorf("a stranger got %q", answer)
		}
		// Closing a socket with unread input may discard the refusal.
		if w, err := welcome(); err == nil && w.Status != hzproto.BadCredentials {
			t.Errorf("a stranger got %+v", w)
		}
	}
}

// checkOutsiders tries those who have no permission on the request's collection.
func (m *member) checkOutsiders(t *testing.T, s sample) {
	defer m.wantState(t, m.state(t), "an outsider")
	for _, name := range []string{"operator", "neighbour", "all but " + string(s.space)} {
		answer := m.tryAs(t, name, s)
		allowed := slices.Contains(sessionRequests, s.name) || name != "operator" && slices.Contains(gridRequests, s.name)
		if isDenied(answer) == allowed || bytes.Contains(answer, []byte(canary)) {
			t.Errorf("%s got %q", name, answer)
		}
		if s.name == "Client.GetDistributedObjects" && bytes.Contains(answer, []byte(hzproto.MapService)) {
			t.Errorf("%s is told of the map: %q", name, answer)
		}
	}
}

// checkReader does not know which requests write: whatever a reader is allowed must leave all as it was.
func (m *member) checkReader(t *testing.T, s sample) {
	before := m.state(t)
	answer := m.tryAs(t, "reader", s)
	if s.name == "Map.AddIndex" && !isDenied(answer) {
		t.Error("a reader has added an index")
	}
	if !strings.HasPrefix(s.name, "Client.CreateProx") { // which only have the collection listed
		m.wantState(t, before, "a reader")
	}
}

// checkWriter does not know which requests read: a writer's answer must not depend on the values, or on a list's length.
func (m *member) checkWriter(t *testing.T, s sample) {
	m.seed(t, canary, 2)
	before := m.state(t)
	answer := m.tryAs(t, "writer", s)
	if isDenied(answer) {
		m.wantState(t, before, "a writer that was denied")
	}
	m.seed(t, "another value", 0)
	if other := m.tryAs(t, "writer", s); !bytes.Equal(answer, other) && !strings.HasPrefix(s.name, "Client.") {
		t.Errorf("a writer can tell %q from %q", answer, other)
	}
	if strings.Contains(s.name, "Listener") && !slices.Contains(sessionRequests, s.name) && !isDenied(answer) {
		t.Error("a writer may listen")
	}
}

func TestReadersReadAndWritersWrite(t *testing.T) {
	m := startGuarded(t)
	reader, writer := logIn(t, m, "reader", uuid.New()), greet(dial(t, m))
	if w := ok(writer.call(hzproto.AuthenticateByToken, -1, hzproto.TokenCredentials{ClusterName: "dev", Token: "writer's own long token", SerializationVersion: 1})); w.Status != hzproto.Authenticated {
		t.Fatalf("the token got status %d", w.Status)
	}
	ok(writer.call(op[putRequest, none](0x010f), 0, putRequest{Name: target, Key: data(1), Value: data(2)}))
	if got := number(ok(reader.call(mapGet, 0, keyRequest{target, data(1)}))); got != 2 {
		t.Errorf("got %d", got)
	}
	_, err := writer.beginPut(target, 1, data(3))()
	wantError(t, err, hzproto.CodeAccessControl, `"writer" lacks "map:journalled:read"`)
	_, err = reader.beginPut(target, 1, data(3))()
	wantError(t, err, hzproto.CodeAccessControl, `"reader" lacks "map:journalled:write"`)
}

func TestAnotherPrincipalsIDTakesNoListener(t *testing.T) {
	m, id, heard := startGuarded(t), uuid.New(), make(chan bool, 1)
	owner, listen := logIn(t, m, "owner", id), mapListenerRequest{target, true, allTypes}
	ok(owner.begin(mapListen, -1, listen, func(hzproto.Message) { heard <- true })())
	ok(logIn(t, m, "reader", id).begin(mapListen, -1, listen, func(hzproto.Message) {})())
	ok(owner.beginPut(target, 1, data(1))())
	eventually(t, "the owner has heard its put", func() bool { return len(heard) > 0 })
}

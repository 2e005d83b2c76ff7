package hzclient_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func scan(ctx context.Context, cfg hazelcast.ClientConfig) ([]int64, error) {
	keys, err := ramjet.NewPipeline().ReadFrom(source.RemoteMap[int64, int64]("m").ClientConfig(cfg)).
		Map(func(e entry) int64 { return e.Key }).Collect(ctx)
	slices.Sort(keys)
	return keys, err
}

func scanError(t *testing.T, cfg hazelcast.ClientConfig) error {
	_, err := scan(t.Context(), cfg)
	return err
}

func wantScan(t *testing.T, cfg hazelcast.ClientConfig, want ...int64) {
	t.Helper()
	if got, err := scan(t.Context(), cfg); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func write[T any](t *testing.T, to core.Sink[T], item T) error {
	p := ramjet.NewPipeline()
	p.ReadFrom(source.Items(item)).WriteTo(to)
	return p.Run(t.Context())
}

func TestWrongCredentialsAreRefusedWithoutRetries(t *testing.T) {
	c := newMock(t, 1, nil)
	for _, spoil := range []func(*hazelcast.ClientConfig){
		func(cfg *hazelcast.ClientConfig) { cfg.ClusterName = "prod" },
		func(cfg *hazelcast.ClientConfig) { cfg.Password += "!" },
	} {
		cfg := c.config()
		spoil(&cfg)
		_, err := start(t, cfg).Submit(t.Context(), following(nil), "m", ramjet.JobConfig{})
		wantMessage(t, err, `map "m"`, cfg.Addresses[0], "cluster name, user name or password")
	}
}

func TestTLS(t *testing.T) {
	web := httptest.NewTLSServer(nil) // for its certificate, which is for 127.0.0.1
	web.Close()
	c := newMock(t, 2, &tls.Config{Certificates: web.TLS.Certificates})
	c.add(1, 5)
	cfg := c.config()
	wantMessage(t, scanError(t, cfg), cfg.Addresses[0], "TLS")
	cfg.TLS = &tls.Config{}
	wantMessage(t, scanError(t, cfg), cfg.Addresses[0], "certificate")
	cfg.TLS = web.Client().Transport.(*http.Transport).TLSClientConfig
	wantScan(t, cfg, 5)
}

func TestOneAddressThatAnswersIsEnough(t *testing.T) {
	c, closed := newMock(t, 1, nil), ok(net.Listen("tcp", "127.0.0.1:0"))
	_ = closed.Close()
	cfg := c.config()
	cfg.Addresses = []string{closed.Addr().String()}
	wantMessage(t, scanError(t, cfg), `map "m"`, cfg.Addresses[0], "refused")
	cfg.Addresses = append(cfg.Addresses, c.config().Addresses...)
	wantScan(t, cfg)
}

func TestSilence(t *testing.T) {
	for name, test := range map[string]struct {
		ignores func(request) bool
		message string
	}{
		"from the start": {func(request) bool { return true }, "no answer within"},
		"to one request": {func(r request) bool { return r.Type() == hzproto.MapFetchEntries.Type }, "gave up after"},
	} {
		t.Run(name, func(t *testing.T) {
			c, ignored := newMock(t, 1, nil), 0
			c.locked(func() {
				c.intercept = func(r request) bool {
					if test.ignores(r) {
						ignored++
					}
					return test.ignores(r)
				}
			})
			cfg := c.config()
			cfg.ConnectTimeout, cfg.Timeout = time.Hour, time.Hour
			ctx, cancel := context.WithCancel(t.Context())
			c.tasks.Go(func() { c.await("a request", func() bool { return ignored > 0 }); cancel() })
			if _, err := scan(ctx, cfg); !errors.Is(err, context.Canceled) {
				t.Errorf("cancelling gave %v", err)
			}
			cfg.ConnectTimeout, cfg.Timeout = 400*time.Millisecond, time.Second
			wantMessage(t, scanError(t, cfg), `map "m"`, cfg.Addresses[0], test.message)
		})
	}
}

func TestHeartbeatsTellAQuietMemberFromADeadOne(t *testing.T) {
	c, pings, logins := newMock(t, 1, nil), 0, 0
	var dead *session
	c.locked(func() {
		c.intercept = func(r request) bool {
			switch r.Type() {
			case hzproto.Authenticate.Type:
				logins++
			case hzproto.Ping.Type:
				if pings++; pings == 10 && logins == 1 { // which is longer than the timeout
					dead = r.session
				}
			}
			return r.session == dead
		}
	})
	cfg := c.config()
	cfg.Timeout = 800 * time.Millisecond
	seen := make(chan int64, 1)
	ok(start(t, cfg).Submit(t.Context(), following(seen), "m", ramjet.JobConfig{Retries: -1}))
	c.await("a new connection", func() bool { return dead != nil && logins > 1 })
	if c.add(3, 42); <-seen != 42 {
		t.Error("another event came")
	}
}

func TestRetryRules(t *testing.T) {
	hangUp := func(r request) { _ = r.Close() }
	code := func(code hzproto.Code) func(request) { return func(r request) { r.fail(code) } }
	scans := func(cfg hazelcast.ClientConfig) error { return scanError(t, cfg) }
	sets := func(cfg hazelcast.ClientConfig) error {
		return write(t, sink.RemoteMap[int64, int64]("m").ClientConfig(cfg), entry{})
	}
	appends := func(cfg hazelcast.ClientConfig) error {
		return write(t, sink.RemoteList[int]("m").ClientConfig(cfg), 1)
	}
	huge := func(r request) { _, _ = r.Write([]byte{0xff, 0xff, 0xff, 0x7f, 0, 0xc0}) }
	for name, test := range map[string]struct {
		run     func(hazelcast.ClientConfig) error
		mishap  func(request)
		message string // of the error, if there is no retry
	}{
		"scan, lost connection":   {scans, hangUp, ""},
		"scan, wrong target":      {scans, code(hzproto.CodeWrongTarget), ""},
		"scan, query error":       {scans, code(hzproto.CodeQuery), "error 40"},
		"scan, oversized frame":   {scans, huge, "the limit is"},
		"set, lost connection":    {sets, hangUp, ""},
		"append, migrating":       {appends, code(hzproto.CodePartitionMigrating), ""},
		"append, lost connection": {appends, hangUp, "closed the connection"},
		"append, lost target":     {appends, code(hzproto.CodeTargetDisconnected), "error 52"},
	} {
		t.Run(name, func(t *testing.T) {
			c, struck := newMock(t, 1, nil), false
			c.locked(func() {
				c.intercept = func(r request) bool {
					if struck || r.Partition() == hzproto.AnyPartition {
						return false
					}
					test.mishap(r)
					struck = true
					return true
				}
			})
			if err := test.run(c.config()); test.message != "" {
				wantMessage(t, err, `"m"`, c.config().Addresses[0], test.message)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestDataConnectionIsSharedAndWins(t *testing.T) {
	c := newMock(t, 1, nil)
	m := start(t, c.config())
	first, second := ok(m.Submit(t.Context(), waiting, "", ramjet.JobConfig{Name: "1"})), ok(m.Submit(t.Context(), waiting, "", ramjet.JobConfig{Name: "2"}))
	ok(m.NewPipeline().ReadFrom(source.RemoteMap[int64, int64]("m").DataConnection("crm").ClientConfig(hazelcast.ClientConfig{})).Collect(t.Context()))
	_ = first.Cancel(t.Context())
	c.locked(func() {
		if len(c.sessions) != 1 {
			t.Errorf("there are %d connections", len(c.sessions))
		}
	})
	_ = second.Cancel(t.Context())
	c.await("the last user to disconnect", func() bool { return len(c.sessions) == 0 })
}

func explain[T any](from core.Source[T]) (string, error) {
	p := ramjet.NewPipeline()
	p.ReadFrom(from).WriteTo(sink.Discard[T]())
	return p.Explain()
}

func TestExplainSaysWhatRunsWhere(t *testing.T) {
	cfg := hazelcast.ClientConfig{Addresses: []string{"db"}, Username: "ann", Password: password}
	big, this := query.Greater("this", 1), query.Attribute[int64]("this")
	keep := func(e entry) (int64, bool) { return e.Key, true }
	m, cache := source.RemoteMap[int64, int64]("m").ClientConfig(cfg), source.RemoteCache[int64, int64]("c").DataConnection("crm")
	for want, text := range map[string]string{
		`"remote-map(m)" (from cluster "dev" at db; on the remote members: Where this > 1, Project this)`: ok(explain(m.Where(big).Project(this))),
		`; on the remote members: Where this > 1; here: Select)`:                                          ok(explain(m.Where(big).Select(keep))),
		`at db; here: Where this INSTANCEOF T, Project this)`:                                             ok(explain(m.Where(query.InstanceOf("T")).Project(this))),
		`"remote-cache(c)" (from data connection "crm"; here: Where this > 1)`:                            ok(explain(cache.Where(big))),
		`"remote-map-journal(m)" (from cluster "dev" at db; here: Where this > 1, Project this)`: ok(explain(
			source.RemoteMapJournalEvents[int64, int64]("m", source.FromOldest).ClientConfig(cfg).Project(this).Where(big))),
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %s", text, want)
		}
	}
	var logged strings.Builder
	slog.New(slog.NewJSONHandler(&logged, nil)).Info("", "config", cfg)
	if text := fmt.Sprintf("%v %+v %#v %s", cfg, &cfg, cfg, &logged); strings.Contains(text, password) {
		t.Errorf("the password is in %s", text)
	}
}

func TestMistakesAreReportedBeforeAnythingRuns(t *testing.T) {
	mistake := func(_ string, err error) error { return err }
	list := source.RemoteList[int]("l")
	wantMessage(t, mistake(explain(list)), "DataConnection or ClientConfig")
	wantMessage(t, write(t, sink.RemoteList[int]("l"), 1), "DataConnection or ClientConfig")
	wantMessage(t, mistake(explain(list.ClientConfig(hazelcast.ClientConfig{}))), "no Addresses")
	wantMessage(t, mistake(explain(list.ClientConfig(hazelcast.ClientConfig{Addresses: []string{"ann:" + password + "@db"}}))), "host:port")
	wantMessage(t, mistake(explain(list.DataConnection("crm").SkipLost())), "only for journals")
	wantMessage(t, mistake(explain(source.MapJournalEvents[int, int]("m", source.FromOldest).DataConnection("crm"))), "only for remote sources")
	wantMessage(t, write(t, sink.RemoteList[int]("l").DataConnection("crm"), 1), `no data connection "crm"`)
}

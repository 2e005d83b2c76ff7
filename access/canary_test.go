package access_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/connector/kafka"
	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/jetstream"
)

// canary is the secret in every test here.
const canary = "canary-in-the-mine"

// A transcript gathers all that anyone is shown.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func watch(t *testing.T) *transcript {
	shown := new(transcript)
	t.Cleanup(func() {
		for line := range strings.Lines(shown.text.String()) {
			if strings.Contains(line, "canary") || strings.Contains(line, hex.EncodeToString([]byte("canary"))) {
				t.Errorf("the secret shows in %s", line)
			}
		}
	})
	return shown
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// show prints, marshals and logs a value, alone and within others.
func (s *transcript) show[T any](value T) {
	for _, v := range []any{value, &value, []T{value}, map[string]any{"key": value}, struct{ Field T }{value}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
			_, _ = fmt.Fprintf(s, verb+"\n", v)
		}
		first, firstErr := json.Marshal(v)
		second, secondErr := jsonv2.Marshal(v)
		_, _ = fmt.Fprintf(s, "%s %v\n%s %v\n", first, firstErr, second, secondErr)
		s.logger().Info("", "value", v)
		slog.New(slog.NewJSONHandler(s, nil)).Info("", "value", v)
	}
}

func TestConfigurationsShowNoSecret(t *testing.T) {
	shown, address := watch(t), "ann:"+canary+"@member.invalid:1"
	principal := access.Principal{Name: "ann", Token: canary, Password: canary}
	client := hazelcast.ClientConfig{Addresses: []string{address}, Username: "ann", Password: canary}
	brokers := kafka.Connection{Brokers: []string{address}, SASL: []sasl.Mechanism{plain.Auth{Pass: canary}.AsMechanism()}}
	database := sqldb.Connection{Driver: "pgx", DSN: "postgres://" + address}
	external := jetstream.External{URL: "nats://" + address + "," + canary + "@other.invalid", Secret: canary}
	shown.show(access.Secret(canary))
	shown.show(principal)
	shown.show(access.Credentials{Password: canary, Token: canary})
	shown.show(ok(access.NewGuard([]access.Principal{principal})))
	shown.show(client)
	shown.show(brokers)
	shown.show(database)
	shown.show(external)
	shown.show(jetstream.Embedded{Dir: "data", Peers: []string{address}, Secret: canary})
	shown.show(store.Network{Secret: canary})
	shown.show(ramjet.Config{
		Store: external, Principals: []access.Principal{principal},
		DataConnections: map[string]core.DataConnection{"crm": client, "events": brokers, "shop": database},
	})
}

// hangUp returns the address of a server that closes each connection at once, and calls met.
func hangUp(t *testing.T, met func()) string {
	listener := ok(net.Listen("tcp", "127.0.0.1:0"))
	var serving sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); serving.Wait() })
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
			met()
		}
	})
	return listener.Addr().String()
}

func TestFailedJobsShowNoSecret(t *testing.T) {
	shown, rude := watch(t), hangUp(t, func() {})
	remote := start(t, ramjet.Config{
		Logger: shown.logger(), Hazelcast: ramjet.HazelcastConfig{Listen: "127.0.0.1:0"},
		Principals: []access.Principal{{Name: "ann", Password: canary, Permissions: []string{"map:x:write"}}},
	})
	client := hazelcast.ClientConfig{Addresses: []string{remote.HazelcastAddress()}, Username: "ann", Password: canary}
	wrong, swapped := client, client
	wrong.Password, swapped.Username, swapped.Password = canary+"!", canary, "ann"
	entries, rows := from(source.RemoteMap[int, int]("x").DataConnection("c")), from(sqldb.Query[struct{ ID int64 }]("c", "SELECT 1"))
	for _, test := range []struct {
		cause      string
		connection core.DataConnection
		build      build
	}{
		{`"ann" lacks "map:x:read"`, client, entries},
		{"authentication failed", wrong, entries},
		{"authentication failed", swapped, entries},
		{"authentication failed", wrong, to(sink.RemoteMap[int, int]("x").ClientConfig(wrong))},
		{"host:port", hazelcast.ClientConfig{Addresses: []string{"ann:" + canary + "@" + rude}}, entries},
		{"of kind hazelcast", client, rows},
		{"failed to connect", sqldb.Connection{Driver: "pgx", DSN: "postgres://ann:" + canary + "@" + rude + "/db?sslmode=disable"}, rows},
		{"parse", sqldb.Connection{Driver: "pgx", DSN: "postgres://ann:%" + canary + "%@" + rude + "/db"}, rows},
		{"parse", sqldb.Connection{Driver: "pgx", DSN: "host=127.0.0.1 port=none password = " + canary}, rows},
		{"Driver", sqldb.Connection{Driver: "postgres://ann:" + canary + "@" + rude, DSN: "pgx"}, rows},
		{"Brokers[0]", kafka.Connection{Brokers: []string{"ann:" + canary + "@" + rude}}, from(kafka.ReadValues("c", kafka.String(), "t"))},
	} {
		m := start(t, ramjet.Config{Logger: shown.logger(), DataConnections: map[string]core.DataConnection{"c": test.connection}})
		p := m.NewPipeline()
		test.build(p)
		_, _ = io.WriteString(shown, ok(p.Explain()))
		job, err := m.Submit(t.Context(), define("j", test.build), 0, ramjet.JobConfig{Retries: -1})
		if err == nil {
			err = job.Wait(t.Context())
			shown.show(ok(job.Info(t.Context())))
		}
		if shown.show(err); err == nil || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("got %v, want %q", err, test.cause)
		}
	}
}

func TestFailedStoresShowNoSecret(t *testing.T) {
	shown := watch(t)
	for _, opener := range []func(address string) store.Opener{
		func(a string) store.Opener {
			return jetstream.External{URL: "nats://ann:" + canary + "@" + a, Secret: canary}
		},
		func(a string) store.Opener { return jetstream.External{URL: canary + "@" + a, Logger: shown.logger()} },
		func(a string) store.Opener { return jetstream.External{URL: "nats://ann:%" + canary + "%@" + a} },
		func(a string) store.Opener { return jetstream.External{URL: "nats://localhost:x/" + canary + "@" + a} },
		func(a string) store.Opener { return jetstream.External{URL: a, Secret: "canary"} },
		func(a string) store.Opener {
			return jetstream.Embedded{Peers: []string{a}, Secret: canary, Logger: shown.logger()}
		},
		func(a string) store.Opener { return jetstream.Embedded{Peers: []string{"ann:" + canary + "@" + a}} },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		_, err := ramjet.Start(ctx, ramjet.Config{Store: opener(hangUp(t, cancel)), Logger: shown.logger()})
		cancel()
		if shown.show(err); err == nil {
			t.Error("a store has opened")
		}
	}
	_, err := jetstream.Embedded{Peers: []string{"ann:" + canary + "@127.0.0.1:1"}}.Admin(t.Context()) // refused before it dials
	if shown.show(err); err == nil {
		t.Error("an address may have credentials")
	}
}

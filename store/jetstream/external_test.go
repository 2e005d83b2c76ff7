package jetstream

import (
	"fmt"
	"net/url"
	"testing"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/ramjet/ramjet/internal/freeport"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/storetest"
)

// startNATS runs a plain server that takes the token "token", and returns its URL.
func startNATS(t *testing.T, adjust func(*natsd.Options)) string {
	options := &natsd.Options{
		Host: "127.0.0.1", Port: natsd.RANDOM_PORT, NoSigs: true, Authorization: "token",
		JetStream: true, StoreDir: t.TempDir(), SyncAlways: true, MaxPayload: 5 << 20,
	}
	adjust(options)
	server, err := startServer(options, serverLogger{orDiscard(nil), func(error, bool) {}})
	check(t, err)
	t.Cleanup(func() { stopServer(server) })
	if !server.ReadyForConnections(patience) {
		t.Fatal("the server did not start")
	}
	return server.ClientURL()
}

func wantReplicas(t *testing.T, s store.Store, want int) {
	t.Helper()
	session := sessionOf(t, s)
	info, err := session.info(t.Context(), session.own(recordStream))
	check(t, err)
	if info.Config.Replicas != want {
		t.Errorf("the records have %d replicas, want %d", info.Config.Replicas, want)
	}
}

func TestExternalKeepsTheContractUnderEachPrefix(t *testing.T) {
	t.Parallel()
	var routes []*url.URL
	for range 3 {
		routes = append(routes, &url.URL{Scheme: "nats-route", Host: freeport.Address()})
	}
	external := External{Options: []nats.Option{nats.Token("token")}}
	for i, route := range routes {
		external.URL = startNATS(t, func(o *natsd.Options) {
			o.ServerName, o.Routes, o.Cluster = fmt.Sprint("nats", i), routes, natsd.ClusterOpts{Name: "theirs", Host: "127.0.0.1"}
			_, err := fmt.Sscan(route.Port(), &o.Cluster.Port)
			check(t, err)
		})
	}
	wantReplicas(t, join(t, external), 3)
	stores := 0
	storetest.Run(t, func(*testing.T) store.Opener {
		stores++
		external.Prefix = fmt.Sprint("store_", stores)
		return patientOpener{external}
	})
}

func TestExternalUsesALoneServer(t *testing.T) {
	external := External{URL: startNATS(t, func(*natsd.Options) {}), Secret: secret}
	_, err := external.Open(briefly(t))
	wantError(t, err, "admits this member", "Authorization Violation")

	external.Options = []nats.Option{nats.Token("token")}
	s := join(t, external)
	wantReplicas(t, s, 1)
	write(t, s, "kept").wantIn(t, join(t, external))
	if network := s.Network(); *network != (store.Network{Host: "127.0.0.1", Secret: secret}) {
		t.Errorf("the network is %+v", network)
	}
}

func TestExternalRefusesWhatCannotWork(t *testing.T) {
	small := startNATS(t, func(o *natsd.Options) { o.MaxPayload, o.Authorization = 0, "" })
	for want, external := range map[string]External{
		"no URL":          {},
		"malformed":       {URL: "nats://user:hunter2@[::1"},
		"the prefix":      {URL: small, Prefix: "a.b"},
		"3 or 5 replicas": {URL: small, Replicas: 2},
		"at least 16":     {URL: small, Secret: "short"},
		"set max_payload": {URL: small},
	} {
		_, err := external.Open(bounded(t))
		wantError(t, err, want)
	}
	wantError(t, checkServer("2.10.29", maxPayload), "2.15 or later")
}

func TestExternalDemandsTLSBeyondLoopback(t *testing.T) {
	for urls, want := range map[string]bool{"localhost:4222, nats://[::1]": false, "127.0.0.1,nats://nats.invalid": true} {
		options, err := External{URL: urls}.check()
		check(t, err)
		var applied nats.Options
		for _, option := range options {
			check(t, option(&applied))
		}
		if applied.Secure != want {
			t.Errorf("for %s, TLS is demanded: %v", urls, applied.Secure)
		}
	}
}

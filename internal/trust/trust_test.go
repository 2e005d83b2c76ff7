package trust_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/ramjet/ramjet/internal/trust"
)

const secret, otherSecret = "sixteen characters", "another cluster's secret"

func mutual(t *testing.T, secret string, certificates *tls.Config) *tls.Config {
	t.Helper()
	config, err := trust.Mutual(secret, certificates)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// admits reports whether both ends accept a connection to a host.
func admits(server, client *tls.Config, host string) bool {
	near, far := net.Pipe()
	shake := func(conn *tls.Conn, results chan<- bool) {
		results <- conn.Handshake() == nil && conn.ConnectionState().Version == tls.VersionTLS13
	}
	// A pipe has no buffer, and an end that refuses writes while the other does.
	buffered := func(conn net.Conn) net.Conn {
		inner, outer := net.Pipe()
		go func() { _, _ = io.Copy(conn, inner); _ = conn.Close() }()
		go func() { _, _ = io.Copy(inner, conn); _ = inner.Close() }()
		return outer
	}
	near, far = buffered(near), buffered(far)
	defer func() { _, _ = near.Close(), far.Close() }()
	results := make(chan bool, 2)
	go shake(tls.Server(far, server), results)
	go shake(tls.Client(near, trust.Client(client, host+":1")), results)
	first := <-results
	return first && <-results
}

func TestASecretAdmitsOnlyItsHolders(t *testing.T) {
	a, b, stranger := mutual(t, secret, nil), mutual(t, secret, nil), mutual(t, otherSecret, nil)
	if !admits(a, b, "localhost") {
		t.Error("members with one secret refuse each other")
	}
	credulous := stranger.Clone()
	credulous.RootCAs, credulous.ClientCAs = a.RootCAs, a.ClientCAs
	if admits(a, credulous, "localhost") || admits(credulous, a, "localhost") {
		t.Error("a member accepts another secret's certificate")
	}
}

func TestCertificatesAreVerifiedBothWays(t *testing.T) {
	issued, foreign := mutual(t, secret, nil), mutual(t, otherSecret, nil)
	host := issued.ServerName
	member := mutual(t, "", &tls.Config{Certificates: issued.Certificates, RootCAs: issued.RootCAs, ClientAuth: tls.NoClientCert})
	if !admits(member, member, host) {
		t.Fatal("members of one authority refuse each other")
	}
	stranger := mutual(t, "", &tls.Config{Certificates: foreign.Certificates, ClientCAs: issued.RootCAs})
	old := member.Clone()
	old.MinVersion, old.MaxVersion = tls.VersionTLS12, tls.VersionTLS12
	for what, admitted := range map[string]bool{
		"a foreign client":          admits(member, stranger, host),
		"a foreign server":          admits(stranger, member, host),
		"a client with no identity": admits(member, &tls.Config{RootCAs: issued.RootCAs}, host),
		"another host's server":     admits(member, member, "localhost"),
		"TLS 1.2":                   admits(member, old, host),
	} {
		if admitted {
			t.Errorf("%s is admitted", what)
		}
	}
}

func TestWeakCredentialsAreRefused(t *testing.T) {
	good := mutual(t, secret, nil)
	for want, weaken := range map[string]func(*tls.Config){
		"InsecureSkipVerify": func(c *tls.Config) { c.InsecureSkipVerify = true },
		"GetConfigForClient": func(c *tls.Config) {
			c.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return good, nil }
		},
		"no authority":   func(c *tls.Config) { c.RootCAs, c.ClientCAs = nil, nil },
		"no certificate": func(c *tls.Config) { c.Certificates = nil },
		"TLS 1.3":        func(c *tls.Config) { c.MaxVersion = tls.VersionTLS12 },
	} {
		config := good.Clone()
		weaken(config)
		if _, err := trust.Mutual("", config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
	if _, err := trust.Mutual(strings.Repeat("é", 15), nil); err == nil {
		t.Error("a secret of 15 characters is accepted")
	}
	if _, err := trust.Mutual(secret, good); err == nil {
		t.Error("a secret is accepted beside certificates")
	}
}

func TestOnlyLoopbackNeedsNothing(t *testing.T) {
	none, some := mutual(t, "", nil), mutual(t, secret, nil)
	for address, exposed := range map[string]bool{
		"127.0.0.1:1": false, "127.8.9.10:1": false, "[::1]:1": false, "localhost:1": false,
		":1": true, "0.0.0.0:1": true, "[::]:1": true, "192.0.2.1:1": true, "localhost.invalid:1": true,
	} {
		if err := trust.CheckAddress(address, none); errors.Is(err, trust.ErrExposed) != exposed {
			t.Errorf("%s with no credentials gave %v", address, err)
		}
		if err := trust.CheckAddress(address, some); err != nil {
			t.Errorf("%s with a secret gave %v", address, err)
		}
	}
}

package jetstream

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/internal/trust"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/storetest"
)

// empty leaves the cluster as it was at its first start. Each running peer must drop its
// streams before they are made anew, or it could still answer for one that is gone.
func (c *testCluster) empty(t *testing.T, morePeers ...store.Store) {
	s, ctx := sessionOf(t, c.stores[1]), bounded(t)
	eventually(t, func() error {
		streams, err := s.streams(ctx, "")
		for _, stream := range streams {
			err = errors.Join(err, s.deleteStream(ctx, stream))
		}
		return err
	})
	for _, peer := range append(morePeers, c.stores...) {
		if peer != nil {
			eventually(t, func() error { return holdsNoStream(serverOf(peer)) })
		}
	}
	eventually(t, func() error { return s.openStreams(ctx, minReplicas) })
}

func holdsNoStream(server *natsd.Server) error {
	held, err := server.Jsz(nil)
	if err == nil && held.Streams > 0 {
		return fmt.Errorf("%s still has %d streams", server.Name(), held.Streams)
	}
	return err
}

func TestAStoragePeerKeepsTheContract(t *testing.T) {
	slow(t)
	c := startCluster(t, Embedded{})
	c.stop(0)
	storetest.Run(t, func(t *testing.T) store.Opener { return &emptiedPeer{cluster: c, t: t} })
}

// An emptiedPeer empties its cluster when it first opens, as that takes all the peers.
type emptiedPeer struct {
	cluster *testCluster
	t       *testing.T
	once    sync.Once
}

func (p *emptiedPeer) Open(ctx context.Context) (store.Store, error) {
	s, err := patientOpener{p.cluster.configs[0]}.Open(ctx)
	if err == nil {
		p.once.Do(func() { p.cluster.empty(p.t, s) })
	}
	return s, err
}

func TestAClientKeepsTheContract(t *testing.T) {
	t.Parallel()
	c := startCluster(t, Embedded{Secret: secret})
	storetest.Run(t, func(t *testing.T) store.Opener {
		c.empty(t)
		return patientOpener{c.client()}
	})
}

func TestOnlyTheSecretAdmitsToACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, Embedded{Secret: secret})
	wantSafeOptions(t, c.stores[0], 3)
	for _, s := range []store.Store{c.stores[0], join(t, c.client())} {
		if network := s.Network(); *network != (store.Network{Host: "127.0.0.1", Secret: secret}) {
			t.Errorf("the network is %+v", network)
		}
	}
	for _, other := range []string{"", "some other cluster's secret"} {
		client, peer := c.client(), c.configs[c.planAnother()]
		client.Secret, peer.Secret = other, other
		_, err := client.Open(briefly(t))
		wantError(t, err, "the same secret")
		_, err = peer.Open(briefly(t))
		wantError(t, err, "of which 1 are in touch")
	}
	if conn, err := nats.Connect(serverOf(c.stores[0]).Addr().String(), nats.UserInfo(memberUser, password), nats.Timeout(clusterResend)); err == nil {
		conn.Close()
		t.Error("the port behind the door admits a client without TLS")
	}
	if peers, err := c.admin().Peers(bounded(t)); err != nil || len(peers) != 3 {
		t.Errorf("the peers are %v, with error %v", peers, err)
	}
}

func TestAClusterRunsOnCertificates(t *testing.T) {
	t.Parallel()
	public, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	check(t, err)
	certificate, err := x509.ParseCertificate(der)
	check(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(certificate)
	c := startCluster(t, Embedded{TLS: config})
	write(t, join(t, c.client()), "kept").wantIn(t, c.stores[0])
}

func TestOpenSaysWhatItWaitedFor(t *testing.T) {
	t.Parallel()
	c := planCluster(t, 3, Embedded{})
	_, err := c.configs[0].Open(briefly(t))
	wantError(t, err, "waiting for a quorum", c.configs[2].Listen)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("opening gave %v", err)
	}
	renamed := c.configs[0]
	renamed.Name = "other"
	_, err = renamed.Open(t.Context())
	wantError(t, err, `is storage peer "peer0"'s`)
}

// No case gets as far as a socket.
func TestAWrongClusterIsRefusedBeforeItsDirectoryIsMade(t *testing.T) {
	const a, b, c = "127.0.0.1:1", "127.0.0.1:2", "127.0.0.1:3"
	dir, peers, exposed := t.TempDir()+"/new", []string{a, b, c}, trust.ErrExposed.Error()
	for _, wrong := range []struct {
		config Embedded
		want   string
	}{
		{Embedded{Dir: dir, Listen: ":1", Advertise: a, Peers: peers}, exposed},
		{Embedded{Dir: dir, Listen: a, Peers: []string{a, b, "peer.invalid:3"}}, exposed},
		{Embedded{Peers: []string{"peer.invalid:3"}}, exposed},
		{Embedded{Dir: dir, Listen: a, Peers: peers, Secret: "short"}, "at least 16"},
		{Embedded{Dir: dir, Listen: a, Peers: peers[:2]}, "at least 3 storage peers"},
		{Embedded{Dir: dir, Listen: a, Peers: []string{a, b, b}}, "twice"},
		{Embedded{Dir: dir, Listen: a, Peers: []string{a, b, "127.0.0.1:0"}}, "not a host and port"},
		{Embedded{Dir: dir, Listen: "127.0.0.1:4", Peers: peers}, "is not in Peers"},
		{Embedded{Dir: dir, Listen: a, Peers: peers, Name: "a b"}, "has a space"},
		{Embedded{Dir: dir, Peers: peers}, "needs Listen"},
		{Embedded{Listen: a, Peers: peers}, "needs Dir"},
		{Embedded{Dir: dir, Listen: a}, "without Peers"},
	} {
		_, err := wrong.config.Open(t.Context())
		wantError(t, err, wrong.want)
	}
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("looking for the directory gave %v", err)
	}
}

func TestATakenPortReleasesTheDirectory(t *testing.T) {
	peer := planCluster(t, 3, Embedded{}).configs[0]
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", peer.Listen)
	check(t, err)
	for range 2 {
		_, err = peer.Open(t.Context())
		wantError(t, err, "listen tcp")
	}
	check(t, listener.Close())
}

func TestASingleMembersDirectoryNeverJoinsACluster(t *testing.T) {
	peer := planCluster(t, 3, Embedded{}).configs[0]
	check(t, open(t, peer.Dir).Close())
	before := filesIn(t, peer.Dir)
	_, err := peer.Open(t.Context())
	wantError(t, err, "a single member's", "jetstream.Migrate")
	if !maps.Equal(before, filesIn(t, peer.Dir)) {
		t.Error("the directory has changed")
	}
}

func TestAClusterSweepsOnlyUploadsThatStandStill(t *testing.T) {
	s, ctx := open(t, t.TempDir()), t.Context()
	session := sessionOf(t, s)
	putBlob(t, s, "whole", []byte("data"))
	addChunk := func(name string) {
		_, err := session.publishChunk(session.chunkSubject(name, "upload"), []byte("data"))
		check(t, err)
	}
	addChunk("abandoned")
	var spared uploads
	for range 2 {
		addChunk("slow")
		var err error
		spared, err = session.sweep(ctx, spared.unchanged)
		check(t, err)
	}
	left, err := session.subjectsOf(ctx, chunkStream)
	check(t, err)
	if len(left) != 2 || left[session.chunkSubject("slow", "upload")] != 2 {
		t.Errorf("the chunks left are %v", left)
	}
	wantBlob(t, s, "whole", []byte("data"))
}

func TestAChunkStoredTwiceIsReadOnce(t *testing.T) {
	s, ctx := open(t, t.TempDir()), t.Context()
	session := sessionOf(t, s)
	info, err := session.info(ctx, chunkStream)
	check(t, err)
	info.Config.Duplicates = clusterResend / 2
	check(t, session.updateStream(ctx, info.Config))
	publish := func(id, data string) uint64 {
		sequence, err := session.publish(ctx, session.chunkSubject("b", "upload"), nats.Header{natsd.JSMsgId: {id}}, []byte(data))
		check(t, err)
		return sequence
	}
	first := publish("1", "one ")
	eventually(t, func() error {
		if publish("1", "one ") == first {
			return errors.New("NATS still remembers the ID")
		}
		return nil
	})
	publish("2", "two")
	want := []byte("one two")
	got, err := session.readChunks(ctx, nearest, "b", manifest{"upload", first, len(want), xxh3.Hash(want)})
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("read %q and %v", got, err)
	}
}

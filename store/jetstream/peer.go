package jetstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/ramjet/ramjet/internal/trust"
)

const (
	// startStagger parts peers that start together. Two that dial each other at
	// the same instant drop both routes, and so miss the quick first election.
	startStagger = 60 * time.Millisecond
	recoveryWait = time.Second
	// restartPause keeps a peer with a full disk from restarting all the time.
	restartPause = 2 * time.Second
	// A route to a silent peer is dropped after about three pings, so that data does not pile up for it.
	routePing = 2 * time.Second
	// A peer that is down is dialled every second, and reported at first and then only this often.
	dialsPerReport = 600
	// handshakeSeconds allows for a busy machine, which NATS's 2 do not.
	handshakeSeconds = 10
)

// A peer keeps a storage peer's server running, and restarts it after a failure
// that NATS does not recover from. The other replicas carry on meanwhile.
type peer struct {
	config Embedded
	mutual *tls.Config
	dir    *directory
	door   *door

	server    atomic.Pointer[natsd.Server] // nil during a restart
	lastError atomic.Pointer[error]
	fatal     chan error
	closing   chan struct{}
	keeper    sync.WaitGroup
}

func (e Embedded) openPeer(ctx context.Context) (*handle, error) {
	p, err := startPeer(ctx, e)
	if err != nil {
		return nil, err
	}
	c := &cluster{session: newSession(true), peer: p}
	options := append(reconnecting(e.Logger), nats.InProcessServer(p), nats.UserInfo(memberUser, password), nats.IgnoreDiscoveredServers())
	if err := c.session.dial(ctx, "", "this peer's own server", options); err != nil {
		return nil, errors.Join(err, c.close())
	}
	replicas := minReplicas
	if len(e.Peers) >= maxReplicas {
		replicas = maxReplicas
	}
	host, _, _ := net.SplitHostPort(e.Listen)
	if trust.IsWildcard(host) {
		host, _, _ = net.SplitHostPort(e.Advertise)
	}
	return &handle{backend: c, network: e.network(host)}, c.awaitStreams(ctx, replicas, p.quorum)
}

func startPeer(ctx context.Context, e Embedded) (_ *peer, err error) {
	p := &peer{config: e, fatal: make(chan error, 1), closing: make(chan struct{})}
	if p.mutual, err = e.mutualTLS(); err != nil {
		return nil, err
	}
	if err := e.checkPeer(p.mutual); err != nil {
		return nil, err
	}
	if p.dir, err = openDirectory(e.Dir, clusterMode, cmp.Or(e.Name, e.address())); err != nil {
		return nil, err
	}
	if name := p.dir.marker.Name; e.Name != "" && e.Name != name {
		return nil, errors.Join(fmt.Errorf("the directory is storage peer %q's, not %q's", name, e.Name), p.dir.unlock())
	}
	time.Sleep(startStagger * time.Duration(min(slices.Index(e.Peers, e.address()), maxReplicas)))
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", e.Listen)
	if err != nil {
		return nil, errors.Join(err, p.dir.unlock())
	}
	p.door = &door{listener: listener, inside: p.inside}
	if err := p.start(); err != nil {
		return nil, errors.Join(err, p.close())
	}
	p.door.open()
	p.keeper.Go(p.keepRunning)
	return p, nil
}

func (p *peer) options() (*natsd.Options, error) {
	options, err := serverOptions(p.dir.marker.Name, p.dir.path)
	if err != nil {
		return nil, err
	}
	options.Host, options.Port = "127.0.0.1", natsd.RANDOM_PORT
	options.Cluster = natsd.ClusterOpts{
		Name: "ramjet", Host: "127.0.0.1", Port: natsd.RANDOM_PORT, Advertise: p.config.address(), NoAdvertise: true,
		Username: routeUser, Password: password,
		PoolSize: 1, PingInterval: routePing, MaxPingsOut: 2,
	}
	options.ConnectErrorReports, options.ReconnectErrorReports = dialsPerReport, dialsPerReport
	options.AuthTimeout, options.Cluster.AuthTimeout = handshakeSeconds, handshakeSeconds
	if p.mutual != nil {
		options.TLSTimeout, options.Cluster.TLSTimeout = handshakeSeconds, handshakeSeconds
		options.TLSConfig, options.TLSVerify, options.TLSHandshakeFirst = p.mutual.Clone(), true, true
		options.Cluster.TLSConfig = p.mutual.Clone()
	}
	for _, address := range p.config.Peers {
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", User: url.UserPassword(routeUser, password), Host: address})
	}
	return options, nil
}

func (p *peer) start() error {
	options, err := p.options()
	if err != nil {
		return err
	}
	server, err := startServer(options, serverLogger{p.config.Logger, p.failed})
	if err != nil {
		return err
	}
	for !server.ReadyForConnections(waitPause) {
		select {
		case err := <-p.fatal:
			stopServer(server)
			return err
		default:
		}
	}
	p.server.Store(server)
	return nil
}

func (p *peer) failed(cause error, fatal bool) {
	p.lastError.Store(&cause)
	if fatal {
		select {
		case p.fatal <- cause:
		default:
		}
	}
}

// stop hands the server's leaderships over. It first lets a server that has just
// started recover its streams, as NATS never closes one that it is still opening.
func (p *peer) stop() {
	server := p.server.Swap(nil)
	if server == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), recoveryWait)
	defer cancel()
	_ = await(ctx, func() error {
		if server.NumRemotes() > 0 && server.Healthz(&natsd.HealthzOptions{JSMetaOnly: true}).Error != "" {
			return errUnavailable
		}
		return nil
	})
	stopServer(server)
}

func (p *peer) keepRunning() {
	for {
		select {
		case <-p.closing:
			return
		case cause := <-p.fatal:
			p.config.Logger.Warn("restarting the store", "cause", cause)
			p.stop()
		}
		select {
		case <-p.closing:
			return
		case <-time.After(restartPause):
		}
		select {
		case cause := <-p.fatal:
			p.config.Logger.Debug("the old server failed again while it stopped", "cause", cause)
		default:
		}
		if err := p.start(); err != nil {
			p.failed(err, true)
		}
	}
}

// InProcessConn connects the member to its own server.
func (p *peer) InProcessConn() (net.Conn, error) {
	if server := p.server.Load(); server != nil {
		return server.InProcessConn()
	}
	return nil, errUnavailable
}

func (p *peer) inside(client bool) net.Addr {
	server := p.server.Load()
	switch {
	case server == nil:
		return nil
	case client:
		return server.Addr()
	}
	if address := server.ClusterAddr(); address != nil {
		return address
	}
	return nil
}

// quorum says what a peer that cannot open is waiting for.
func (p *peer) quorum() string {
	reached := 1
	if server := p.server.Load(); server != nil {
		reached += server.NumRemotes()
	}
	text := fmt.Sprintf("a quorum of the storage peers %v, or all of them at the first start, of which %d are in touch", p.config.Peers, reached)
	if last := p.lastError.Load(); last != nil {
		text += fmt.Sprintf(" (the server's last error: %v)", *last)
	}
	return text
}

func (p *peer) close() error {
	close(p.closing)
	p.keeper.Wait()
	p.stop()
	return errors.Join(p.door.close(), p.dir.unlock())
}

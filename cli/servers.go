package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/console"
)

// shutdownTimeout is how long a server has to return, after which the member closes without it.
const shutdownTimeout = 10 * time.Second

// servers run until their context ends, which the first to fail brings about.
type servers struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	failure error
}

func (g *servers) start(name string, serve func() error) {
	g.running.Go(func() {
		err := serve()
		stopped := errors.Is(err, http.ErrServerClosed) || errors.Is(err, net.ErrClosed) || errors.Is(err, context.Canceled)
		if err == nil || stopped && g.ctx.Err() != nil {
			return
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.failure = errors.Join(g.failure, failed.Errorf("%s: %v", name, err))
		g.stop()
	})
}

func (g *servers) end() error {
	g.stop()
	ended := make(chan struct{})
	go func() {
		g.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(shutdownTimeout):
		return fmt.Errorf("App.Serve has not returned within %v of its context's end", shutdownTimeout)
	}
	return g.failure
}

func serveConsole(ctx context.Context, member *ramjet.Member, listener net.Listener, cfg setup) error {
	handler := console.New(member, console.Options{Logger: cfg.Logger})
	// Bodies have no deadline here, as tails and backups last for long. The handler sets one for each route.
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(cfg.Logger.Handler(), slog.LevelDebug), ConnState: limitConnections(cfg.Logger),
	}
	if cfg.consoleTLS != nil {
		listener = tls.NewListener(listener, cfg.consoleTLS)
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	var err error
	select {
	case err = <-served:
	case <-ctx.Done():
	}
	handler.Close()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(grace) // a browser may hold a connection open that it has not used
	_ = server.Close()
	return err
}

// maxConnections keeps the console's clients from taking the memory and the files that jobs need.
const maxConnections = 1024

// limitConnections returns a server's ConnState, which closes the connections that are too many.
func limitConnections(logger *slog.Logger) func(net.Conn, http.ConnState) {
	var open atomic.Int32
	var warned time.Time // only the server's accepting goroutine has new connections
	return func(conn net.Conn, state http.ConnState) {
		switch {
		case state == http.StateClosed || state == http.StateHijacked:
			open.Add(-1)
		case state == http.StateNew && open.Add(1) > maxConnections:
			_ = conn.Close()
			if time.Since(warned) > time.Minute {
				warned = time.Now()
				logger.Warn("the console is refusing connections, as it has too many", "limit", maxConnections)
			}
		}
	}
}

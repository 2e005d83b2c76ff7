package jetstream

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// clientKnock starts a client's connection to a storage peer. A route never
// starts with it: it sends text, or a TLS record.
const clientKnock byte = 0

const (
	knockTimeout = 5 * time.Second
	dialTimeout  = 2 * time.Second
)

// A door is a storage peer's one port. NATS needs two, for routes and for
// clients, so those are on loopback behind it. It sees no more than the first
// byte: TLS ends at the server, and on Linux the rest is spliced in the kernel.
type door struct {
	listener net.Listener
	inside   func(client bool) net.Addr // nil while no server runs

	life       context.Context
	end        context.CancelFunc
	goroutines sync.WaitGroup
}

// open starts to let connections in. Until then they wait.
func (d *door) open() {
	d.life, d.end = context.WithCancel(context.Background())
	d.goroutines.Go(func() {
		for {
			switch outer, err := d.listener.Accept(); {
			case err == nil:
				d.goroutines.Go(func() { _ = d.forward(outer) }) // the other side tries again
			case errors.Is(err, net.ErrClosed):
				return
			default: // as when file descriptors have run out
				time.Sleep(waitPause)
			}
		}
	})
}

func (d *door) forward(outer net.Conn) error {
	ctx, hangUp := context.WithCancel(d.life)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = outer.Close() })

	first, tooSlow := make([]byte, 1), time.AfterFunc(knockTimeout, hangUp)
	_, err := io.ReadFull(outer, first)
	if tooSlow.Stop(); err != nil {
		return err
	}
	address := d.inside(first[0] == clientKnock)
	if address == nil {
		return errUnavailable
	}
	inner, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = inner.Close() })
	if first[0] != clientKnock {
		if _, err := inner.Write(first); err != nil {
			return err
		}
	}
	d.goroutines.Go(func() {
		_, _ = io.Copy(outer, inner)
		hangUp()
	})
	_, err = io.Copy(inner, outer)
	return err
}

func (d *door) close() error {
	err := d.listener.Close()
	if d.end != nil {
		d.end()
	}
	d.goroutines.Wait()
	return err
}

// doorDialer dials a door as a client.
type doorDialer struct{}

func (doorDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).Dial(network, address)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write([]byte{clientKnock}); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

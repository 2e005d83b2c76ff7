package transport

import (
	"context"
	"fmt"
	"net"
	"runtime/debug"
	"sync"
)

// An answerer is the listening end of a link.
type answerer struct {
	*link
	endpoint *Endpoint
	service  string
	handle   handler

	mu      sync.Mutex
	running map[uint64]context.CancelFunc
}

// answer serves the calls on a connection until it is dead.
func (e *Endpoint) answer(conn net.Conn, service string, handle handler) {
	a := &answerer{link: newLink(e.life), endpoint: e, service: service, handle: handle, running: map[uint64]context.CancelFunc{}}
	a.run(conn, a.deliver)
}

func (a *answerer) deliver(kind frameKind, call uint64, request []byte) {
	if kind != messageFrame {
		a.finish(call)
		return
	}
	ctx, cancel := context.WithCancel(a.life)
	a.mu.Lock()
	a.running[call] = cancel
	a.mu.Unlock()
	a.endpoint.goroutines.Go(func() {
		defer a.finish(call)
		kind := messageFrame
		response, err := a.invoke(ctx, request)
		if err != nil {
			kind, response = errorFrame, []byte(err.Error())
		}
		if a.send(ctx, kind, call, response) != nil {
			a.enqueue(cancelFrame, call, nil) // nobody waits for it, but parts may have gone
		}
	})
}

func (a *answerer) finish(call uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if cancel := a.running[call]; cancel != nil {
		cancel()
		delete(a.running, call)
	}
}

func (a *answerer) invoke(ctx context.Context, request []byte) (response []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("service %q panicked: %v", a.service, cause)
			a.endpoint.logger.Error("a handler panicked", "error", err, "stack", string(debug.Stack()))
		}
	}()
	if response, err = a.handle(ctx, request); err == nil && len(response) > MaxMessageSize {
		return nil, tooLarge("response", len(response), MaxMessageSize)
	}
	return response, err
}

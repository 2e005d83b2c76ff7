package limittest

import (
	"context"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/transport"
)

type link struct{ Next *link }

func longChain() (chain *link) {
	for range 1_000_000 {
		chain = &link{chain}
	}
	return chain
}

func saveLongChain(t *testing.T) error {
	kept := make(chan struct{})
	definition := ramjet.Define("chain", func(p *ramjet.Pipeline, _ struct{}) error {
		discard(stream(p, 1, nil).MapStateful(func(state *link, e event) event {
			state.Next = longChain()
			close(kept)
			return e
		}))
		return nil
	})
	job, err := start(t, ramjet.Config{}).Submit(within(t), definition, struct{}{}, ramjet.JobConfig{Retries: -1})
	must(t, err)
	<-kept
	_ = job.Snapshot(within(t)) // the job fails with it
	return job.Wait(within(t))
}

func setLongChain(t *testing.T) error {
	return start(t, ramjet.Config{}).Grid().Map[int, link]("m").Set(t.Context(), 1, *longChain())
}

// overlong is a message that takes no memory unless it is copied.
func overlong() []byte { return make([]byte, transport.MaxMessageSize+1) }

func callMember(t *testing.T, request, response []byte) error {
	listen := func() *transport.Endpoint {
		endpoint, err := transport.Listen(transport.Config{Listen: "127.0.0.1:0", Token: "token"})
		must(t, err)
		t.Cleanup(func() { _ = endpoint.Close() })
		return endpoint
	}
	caller, callee := listen(), listen()
	callee.Handle("service", func(context.Context, []byte) ([]byte, error) { return response, nil })
	_, err := caller.Call(within(t), callee.Address(), "service", request)
	return err
}

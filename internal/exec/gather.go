package exec

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ramjet/ramjet/internal/wake"
)

// gatherings is what two members exchange for [flow.Scope.Gather]. Vertices go by their numbers in the layout.
type gatherings struct {
	mu  sync.Mutex
	out []contribution
	in  map[int32]chan []byte
}

type contribution struct {
	vertex int32
	data   []byte
}

func (s *scope) Gather(ctx context.Context, data []byte) ([][]byte, error) {
	vertex, self := int32(slices.Index(s.x.layout.vertices, s.vertex)), s.x.layout.config.Self
	all := make([][]byte, s.vertex.members)
	for member := range all {
		if member != self {
			s.x.peers[member].gatherings.send(contribution{vertex, data})
			wake.Ring(s.x.peers[member].bell)
		}
	}
	for member := range all {
		if member == self {
			all[member] = data
			continue
		}
		select {
		case all[member] = <-s.x.peers[member].gatherings.inbox(vertex):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return all, nil
}

func (g *gatherings) send(c contribution) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.out = append(g.out, c)
}

func (g *gatherings) write(w *frameWriter) {
	g.mu.Lock()
	out := g.out
	g.out = nil
	g.mu.Unlock()
	for _, c := range out {
		w.frame(frame{kind: gatherFrame, flow: c.vertex, value: int64(len(c.data))})
		w.bytes(c.data)
	}
}

func (g *gatherings) read(r *frameReader, f frame) {
	if data := r.bytes(nil, int(f.value)); r.err == nil {
		select {
		case g.inbox(f.flow) <- data:
		default:
			r.err = errors.New("it has made several calls of Gather at a time for one vertex")
		}
	}
}

// inbox has room for two, as a member can be one call ahead of another.
func (g *gatherings) inbox(vertex int32) chan []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.in == nil {
		g.in = map[int32]chan []byte{}
	}
	if g.in[vertex] == nil {
		g.in[vertex] = make(chan []byte, 2)
	}
	return g.in[vertex]
}

package hzserver

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/hzproto"
)

// A roster knows where the members serve clients. Members exchange cards when they first see each other.
type roster struct {
	host    Host
	address hzproto.Address
	alone   *cluster.View // of a member that is in no cluster
	current atomic.Pointer[picture]

	mu        sync.Mutex
	cards     map[string]card // of the others, by ID
	withdrawn bool
}

// A card is what a member tells the others of its server.
type card struct {
	ID      string
	Address hzproto.Address
	// Withdrawn says that it is about to close, so clients should send it nothing new.
	Withdrawn bool
}

const rosterService = "hazelcast roster"

func newRoster(host Host, address hzproto.Address) *roster {
	r := &roster{host: host, address: address, cards: map[string]card{}}
	if host.Node == nil {
		r.alone = &cluster.View{Members: []cluster.Member{{ID: rand.Text()}}}
	}
	if r.learn(); host.Node != nil {
		host.Endpoint.Handle(rosterService, r.answer)
	}
	return r
}

func (r *roster) picture() *picture { return r.current.Load() }

// view returns the cluster, and this member's ID.
func (r *roster) view() (view *cluster.View, self string) {
	if r.alone != nil {
		return r.alone, r.alone.Members[0].ID
	}
	view, _ = r.host.Node.View()
	return view, r.host.Node.Self().ID
}

// uuid returns what clients know a member by. A lone one stays the same after a restart, as its views have no later version.
func (r *roster) uuid(id string) hzproto.UUID {
	if r.alone != nil {
		id = "lone member of " + r.host.Token
	}
	return uuidOf(id)
}

// learn takes in cards and the latest view, and returns this member's own card.
func (r *roster) learn(cards ...card) card {
	r.mu.Lock()
	defer r.mu.Unlock()
	view, self := r.view()
	own := card{self, r.address, r.withdrawn}
	for _, c := range append(cards, own) {
		c.Withdrawn = c.Withdrawn || r.cards[c.ID].Withdrawn
		r.cards[c.ID] = c
	}
	maps.DeleteFunc(r.cards, func(id string, _ card) bool { _, in := view.Member(id); return !in })
	if old, next := r.picture(), draw(view, self, r.cards, r.uuid); old == nil {
		r.current.Store(next)
	} else if next.members.Version != old.members.Version || next.self != old.self {
		r.current.Store(next)
		close(old.outdated)
	}
	return own
}

func (r *roster) answer(_ context.Context, request []byte) ([]byte, error) {
	var theirs card
	if err := json.Unmarshal(request, &theirs); err != nil {
		return nil, err
	}
	return json.Marshal(r.learn(theirs))
}

// greet exchanges cards with the members that it has none of, or with all. One with no server never answers.
func (r *roster) greet(ctx context.Context, all bool) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	own, _ := json.Marshal(r.learn())
	view, self := r.view()
	r.mu.Lock()
	due := slices.DeleteFunc(slices.Clone(view.Members), func(m cluster.Member) bool { return m.ID == self || !all && r.cards[m.ID].ID != "" })
	r.mu.Unlock()
	var calls sync.WaitGroup
	for _, m := range due {
		calls.Go(func() {
			var theirs card
			if reply, err := r.host.Endpoint.Call(ctx, m.Address, rosterService, own); err == nil && json.Unmarshal(reply, &theirs) == nil {
				r.learn(theirs)
			}
		})
	}
	calls.Wait()
}

// follow keeps the picture current. It calls renamed when the member has been expelled, and so has a new UUID.
func (r *roster) follow(ctx context.Context, renamed func()) {
	for self := r.picture().self; ctx.Err() == nil; {
		_, changed := r.host.Node.View()
		if r.greet(ctx, false); r.picture().self != self {
			self = r.picture().self
			renamed()
		}
		select {
		case <-changed:
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}

// withdraw has all members' clients turn to others than this one, and reports whether there are any.
func (r *roster) withdraw(ctx context.Context) bool {
	r.mu.Lock()
	r.withdrawn = true
	r.mu.Unlock()
	r.greet(ctx, true)
	return len(r.picture().members.Members) > 1
}

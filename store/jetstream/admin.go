package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	natsd "github.com/nats-io/nats-server/v2/server"
)

// An Admin changes which peers store an embedded cluster's data, while it runs.
// Each call waits for its result until ctx ends, and can be repeated after a failure.
//
//   - To grow, start two more storage peers, and Resize to 5.
//   - To shrink, Resize to 3, Remove two peers, and stop them.
//   - To replace a dead peer, start one with its name and an empty directory.
//     Or start one with a new name, and Remove the dead one.
type Admin struct {
	data, system *session
}

// A Peer is a storage peer, as the cluster's leader sees it.
type Peer struct {
	// Name is a short ID for a peer that has been down since the leader started.
	Name string
	// Up means that the leader hears from it.
	Up bool

	id string
}

// Admin connects to a cluster's Peers with its Secret or TLS, and ignores the
// other fields. The caller must close the result.
func (e Embedded) Admin(ctx context.Context) (*Admin, error) {
	if len(e.Peers) == 0 {
		return nil, errors.New("without Peers there is no cluster to administer")
	}
	mutual, err := e.mutualTLS()
	if err != nil {
		return nil, err
	}
	a := &Admin{}
	if a.data, err = e.dialPeers(ctx, memberUser, mutual); err != nil {
		return nil, err
	}
	if a.system, err = e.dialPeers(ctx, adminUser, mutual); err != nil {
		a.data.close()
		return nil, err
	}
	return a, nil
}

// Close releases the connections.
func (a *Admin) Close() {
	a.data.close()
	a.system.close()
}

// Peers returns the storage peers, sorted by name.
func (a *Admin) Peers(ctx context.Context) (peers []Peer, err error) {
	if err := await(ctx, func() (err error) { peers, err = a.peers(ctx); return err }); err != nil {
		return nil, gaveUp(ctx, "the cluster's leader", err)
	}
	return peers, nil
}

func (a *Admin) peers(ctx context.Context) ([]Peer, error) {
	report, err := request[struct{ Data natsd.JSInfo }](ctx, a.system, a.system.pace(0), "$SYS.REQ.SERVER.PING.JSZ", natsd.JSzOptions{LeaderOnly: true})
	if err != nil {
		return nil, err
	}
	meta := report.Data.Meta
	if meta == nil || meta.Leader == "" {
		return nil, errUnavailable
	}
	peers := []Peer{{Name: meta.Leader, Up: true, id: meta.Peer}}
	for _, replica := range meta.Replicas {
		peer := Peer{Name: replica.Name, Up: isUp(replica), id: replica.Peer}
		if strings.Contains(peer.Name, " ") { // a sentence in place of the name
			peer.Name = peer.id
		}
		peers = append(peers, peer)
	}
	slices.SortFunc(peers, func(a, b Peer) int { return cmp.Compare(a.Name, b.Name) })
	return peers, nil
}

// isUp allows for two lost heartbeats. NATS takes minutes to call a killed peer offline.
func isUp(p *natsd.PeerInfo) bool { return !p.Offline && p.Active > 0 && p.Active.Seconds() < 3 }

func checkReplicas(replicas int) error {
	if replicas != minReplicas && replicas != maxReplicas {
		return fmt.Errorf("a cluster keeps %d or %d replicas, not %d", minReplicas, maxReplicas, replicas)
	}
	return nil
}

// Resize keeps all data on 3 or 5 peers from now on, and returns once it is there.
func (a *Admin) Resize(ctx context.Context, replicas int) error {
	if err := checkReplicas(replicas); err != nil {
		return err
	}
	return a.settle(ctx, fmt.Sprintf("%d peers to hold the data", replicas), func(info *natsd.StreamInfo) error {
		if info.Config.Replicas == replicas {
			return nil
		}
		info.Config.Replicas = replicas
		return cmp.Or(a.data.updateStream(ctx, info.Config), errMoving)
	})
}

// Remove moves a peer's data to the others, and then forgets the peer, whether
// it is up or dead. It refuses to leave fewer peers than replicas. The peer's
// directory is of no further use, and its name cannot return for five minutes.
func (a *Admin) Remove(ctx context.Context, name string) error {
	peers, err := a.Peers(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(peers, func(p Peer) bool { return p.Name == name })
	if at < 0 {
		return fmt.Errorf("%w: %q", ErrNoSuchPeer, name)
	}
	id := peers[at].id
	var records *natsd.JSApiStreamInfoResponse
	if err := await(ctx, func() (err error) { records, err = a.data.info(ctx, recordStream); return err }); err != nil {
		return gaveUp(ctx, "a quorum of the storage peers", err)
	}
	if len(peers) <= records.Config.Replicas {
		return fmt.Errorf("removing %q would leave %d peers for %d replicas: first start another peer, or Resize", name, len(peers)-1, records.Config.Replicas)
	}
	order := func(subject string) error {
		_, err := request[struct{}](ctx, a.system, a.system.pace(0), subject, natsd.JSApiMetaServerRemoveRequest{Peer: id})
		if hasCode(err, natsd.JSClusterServerNotMemberErr) { // an earlier attempt worked
			return nil
		}
		return err
	}
	err = a.settle(ctx, fmt.Sprintf("the data to leave %q", name), func(info *natsd.StreamInfo) error {
		if info.Cluster.Leader != name && !slices.ContainsFunc(info.Cluster.Replicas, func(p *natsd.PeerInfo) bool { return p.Peer == id }) {
			return nil
		}
		return cmp.Or(order(natsd.JSApiEvacuateServer), errMoving)
	})
	if err != nil {
		return err
	}
	if err := await(ctx, func() error { return order(natsd.JSApiRemoveServer) }); err != nil {
		return gaveUp(ctx, fmt.Sprintf("the cluster to forget %q", name), err)
	}
	return nil
}

// ErrNoSuchPeer reports a name that is not, or no longer, a storage peer's.
var ErrNoSuchPeer = errors.New("no such storage peer")

var errMoving = errors.New("its replicas are still moving")

// settle waits until, in one pass, every stream is at rest and adjust has nothing to change in it.
func (a *Admin) settle(ctx context.Context, waitingFor string, adjust func(*natsd.StreamInfo) error) error {
	err := await(ctx, func() (last error) {
		streams, err := a.data.streams(ctx, "")
		for _, stream := range streams {
			info, err := a.data.info(ctx, stream)
			if err == nil {
				if err = atRest(info.StreamInfo); err == nil {
					err = adjust(info.StreamInfo)
				}
			}
			if err != nil {
				last = fmt.Errorf("stream %s: %w", stream, err)
			}
		}
		return cmp.Or(err, last)
	})
	if err != nil {
		return gaveUp(ctx, waitingFor, err)
	}
	return nil
}

func atRest(info *natsd.StreamInfo) error {
	if c := info.Cluster; c == nil || c.Desired != nil || len(c.Replicas)+1 != info.Config.Replicas {
		return errMoving
	}
	return nil
}

package jetstream

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
)

func wantPeers(t *testing.T, admin *Admin, want ...string) {
	t.Helper()
	eventually(t, func() error {
		peers, err := admin.Peers(bounded(t))
		if err == nil && !slices.EqualFunc(peers, want, func(p Peer, name string) bool { return p.Name == name && p.Up }) {
			err = fmt.Errorf("the peers are %v, want %v", peers, want)
		}
		return err
	})
}

func TestAClusterGrowsToFiveAndShrinksToOthers(t *testing.T) {
	slow(t)
	c, ctx := startCluster(t, Embedded{}), bounded(t)
	admin, small := c.admin(), write(t, c.stores[0], "small")
	stop := keepAppending(t, c.stores[2], "busy")
	wantError(t, admin.Resize(ctx, 4), "3 or 5")
	wantError(t, admin.Remove(ctx, "peer0"), "would leave 2 peers")
	if err := admin.Remove(ctx, "nobody"); !errors.Is(err, ErrNoSuchPeer) {
		t.Fatalf("removing a stranger gave %v", err)
	}

	c.start(c.planAnother(), c.planAnother())
	check(t, admin.Resize(ctx, 5))
	wantPeers(t, admin, "peer0", "peer1", "peer2", "peer3", "peer4")
	wantSafeOptions(t, c.stores[4], 5)
	large := write(t, c.stores[3], "large")

	check(t, admin.Resize(ctx, 3))
	for i := range 2 {
		check(t, admin.Remove(ctx, c.configs[i].Name))
		c.stop(i)
	}
	wantPeers(t, admin, "peer2", "peer3", "peer4")
	stop()
	c.awaitCurrent(3)
	c.awaitCurrent(4)
	c.stop(2)
	small.wantIn(t, c.stores[3])
	large.wantIn(t, c.stores[4])
}

func TestAPeerIsReplacedUnderItsName(t *testing.T) {
	slow(t)
	c := startWiredCluster(t)
	kept := write(t, c.stores[0], "kept")
	c.kill(0)
	check(t, os.RemoveAll(c.configs[0].Dir))
	c.start(0)
	c.awaitCurrent(0)
	c.stop(1)
	kept.wantIn(t, c.stores[0])
}

func TestADeadPeerIsReplacedByAnother(t *testing.T) {
	slow(t)
	c := startCluster(t, Embedded{})
	admin, kept := c.admin(), write(t, c.stores[0], "kept")
	c.stop(0)
	c.start(c.planAnother())
	eventually(t, func() error { return admin.Remove(bounded(t), "peer0") }) // until the new peer counts
	wantPeers(t, admin, "peer1", "peer2", "peer3")
	c.awaitCurrent(2)
	c.awaitCurrent(3)
	c.stop(1)
	kept.wantIn(t, c.stores[3])
}

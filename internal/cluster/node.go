package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/wake"
)

// A Node is this process's part in a cluster. It is safe for concurrent use.
type Node struct {
	start   time.Time // the zero of its instants
	lease   time.Duration
	current atomic.Pointer[publication]
	failure atomic.Pointer[error] // the last from the store, unless a write has worked since

	refresh, leave chan struct{}
	stop           context.CancelFunc
	stopped        chan struct{}
	outcome        error // why it stopped, once stopped is closed; nil if it left
}

// A publication is a standing, as other goroutines see it.
type publication struct {
	standing
	changed chan struct{}
}

var errClosed = errors.New("the node is closed")

// Join makes this process a member, and returns once it is in a view. Its share
// of the shards follows. The context bounds only the joining, which outlasts
// failures of the store. The caller must end the node with Leave or Close.
func Join(ctx context.Context, config Config) (*Node, error) {
	if err := errors.Join(config.check(), ctx.Err()); err != nil {
		return nil, fmt.Errorf("join the cluster: %w", err)
	}
	n, joined := start(config)
	select {
	case <-joined:
		return n, nil
	case <-n.stopped:
		return nil, fmt.Errorf("join the cluster: %w", n.outcome)
	case <-ctx.Done():
		n.Close()
		return nil, fmt.Errorf("join the cluster: %w", n.explain(ctx.Err()))
	}
}

// Self returns this member. One that was expelled rejoins by itself under a new
// ID, which for a moment is in no view.
func (n *Node) Self() Member { return n.current.Load().self }

// Lease returns the length of its lease; see [Timing].
func (n *Node) Lease() time.Duration { return n.lease }

// View returns the latest known view, without a lock. The channel closes when
// the view, Self or a tenure changes; the lapse of a lease may take 100 ms to be
// announced. Call View first, then look at the rest, and then wait.
func (n *Node) View() (view *View, changed <-chan struct{}) {
	p := n.current.Load()
	return &p.view.View, p.changed
}

// Tenure is zero unless this member may serve the shard now: it is the owner,
// and its lease is fresh. It takes no lock and reads the clock once.
//
// The number stays the same for as long as nobody else can have served the shard,
// also across a lapse and renewal of the lease, so what was loaded under a number
// is current whenever Tenure returns it. Each later tenure, on any member, has a
// higher number.
func (n *Node) Tenure(shard int) uint64 {
	if !isShard(shard) {
		return 0
	}
	// In this order, a pause in between cannot make an old lease look fresh.
	p := n.current.Load()
	return p.tenure(shard, n.now())
}

// Holds returns the number that Tenure has when the lease is fresh. It is zero
// once the shard is released or known to be lost. It is no permission to serve.
func (n *Node) Holds(shard int) uint64 {
	if !isShard(shard) {
		return 0
	}
	return n.current.Load().holds[shard]
}

// Refresh is a hint to read the view now, as when a peer seems to have a newer
// one. It does not wait.
func (n *Node) Refresh() { wake.Ring(n.refresh) }

// Leave stops gracefully: the member is marked as leaving, hands over its shards
// and the coordinator's role, and is removed. It needs no other member's help.
// If the context ends first, the rest is as after Close. Either way the node is closed.
func (n *Node) Leave(ctx context.Context) error {
	wake.Ring(n.leave)
	select {
	case <-n.stopped:
	case <-ctx.Done():
		n.Close()
		if n.outcome != nil {
			return fmt.Errorf("leave the cluster: %w", n.explain(ctx.Err()))
		}
	}
	if n.outcome != nil {
		return fmt.Errorf("leave the cluster: %w", n.outcome)
	}
	return nil
}

// Close stops at once and tells nobody, like a crash. Every tenure ends, and the
// view stays as it was. Closing again is harmless.
func (n *Node) Close() {
	n.stop()
	<-n.stopped
}

func (n *Node) now() instant { return time.Since(n.start) }

// explain adds what the store last said to a context's error.
func (n *Node) explain(err error) error {
	if failure := n.failure.Load(); failure != nil {
		return fmt.Errorf("%w (the store's last error: %w)", err, *failure)
	}
	return err
}

//go:build unix

package faults

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/freeport"
	"github.com/ramjet/ramjet/store/jetstream"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A node is a member with its storage peer, through all its processes.
type node struct {
	config memberConfig
	wires  map[*node]string // to the others' storage peers
	cmd    *exec.Cmd        // nil while it is down
	ended  chan error
}

type cluster struct {
	*testing.T
	dir     string
	network *network
	planned int
	// withConsoles has the members keep their jobs' histories, as those of the command do.
	withConsoles bool

	mu         sync.Mutex
	nodes      []*node
	epoch      uint64    // the latest that has had a result
	processing time.Time // when that was
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{T: t, dir: t.ArtifactDir(), network: newNetwork(t)}
	t.Cleanup(func() { c.stop(syscall.SIGKILL, c.all()...) })
	return c
}

func (c *cluster) all() []*node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.nodes)
}

// add plans more nodes, and starts them.
func (c *cluster) add(count int) {
	var added []*node
	for range count {
		c.planned++
		name := fmt.Sprint("member", c.planned)
		n := &node{config: memberConfig{Name: name, Dir: filepath.Join(c.dir, name), Peer: freeport.Address(), Transport: freeport.Address(), Control: freeport.Address()}}
		n.config.Exchange = c.network.wire(n, c.findTransport)
		// Peers learn this address from each other, and must not get around their own wires by it.
		n.config.AdvertisedPeer = c.network.wire(n, func(net.Conn) (*node, string) { return nil, "" })
		n.wires, added = map[*node]string{n: n.config.AdvertisedPeer}, append(added, n)
	}
	c.mu.Lock()
	c.nodes = append(c.nodes, added...)
	c.mu.Unlock()
	c.start(added...)
}

func (c *cluster) findTransport(conn net.Conn) (*node, string) {
	padded := make([]byte, addressSize)
	_, _ = io.ReadFull(conn, padded) // or it names no node
	for _, n := range c.all() {
		if n.config.Transport == strings.TrimSpace(string(padded)) {
			return n, n.config.Transport
		}
	}
	return nil, ""
}

func (c *cluster) start(nodes ...*node) {
	for _, n := range nodes {
		config := n.config
		config.Console = c.withConsoles
		for _, to := range c.all() {
			if n.wires[to] == "" {
				n.wires[to] = c.network.wire(n, func(net.Conn) (*node, string) { return to, to.config.Peer })
			}
			config.Peers = append(config.Peers, n.wires[to])
		}
		text, err := json.Marshal(config)
		check(c.T, err)
		log, err := os.OpenFile(config.Dir+".log", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		check(c.T, err)
		cmd, ended := exec.Command(os.Args[0]), make(chan error, 1)
		cmd.Env, cmd.Stderr = append(os.Environ(), memberVariable+"="+string(text)), log
		_, inErr := cmd.StdinPipe()
		out, outErr := cmd.StdoutPipe()
		check(c.T, errors.Join(inErr, outErr, cmd.Start(), log.Close()))
		n.cmd, n.ended = cmd, ended
		go func() {
			c.listen(out)
			ended <- cmd.Wait()
		}()
	}
}

func (c *cluster) listen(out io.Reader) {
	for lines := bufio.NewScanner(out); lines.Scan(); {
		var epoch uint64
		_, _ = fmt.Sscanf(lines.Text(), saysProcessing+" %d", &epoch) // or it is no later
		c.mu.Lock()
		if epoch > c.epoch {
			c.epoch, c.processing = epoch, time.Now()
		}
		c.mu.Unlock()
	}
}

func (c *cluster) latestExecution() (epoch uint64, processing time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.epoch, c.processing
}

func (c *cluster) signal(signal syscall.Signal, nodes ...*node) {
	for _, n := range nodes {
		if n.cmd != nil {
			if err := n.cmd.Process.Signal(signal); err != nil {
				c.Errorf("%s has ended by itself: %v", n.config.Name, err)
			}
		}
	}
}

// stop signals the nodes, and waits for them to end.
func (c *cluster) stop(signal syscall.Signal, nodes ...*node) {
	c.signal(signal, nodes...)
	for _, n := range nodes {
		if n.cmd != nil {
			if err := <-n.ended; err != nil && signal != syscall.SIGKILL {
				c.Errorf("%s did not stop cleanly: %v", n.config.Name, err)
			}
			n.cmd = nil
		}
	}
}

func (c *cluster) forget(n *node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes = slices.DeleteFunc(c.nodes, func(other *node) bool { return other == n })
}

const patience = 2 * time.Minute

// await repeats try until it succeeds.
func (c *cluster) await(what string, try func(context.Context) error) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), patience)
	defer cancel()
	for err := try(ctx); err != nil; err = try(ctx) {
		if time.Sleep(50 * time.Millisecond); ctx.Err() != nil {
			c.Fatalf("waiting until %s: %v; run with -artifacts to keep the members' logs", what, err)
		}
	}
}

// administer changes the storage peers.
func (c *cluster) administer(what string, change func(context.Context, *jetstream.Admin) error) {
	c.Helper()
	var direct jetstream.Embedded
	for _, n := range c.all() {
		direct.Peers = append(direct.Peers, n.config.Peer)
	}
	c.await(what, func(ctx context.Context) error {
		admin, err := direct.Admin(ctx)
		if err != nil {
			return err
		}
		defer admin.Close()
		return change(ctx, admin)
	})
}

// settle waits until all nodes are members, run the job and have committed to it, and returns the coordinator.
func (c *cluster) settle() (coordinator *node) {
	c.Helper()
	nodes := c.all()
	var since jobState
	c.await("the cluster has settled", func(ctx context.Context) error {
		for _, n := range nodes {
			members, err := listMembers.ask(ctx, n, none{})
			if err != nil || len(members) != len(nodes) {
				return fmt.Errorf("%s sees %v: %w", n.config.Name, members, err)
			}
			if slices.ContainsFunc(members, func(m ramjet.MemberInfo) bool { return m.Self && m.Coordinator }) {
				coordinator = n
			}
		}
		job, err := describeJob.ask(ctx, nodes[0], none{})
		if err == nil && job.Status != ramjet.StatusRunning {
			c.Fatalf("the job is %+v", job)
		}
		if job.Epoch != since.Epoch || job.Members != len(nodes) {
			since = job
		}
		if err != nil || job.Snapshots < since.Snapshots+2 || coordinator == nil {
			return fmt.Errorf("the job is %+v: %w", job, err)
		}
		return nil
	})
	return coordinator
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}

// ask has a node's member do it. The error wraps [grid.ErrUnknown] unless it has surely not.
func (c control[Q, R]) ask(ctx context.Context, n *node, q Q) (value R, err error) {
	body, err := json.Marshal(q)
	if err != nil {
		return value, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+n.config.Control+"/"+c.name, bytes.NewReader(body))
	if err != nil {
		return value, err
	}
	var answer reply[R]
	response, err := client.Do(request)
	if err == nil {
		err = errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close())
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return value, err
	case err != nil || answer.Unknown:
		return value, errors.Join(err, fmt.Errorf("%s (%w)", answer.Error, grid.ErrUnknown))
	case answer.Error != "":
		return value, errors.New(answer.Error)
	}
	return answer.Value, nil
}

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/source"
)

// The remote-map workload has Ramjet and then Jet scan the map of one real Hazelcast member in another process.
// That member bounds the speed, so the clients' CPU time has a target too. Ramjet then scans a member of its own.
const (
	remoteWorkload    = "remote-map"
	maxClientCPURatio = 0.5
	ownMemberTarget   = 3 // times Jet's speed on the Hazelcast member
)

var remoteMapWorkload = workload{name: remoteWorkload, items: 3 * million, keys: 1, target: 1, model: allOrdersModel, pipeline: remoteMap}

func remoteMap(p *ramjet.Pipeline, in input, out *results) {
	p.ReadFrom(source.RemoteMap[int64, order](ordersMap).ClientConfig(hazelcast.ClientConfig{Addresses: []string{in.remote}})).
		WriteTo(out.sink(receiveOrder))
}

// A remoteScan is each client's fastest job, or zero for one that did not run or that failed.
type remoteScan struct {
	items       int64
	jet, ramjet outcome
	own         outcome // Ramjet's, on a Ramjet member
	err         error
}

// speed is in million items a second.
func (r remoteScan) speed(of outcome) float64 {
	return quotient(float64(r.items)/million, of.Elapsed.Seconds())
}

func (r remoteScan) speedRatio() float64 { return quotient(r.speed(r.ramjet), r.speed(r.jet)) }
func (r remoteScan) ownRatio() float64   { return quotient(r.speed(r.own), r.speed(r.jet)) }
func (r remoteScan) cpuRatio() float64   { return quotient(r.ramjet.CPU.Seconds(), r.jet.CPU.Seconds()) }

func (r remoteScan) verdict() error {
	failures := []error{r.err}
	if ratio := r.speedRatio(); ratio > 0 && ratio < remoteMapWorkload.target {
		failures = append(failures, fmt.Errorf("%.3f times Jet's speed, below the target of %v", ratio, remoteMapWorkload.target))
	}
	if ratio := r.cpuRatio(); ratio > maxClientCPURatio {
		failures = append(failures, fmt.Errorf("%.3f times Jet's CPU time, over the target of %v", ratio, maxClientCPURatio))
	}
	if ratio := r.ownRatio(); ratio > 0 && ratio < ownMemberTarget {
		failures = append(failures, fmt.Errorf("on a Ramjet member, %.3f times Jet's speed, below the target of %v", ratio, ownMemberTarget))
	}
	return errors.Join(failures...)
}

func (b *benchmark) measureRemote(ctx context.Context) report {
	if !b.peers {
		return leftOut(remoteWorkload + " needs a Hazelcast member, so -peers=false leaves it out")
	}
	r := remoteScan{items: b.scaled(remoteMapWorkload.items)}
	log.Printf("%-12s %d entries", remoteWorkload, r.items)
	t, err := b.newTrial(remoteMapWorkload, r.items)
	if err != nil {
		return remoteScan{err: err}
	}
	var stop func() error
	hazelcastMember := b.java.Command(ctx, "peers.JetMembers", throughputFlags, "orders", fmt.Sprint(t.in.items), fmt.Sprint(t.in.seed))
	if t.in.remote, stop, err = startServer(hazelcastMember); err != nil {
		return remoteScan{err: prefix("Hazelcast", err)}
	}

	var ramjetErr, jetErr error
	r.ramjet, ramjetErr = b.timeRamjet(ctx, t)
	flags := slices.Concat(throughputFlags, []string{"-Dremote=" + t.in.remote})
	if r.jet, _, jetErr = runProcess[outcome](b.peerCommand(ctx, jet, flags, remoteWorkload, t.in, b.repeats), t.want); jetErr != nil {
		r.jet = outcome{}
	}
	r.err = errors.Join(prefix("Ramjet", ramjetErr), prefix("Jet", jetErr), prefix("Hazelcast", stop()))
	r.own, err = b.scanOwnMember(ctx, t)
	r.err = errors.Join(r.err, prefix("Ramjet member", err))
	return r
}

func (b *benchmark) scanOwnMember(ctx context.Context, t trial) (outcome, error) {
	cmd, err := child{Server: &serverChild{Entries: t.in.items, Seed: t.in.seed}}.command(ctx)
	if err != nil {
		return outcome{}, err
	}
	var stop func() error
	if t.in.remote, stop, err = startServer(cmd); err != nil {
		return outcome{}, err
	}
	fastest, err := b.timeRamjet(ctx, t)
	return fastest, errors.Join(err, stop())
}

// A serverChild is a member that holds orders and serves Hazelcast's protocol.
type serverChild struct{ Entries, Seed int64 }

func (c serverChild) run(ctx context.Context) error {
	member, err := ramjet.Start(ctx, ramjet.Config{Hazelcast: ramjet.HazelcastConfig{Listen: "127.0.0.1:0"}})
	if err == nil {
		err = loadOrders(ctx, member, input{items: c.Entries, keys: 1, seed: c.Seed})
	}
	if err != nil {
		return err
	}
	fmt.Println("ready", member.HazelcastAddress())
	select {}
}

// startServer starts a member that holds an order for each item, and that ends with this process at the latest.
func startServer(cmd *exec.Cmd) (address string, stop func() error, err error) {
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return "", nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if address, ready := strings.CutPrefix(lines.Text(), "ready "); ready {
			return address, func() error { return errors.Join(stdin.Close(), cmd.Wait()) }, nil
		}
	}
	return "", nil, errors.Join(errors.New("the member was never ready"), cmd.Wait())
}

// leftOut says why a measurement did not run.
type leftOut string

func (l leftOut) table() string { return "\n" + string(l) + "\n" }
func (leftOut) verdict() error  { return nil }

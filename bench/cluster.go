package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/ramjet/ramjet/store/jetstream"
)

const clusterSize = 3

// A clusterHost is one member of a cluster on loopback, whose others are child processes, as in Jet's peer.
// Each member is also a storage peer, so snapshots are replicated and fsynced.
type clusterHost struct {
	durableHost
	others []otherMember
}

// onCluster hosts [everyEighth], the one pipeline that the children know.
func onCluster(ctx context.Context, t trial, scratch string) (_ host, err error) {
	dir, err := os.MkdirTemp(scratch, "cluster-")
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(clusterSize)
	if err != nil {
		return nil, err
	}
	h := new(clusterHost)
	defer func() {
		if err != nil {
			err = errors.Join(err, h.Close())
		}
	}()
	member := clusterChild{Dir: dir, Peers: addresses, Items: t.in.items, Keys: t.in.keys, Seed: t.in.seed}
	for index := 1; index < clusterSize; index++ {
		other, err := member.at(index).spawn(ctx)
		if err != nil {
			return nil, err
		}
		h.others = append(h.others, other)
	}
	if h.durableHost, err = member.at(0).join(ctx); err != nil {
		return nil, err
	}
	for _, other := range h.others { // Each answers once it has joined.
		if _, err := other.take(); err != nil {
			return nil, err
		}
	}
	return h, nil
}

// runJob fails unless every member had a part in the job.
func (h *clusterHost) runJob(ctx context.Context) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	out, err := h.durableHost.runJob(ctx)
	if err != nil {
		return out, err
	}
	for _, other := range h.others {
		part, err := other.take()
		if err != nil {
			return out, err
		}
		if part.Processors == 0 {
			return out, errors.New("the job did not run on every member")
		}
		out.Results += part.Results
		out.Sum += part.Sum
	}
	return out, nil
}

// Close has this member leave first, while the store still has its quorum.
func (h *clusterHost) Close() (err error) {
	if h.Member != nil {
		err = h.Member.Close()
	}
	for _, other := range h.others {
		err = errors.Join(err, other.stop())
	}
	return err
}

// freeAddresses returns different loopback addresses that were free a moment ago.
func freeAddresses(n int) (addresses []string, err error) {
	for range n {
		listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
		if listenErr != nil {
			return nil, listenErr
		}
		defer func() { err = errors.Join(err, listener.Close()) }()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

// An otherMember is the parent's end of a [clusterChild].
type otherMember struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *json.Decoder
}

// take returns what the member's sinks have received since the last call.
func (m otherMember) take() (part share, err error) {
	if _, err = m.requests.Write([]byte{'\n'}); err == nil {
		err = m.answers.Decode(&part)
	}
	return part, prefix("another member", err)
}

func (m otherMember) stop() error {
	return prefix("another member", errors.Join(m.requests.Close(), m.cmd.Wait()))
}

// A clusterChild is the member that listens at Peers[Index]. It answers each request with its [share] of the results.
type clusterChild struct {
	Dir   string
	Peers []string
	Index int

	Items, Keys, Seed int64
}

func (c clusterChild) at(index int) clusterChild {
	c.Index = index
	return c
}

func (c clusterChild) spawn(ctx context.Context) (m otherMember, err error) {
	if m.cmd, err = (child{Member: &c}).command(ctx); err != nil {
		return m, err
	}
	if m.requests, err = m.cmd.StdinPipe(); err != nil {
		return m, err
	}
	answers, err := m.cmd.StdoutPipe()
	if err != nil {
		return m, err
	}
	m.answers, m.cmd.Stderr = json.NewDecoder(answers), os.Stderr
	return m, m.cmd.Start()
}

func (c clusterChild) run(ctx context.Context, requests <-chan struct{}) error {
	member, err := c.join(ctx)
	for err == nil {
		<-requests
		err = printJSON(member.out.take())
	}
	return err
}

// join starts the member, and waits until it knows all the others.
func (c clusterChild) join(ctx context.Context) (durableHost, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	h, err := startDurableHost(ctx,
		jetstream.Embedded{Dir: filepath.Join(c.Dir, fmt.Sprint(c.Index)), Listen: c.Peers[c.Index], Peers: c.Peers},
		everyEighth, input{items: c.Items, keys: c.Keys, seed: c.Seed})
	for err == nil && len(h.Members()) < len(c.Peers) {
		time.Sleep(10 * time.Millisecond)
		err = ctx.Err()
	}
	return h, prefix("forming the cluster", err)
}

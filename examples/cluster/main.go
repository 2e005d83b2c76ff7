// Cluster starts three members as processes on loopback, submits a job, kills one of them halfway
// through, and shows that the result is still exact.
//
//	go run ./examples/cluster
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/store/jetstream"
)

func main() {
	log.SetFlags(0)
	var err error
	if len(os.Args) > 1 {
		err = serve(os.Args[1], os.Args[2], os.Args[3:])
	} else {
		err = demonstrate(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
}

// join starts a member that is also one of the cluster's storage peers.
func join(ctx context.Context, dir, address string, peers []string) (*ramjet.Member, error) {
	return ramjet.Start(ctx, ramjet.Config{
		Name:   address,
		Store:  jetstream.Embedded{Dir: dir, Listen: address, Peers: peers},
		Jobs:   []ramjet.Definition{tally},
		Logger: slog.New(slog.DiscardHandler),
	})
}

// serve is a member until its standard input closes.
func serve(dir, address string, peers []string) error {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	if _, err := join(context.Background(), dir, address, peers); err != nil {
		return err
	}
	select {}
}

func demonstrate(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "ramjet-cluster")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	peers, err := freeAddresses(3)
	if err != nil {
		return err
	}
	others := map[string]*exec.Cmd{}
	for i, address := range peers[1:] {
		cmd, err := spawn(append([]string{filepath.Join(dir, strconv.Itoa(i)), address}, peers...))
		if err != nil {
			return err
		}
		defer kill(cmd)
		others[address] = cmd
	}
	member, err := join(ctx, filepath.Join(dir, "first"), peers[0], peers)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, member.Close()) }()
	for len(member.Members()) < len(peers) {
		time.Sleep(10 * time.Millisecond)
	}
	log.Println("Three processes form a cluster:", peers)

	job, err := member.Submit(ctx, tally, sales, ramjet.JobConfig{SnapshotInterval: 250 * time.Millisecond})
	if err != nil {
		return err
	}
	log.Printf("A job adds %d sales to the totals in a map of the grid.", sales)
	time.Sleep(2 * time.Second)
	members := member.Members()
	victim := members[slices.IndexFunc(members, func(m ramjet.MemberInfo) bool { return !m.Self })]
	if err := report(ctx, member, job); err != nil {
		return err
	}
	kill(others[victim.Name])
	log.Printf("Killed %s with SIGKILL (coordinator: %v). The other two take over...", victim.Name, victim.Coordinator)
	if err := errors.Join(job.Wait(ctx), report(ctx, member, job)); err != nil {
		return err
	}
	return compare(ctx, member)
}

func report(ctx context.Context, member *ramjet.Member, job *ramjet.Job) error {
	info, err := job.Info(ctx)
	if err != nil {
		return err
	}
	counted := 0
	for shop, err := range totals(member).All(ctx) {
		if err != nil {
			return err
		}
		counted += shop.Value.Sales
	}
	log.Printf("The job is %s in execution %d, with %d members; %d sales are counted.", info.Status, info.Epoch, len(member.Members()), counted)
	return nil
}

func compare(ctx context.Context, member *ramjet.Member) error {
	for shop, want := range expected() {
		got, _, err := totals(member).Get(ctx, shop)
		if err != nil || got != want {
			return errors.Join(err, fmt.Errorf("shop %d has %v, and a plain loop gives %v", shop, got, want))
		}
	}
	log.Printf("All %d shops' totals equal those of a plain loop: nothing lost, nothing twice.", shops)
	return nil
}

func spawn(args []string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, args...)
	cmd.Stderr = os.Stderr
	if _, err := cmd.StdinPipe(); err != nil { // it closes when this process ends
		return nil, err
	}
	return cmd, cmd.Start()
}

// kill ends a process, unless it has ended.
func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func freeAddresses(n int) (addresses []string, _ error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

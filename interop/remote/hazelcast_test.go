//go:build interop

package remote

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/ramjet/ramjet/bench/peers"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/freeport"
	"github.com/ramjet/ramjet/source"
)

func TestHazelcast(t *testing.T) {
	c := startHazelcast(t)
	runSuite(t, c)

	t.Run("Clear", func(t *testing.T) {
		inMapAndCache(t, journalled, func(t *testing.T, in collection) {
			c.Put(t, in, compact, customers(0, 100)...)
			events, job := follow(t, start(t, c, 1), "follow", in.events(source.FromOldest))
			events.await(t, 100)
			c.on(t, "clear", in, compact)
			if in.space == aCache { // whose journal goes too
				expect.Error(t, job.Wait(t.Context()), in.name, "cleared")
				return
			}
			wantAnyOrder(t, events.await(t, 200)[100:], mapped(customers(0, 100), func(c Customer) event {
				return event{Kind: grid.Removed, Key: c.ID, Old: c}
			}))
		})
	})
}

// A hazelcastCluster is two real members, each in its own JVM. The first takes the test's commands.
type hazelcastCluster struct {
	ports  [2]string
	launch func(member int) *jvm

	mu      sync.Mutex
	members [2]*jvm
}

type jvm struct {
	*exec.Cmd
	in  io.Writer
	out *bufio.Reader
}

func startHazelcast(t *testing.T) *hazelcastCluster {
	programs, err := peers.Build(t.Context())
	expect.NoError(t, err)
	// The tests are too short to repay the optimising compiler.
	flags := []string{"-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xbootclasspath/a:" + fetchJCache(t)}
	c := &hazelcastCluster{ports: [2]string{strconv.Itoa(freeport.Next()), strconv.Itoa(freeport.Next())}}
	c.launch = func(member int) *jvm {
		cmd := programs.Command(t.Context(), "peers.RemoteMember", flags, c.ports[member], c.ports[0])
		cmd.Stderr = os.Stderr
		started := &jvm{cmd, ok(cmd.StdinPipe()), bufio.NewReader(ok(cmd.StdoutPipe()))}
		expect.NoError(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		return started
	}
	c.members[0] = c.launch(0)
	c.command(t, "settle", "1")
	c.Revive(t)
	return c
}

// fetchJCache returns the jar without which a member has no caches.
func fetchJCache(t *testing.T) string {
	dir := t.TempDir()
	mvn := exec.CommandContext(t.Context(), "mvn", "-q", "-B", "dependency:copy", "-Dartifact=javax.cache:cache-api:1.1.1", "-DoutputDirectory="+dir)
	if out, err := mvn.CombinedOutput(); err != nil {
		t.Fatalf("mvn: %v\n%s", err, out)
	}
	return filepath.Join(dir, "cache-api-1.1.1.jar")
}

func (c *hazelcastCluster) command(t testing.TB, words ...string) []string {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = fmt.Fprintln(c.members[0].in, strings.Join(words, " "))
	answer, err := c.members[0].out.ReadString('\n')
	if !strings.HasPrefix(answer, "ok") {
		t.Errorf("%.80s: %q, %v", strings.Join(words, " "), answer, err)
		return nil
	}
	return strings.Fields(answer)[1:]
}

func (c *hazelcastCluster) on(t testing.TB, verb string, target collection, as format, rest ...string) []string {
	t.Helper()
	return c.command(t, append([]string{verb, string(target.space), target.name, string(as)}, rest...)...)
}

func (c *hazelcastCluster) Config() hazelcast.ClientConfig {
	return hazelcast.ClientConfig{ClusterName: "crm", ConnectTimeout: patience, Addresses: []string{"127.0.0.1:" + c.ports[0], "127.0.0.1:" + c.ports[1]}}
}

func (c *hazelcastCluster) Formats() []format { return []format{compact, json, portable, java} }

func (c *hazelcastCluster) Put(t testing.TB, in collection, as format, customers ...Customer) {
	c.on(t, "put", in, as, mapped(customers, func(c Customer) string {
		return strings.Join([]string{fmt.Sprint(c.ID), c.Name, c.Tier, c.Country, c.Notes}, ",")
	})...)
}

func (c *hazelcastCluster) Remove(t testing.TB, from collection, ids ...int64) {
	c.on(t, "remove", from, compact, mapped(ids, func(id int64) string { return fmt.Sprint(id) })...)
}

func (c *hazelcastCluster) Read(t testing.TB, from collection) []Customer {
	return mapped(c.on(t, "read", from, compact), func(text string) Customer {
		f := strings.Split(text, ",")
		return Customer{ok(strconv.ParseInt(f[0], 10, 64)), f[1], f[2], f[3], f[4]}
	})
}

func (c *hazelcastCluster) Kill(t testing.TB) {
	c.command(t, "settle", "2")
	expect.NoError(t, c.members[1].Process.Kill())
}

func (c *hazelcastCluster) Revive(t testing.TB) {
	c.command(t, "settle", "1")
	c.members[1] = c.launch(1)
	c.command(t, "settle", "2")
}

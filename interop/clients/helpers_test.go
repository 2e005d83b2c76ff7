//go:build interop

package clients

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/bench/peers"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/cache"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patience ends a program that hangs.
func patience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// A cluster is three members that ask for a password, or a token that only reads the orders. What is named orders has a journal.
type cluster struct {
	config  ramjet.Config
	members []*ramjet.Member
}

func startCluster(t *testing.T, secure *tls.Config) *cluster {
	journals := map[string]grid.MapConfig{"orders*": {JournalCapacity: 100_000}}
	c := &cluster{config: ramjet.Config{
		Store: store.NewMemory().Shared(), Grid: grid.Config{Maps: journals, Caches: journals},
		Hazelcast: ramjet.HazelcastConfig{Listen: "127.0.0.1:0", ClusterName: "shop", TLS: secure},
		Principals: []access.Principal{
			{Name: "app", Password: "secret", Permissions: []string{"*"}},
			{Name: "auditor", Token: "auditor-token", Permissions: []string{"map:orders-*:read"}},
		},
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}}
	for range 3 {
		c.join(t)
	}
	return c
}

func (c *cluster) join(t *testing.T) {
	m := ok(ramjet.Start(t.Context(), c.config))
	t.Cleanup(func() { must(t, m.Close()) })
	c.members = append(c.members, m)
}

func (c *cluster) address() string { return c.members[0].HazelcastAddress() }

type order struct {
	ID   int64  `hz:"id"`
	Item string `hz:"item"`
}

func orderOf(id int64) order { return order{id, fmt.Sprint("item", id%3)} }

// checkJournals has a pipeline read the ten orders that a client has put in each format.
func (c *cluster) checkJournals(t *testing.T) {
	for _, name := range []string{"orders-compact", "orders-json"} {
		missing := map[int64]bool{0: true, 1: true, 2: true, 3: true, 4: true, 5: true, 6: true, 7: true, 8: true, 9: true}
		for e, err := range c.members[1].NewPipeline().ReadFrom(source.MapJournal[int64, order](name, source.FromOldest)).All(patience(t)) {
			if must(t, err); !missing[e.Key] || e.Value != orderOf(e.Key) {
				t.Fatalf("%s has %+v", name, e)
			}
			if delete(missing, e.Key); len(missing) == 0 {
				break
			}
		}
	}
}

// install returns a directory of the user's cache, which a command fills unless it exists. It appears whole or not at all.
func install(t *testing.T, name string, command ...string) string {
	return ok(cache.Interop.Dir(name, func(dir string) error {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = dir
		run(t, cmd)
		return nil
	}))
}

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd.Args[0], err, output)
	}
}

// java returns the command for a class or a source file, with the JCache API on its class path.
func java(t *testing.T, program string, args ...string) *exec.Cmd {
	programs, err := peers.Build(t.Context())
	must(t, err)
	jcache := install(t, "jcache-1.1.1", "mvn", "-q", "-B", "dependency:copy", "-Dartifact=javax.cache:cache-api:1.1.1", "-DoutputDirectory=.")
	cmd := programs.Command(patience(t), program, []string{"-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}, args...)
	cmd.Args[slices.Index(cmd.Args, "-cp")+1] += string(filepath.ListSeparator) + filepath.Join(jcache, "cache-api-1.1.1.jar")
	return cmd
}

//go:build interop && linux

package connectors

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

var (
	kills = flag.Int("kills", 12, "how often to kill the child; the broker and the database each crash once in 12 kills")
	seed  = flag.Uint64("seed", 1, "the seed of the input and of the moments of the kills")
)

// TestKilledJobWritesEachResultOnce kills a job while input keeps coming: at random, or just
// after a snapshot, while the sinks commit. Each run of the child has another parallelism.
func TestKilledJobWritesEachResultOnce(t *testing.T) {
	t.Parallel()
	b, p := own(t, startBroker), own(t, startPostgres)
	s, dir, random := newShopfront(t, b, p), t.TempDir(), rand.New(rand.NewPCG(*seed, 0))
	wantSame(t, "max_prepared_transactions", s.db.texts("SHOW max_prepared_transactions"), "0")
	start := func() *child {
		return startChild(t, dir, b.address, s.db.dsn, s.sales.name, s.copies.name, s.totals.name, fmt.Sprint(1+random.IntN(3)))
	}
	sellFor := func(d time.Duration) {
		for began := time.Now(); time.Since(began) < d; {
			s.sell(50)
		}
	}
	upTo := func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit))) }
	sellUntilCommit := func(c *child) { c.awaitCommit(func() { s.sell(200) }) }

	landed := map[string]int{}
	for round := range *kills {
		if round == 2 {
			s.partitions++
			s.sales.growTo(s.partitions)
		}
		s.sell(200) // while it is down
		c, moment := start(), "in a commit"
		if round%6 == 1 {
			moment = "at start-up"
			time.Sleep(upTo(400 * time.Millisecond))
		} else {
			c.awaitStart()
			sellUntilCommit(c)
		}
		if crashed := map[int]restartable{3: p, 9: b}[round%12]; crashed != nil {
			sellUntilCommit(c)
			time.Sleep(upTo(30 * time.Millisecond))
			crashed.crash()
			landed[map[restartable]string{p: "database crashes", b: "broker crashes"}[crashed]]++
			if random.IntN(3) == 0 {
				c.kill()
				check(t, crashed.start())
				landed["with a server down"]++
				continue
			}
			check(t, crashed.start())
			sellUntilCommit(c)
		}
		if round%2 == 0 {
			moment = "at random"
			sellFor(upTo(400 * time.Millisecond))
			time.Sleep(upTo(20 * time.Millisecond))
		} else if moment == "in a commit" {
			sellUntilCommit(c)
			time.Sleep(upTo(3 * time.Millisecond))
		}
		c.kill()
		landed[moment]++
	}

	c := start()
	s.close()
	c.kill()
	start().awaitStart() // a restore must add nothing
	s.verify()
	t.Logf("kills and crashes: %v", landed)
	wantNowhere(t, dir, postgresPassword)
}

type restartable interface {
	crash()
	start() error
}

func own[S interface{ remove() }](t *testing.T, start func() (S, error)) S {
	server, err := start()
	check(t, err)
	t.Cleanup(server.remove)
	return server
}

func wantNowhere(t *testing.T, dir, secret string) {
	check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(secret)) { // files come and go
			t.Errorf("%s holds a password", path)
		}
		return nil
	}))
}

type child struct {
	t       *testing.T
	process *os.Process
	started chan struct{}
	commits chan struct{} // holds at most one notice
	ended   chan struct{}
	stderr  bytes.Buffer
}

func startChild(t *testing.T, args ...string) *child {
	c := &child{t: t, started: make(chan struct{}), commits: make(chan struct{}, 1), ended: make(chan struct{})}
	self, err := os.Executable()
	check(t, err)
	cmd := command("", self, args...)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr.Pdeathsig = append(os.Environ(), childVariable+"=1"), &c.stderr, syscall.SIGKILL
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	c.process = cmd.Process
	go func() {
		defer close(c.ended)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			if lines.Text() == saysStarted {
				close(c.started)
			} else if len(c.commits) == 0 {
				c.commits <- struct{}{}
			}
		}
		if cmd.Wait(); cmd.ProcessState.Exited() { //nolint:errcheck // it never succeeds
			t.Error("the child has exited")
		}
	}()
	t.Cleanup(func() {
		if t.Failed() && c.process.Signal(syscall.SIGQUIT) == nil { // a child that hangs shows where
			<-c.ended
		}
		if log := c.kill(); t.Failed() && log != "" {
			t.Log(log)
		}
	})
	return c
}

// kill sends SIGKILL, and returns the child's log.
func (c *child) kill() string {
	_ = c.process.Kill() // fails only if it has ended
	<-c.ended
	return c.stderr.String()
}

func (c *child) awaitStart() {
	select {
	case <-c.started:
	case <-c.ended:
		c.t.FailNow()
	case <-time.After(patience):
		c.t.Fatalf("the child does not start:\n%s", c.kill())
	}
}

// awaitCommit returns as the child's sinks next begin to commit. Until then it keeps calling feed.
func (c *child) awaitCommit(feed func()) {
	for len(c.commits) > 0 {
		<-c.commits
	}
	for began := time.Now(); time.Since(began) < patience; {
		feed()
		select {
		case <-c.commits:
			return
		case <-c.ended:
			c.t.FailNow()
		case <-time.After(100 * time.Millisecond):
		}
	}
	c.t.Fatalf("the child commits nothing:\n%s", c.kill())
}

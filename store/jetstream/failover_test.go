package jetstream

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"golang.org/x/sync/errgroup"

	"github.com/ramjet/ramjet/store"
)

// keepAppending appends until stop, which checks that no append failed and that the log has each once.
func keepAppending(t *testing.T, s store.Store, name string) (stop func()) {
	ctx := bounded(t)
	log, err := s.Claim(ctx, name)
	check(t, err)
	var acknowledged []string
	var appender errgroup.Group
	stopped := make(chan struct{})
	appender.Go(func() error {
		for last := false; !last; {
			select {
			case <-stopped:
				last = true
			case <-time.After(2 * time.Millisecond):
			}
			entry := fmt.Sprint(len(acknowledged))
			if _, err := log.Append(ctx, []byte(entry)); err != nil {
				return err
			}
			acknowledged = append(acknowledged, entry)
		}
		return nil
	})
	return func() {
		t.Helper()
		close(stopped)
		check(t, appender.Wait())
		var replayed []string
		eventually(t, func() (err error) { log, err = s.Claim(ctx, name); return err })
		check(t, log.Replay(ctx, 0, func(_ store.Sequence, entry []byte) error { replayed = append(replayed, string(entry)); return nil }))
		if !slices.Equal(replayed, acknowledged) {
			t.Fatalf("the log has %d entries that are not the %d acknowledged", len(replayed), len(acknowledged))
		}
	}
}

func TestAClusterOutlivesAPeerAndTakesItBack(t *testing.T) {
	slow(t)
	c := startWiredCluster(t)
	before := write(t, c.stores[0], "before")
	check(t, store.PrepareLogs(bounded(t), c.stores[0], "busy", "during")) // as a member does: a survivor may not have heard from the victim yet
	victim := c.leaderOf(logStream("busy"))
	survivor := c.stores[(victim+1)%3]
	stop := keepAppending(t, survivor, "busy")
	c.kill(victim)
	during := write(t, survivor, "during")
	stop()

	c.start(victim)
	c.awaitCurrent(victim)
	c.stop((victim + 1) % 3)
	before.wantIn(t, c.stores[victim])
	during.wantIn(t, c.stores[victim])
}

func TestAPeerThatIsCutOffWritesNothing(t *testing.T) {
	slow(t)
	c, ctx := startWiredCluster(t), bounded(t)
	lone := c.leaderOf(recordStream)
	minority, majority := c.stores[lone], c.stores[(lone+1)%3]
	revision, err := minority.Put(ctx, "k", []byte("first"), 0)
	check(t, err)
	deposed, err := minority.Claim(ctx, "log")
	check(t, err)

	sessionOf(t, minority).patient.Store(false)
	c.connect(lone, false)
	if _, err := minority.Put(ctx, "k", []byte("minority"), revision); !errors.Is(err, store.ErrUnknown) || ctx.Err() != nil {
		t.Fatalf("the minority's write gave %v", err)
	}
	var appender errgroup.Group
	appender.Go(func() error { _, err := deposed.Append(ctx, []byte("minority")); return err })
	eventually(t, func() error { _, err := store.Swap(ctx, majority, "k", []byte("majority"), revision); return err })
	eventually(t, func() error { _, err := majority.Claim(ctx, "log"); return err })

	c.connect(lone, true)
	if err := appender.Wait(); !errors.Is(err, store.ErrFenced) && !errors.Is(err, store.ErrUnknown) {
		t.Fatalf("the minority's append gave %v", err)
	}
	var record store.Record
	eventually(t, func() (err error) { record, err = store.Read(ctx, minority, "k"); return err })
	if string(record.Value) != "majority" {
		t.Fatalf("the record is %q", record.Value)
	}
	var log store.Log
	eventually(t, func() (err error) { log, err = majority.Claim(ctx, "log"); return err })
	check(t, log.Replay(ctx, 0, func(_ store.Sequence, entry []byte) error { return fmt.Errorf("the log has %q", entry) }))
}

func TestAClientAppendsThroughARollingRestart(t *testing.T) {
	slow(t)
	c := startCluster(t, Embedded{})
	stop := keepAppending(t, join(t, c.client()), "busy")
	for i := range c.stores {
		c.stop(i)
		c.start(i)
		c.awaitCurrent(i)
	}
	stop()
}

func TestAMajorityReopensACluster(t *testing.T) {
	slow(t)
	c := startCluster(t, Embedded{})
	kept := write(t, c.stores[0], "kept")
	check(t, store.PrepareLogs(bounded(t), c.stores[0], "kept", "unused"))
	for i := range c.stores {
		c.stop(i)
	}
	c.start(0, 2)
	write(t, c.stores[0], "unused") // now no log could be created
	kept.wantIn(t, c.stores[2])
}

func TestAPeerRestartsItsFailedServer(t *testing.T) {
	slow(t)
	c := startCluster(t, Embedded{})
	kept, failed := write(t, c.stores[0], "kept"), serverOf(c.stores[0])
	failed.Errorf("JetStream stream 'a > b' critical write error: %v", "no space left")
	failed.WaitForShutdown()
	kept.wantIn(t, c.stores[0])
	c.awaitCurrent(0)
}

// NATS only stops the replica whose Raft files cannot be written, and the peer would go on without it.
func TestAPeerRestartsAfterARaftWriteFails(t *testing.T) {
	slow(t)
	c := startCluster(t, Embedded{})
	victim := (c.leaderOf(recordStream) + 1) % 3
	c.awaitCurrent(victim)
	failed := serverOf(c.stores[victim])
	votes, err := filepath.Glob(filepath.Join(c.configs[victim].Dir, "jetstream", "SYS", "_js_", "S-*", "tav.idx"))
	check(t, err)
	for _, vote := range votes {
		check(t, errors.Join(os.Remove(vote), os.Mkdir(vote, 0o700)))
	}
	s := sessionOf(t, c.stores[(victim+1)%3])
	eventually(t, func() error {
		if !failed.Running() {
			return nil
		}
		_, err := request[struct{}](t.Context(), s, pace{clusterLimit, clusterLimit}, recordStream.api(natsd.JSApiStreamLeaderStepDownT), struct{}{})
		return errors.Join(errors.New("the server still runs after an election"), err)
	})
	c.stop(victim)
}

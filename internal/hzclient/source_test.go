package hzclient_test

import (
	"errors"
	"slices"
	"testing"
	"time"
	"uuid"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

func into(seen chan<- int64) core.Sink[int64] {
	return sink.Func(func(n int64) error { seen <- n; return nil })
}

func journal(name string) source.Remote[entry] {
	return source.RemoteMapJournal[int64, int64](name, source.FromOldest).DataConnection("crm")
}

// following is a job whose argument is the map's name, and which skips what is lost if that is "lenient".
func following(seen chan<- int64) *ramjet.JobDefinition[string] {
	return ramjet.Define("follow", func(p *ramjet.Pipeline, name string) error {
		from := journal(name)
		if name == "lenient" {
			from = from.SkipLost()
		}
		p.ReadFrom(from).Map(func(e entry) int64 { return e.Key }).WriteTo(into(seen))
		return nil
	})
}

// waiting is a job that holds the shared client, and writes nothing.
var waiting = ramjet.Define("wait", func(p *ramjet.Pipeline, _ string) error {
	ignored := hazelcast.ClientConfig{} // it has no address, but the data connection wins
	p.ReadFrom(source.Channel(make(chan entry))).WriteTo(sink.RemoteMap[int64, int64]("copy").ClientConfig(ignored).DataConnection("crm"))
	return nil
})

func TestACancelledJobLeavesNoReadWaiting(t *testing.T) {
	c := newMock(t, 1, nil)
	m := start(t, c.config())
	ok(m.Submit(t.Context(), waiting, "", ramjet.JobConfig{}))
	job := ok(m.Submit(t.Context(), following(nil), "m", ramjet.JobConfig{}))
	c.await("the job's reads", func() bool { return len(c.parked) == partitions })
	_ = job.Cancel(t.Context())
	c.await("their connection to close", func() bool {
		return !slices.ContainsFunc(c.parked, func(r request) bool { return c.sessions[r.session] })
	})
}

func TestRequestsGoToTheOwner(t *testing.T) {
	for _, only := range []bool{false, true} {
		c := newMock(t, 2, nil)
		cfg := c.config()
		cfg.OnlyAddresses = only
		m := start(t, cfg)
		ok(m.Submit(t.Context(), waiting, "", ramjet.JobConfig{}))
		strays := 0
		c.locked(func() {
			c.intercept = func(r request) bool {
				if r.Type() == hzproto.MapFetchEntries.Type && (only && r.member != 0 || !only && r.member != r.Partition()%2) {
					strays++
				}
				return false
			}
		})
		eventually(t, "a scan that goes the right way", func() (right bool) {
			ok(m.NewPipeline().ReadFrom(source.RemoteMap[int64, int64]("m").DataConnection("crm")).Collect(t.Context()))
			c.locked(func() { right, strays = strays == 0 && (len(c.sessions) == 1) == only, 0 })
			return right
		})
	}
}

func TestScanOfAPartitionThatMovesIsRepeated(t *testing.T) {
	for _, moves := range []int{1, 1000} {
		c, shift := newMock(t, 2, nil), 0
		c.add(0, 1, 2, 3, 4, 5, 6, 7)
		c.locked(func() {
			c.intercept = func(r request) bool {
				var q hzproto.FetchRequest
				if hzproto.MapFetchEntries.ReadRequest(r.Message, &q) != nil || q.From[0].Value != 2 || shift == moves {
					return false
				}
				shift++
				c.assign(shift)
				r.fail(hzproto.CodePartitionMigrating)
				return true
			}
		})
		if moves == 1 {
			wantScan(t, c.config(), 1, 2, 3, 4, 5, 6, 7)
			continue
		}
		c.locked(func() {
			fail, failed := c.intercept, false
			c.intercept = func(r request) bool { // every first attempt
				if r.Partition() != 0 {
					return false
				}
				failed = !failed && fail(r)
				return failed
			}
		})
		wantMessage(t, scanError(t, c.config()), `map "m"`, "keeps moving")
	}
}

func TestJournalThatStartsAnew(t *testing.T) {
	for name, how := range map[string]struct{ replace, hangUp bool }{
		"in a new cluster": {true, true}, "while disconnected": {false, true}, "under a waiting read": {},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			replace := how.replace
			c, seen := newMock(t, 1, nil), make(chan int64, 10)
			c.add(0, 1, 2)
			m := start(t, c.config())
			strict := ok(m.Submit(t.Context(), following(make(chan int64, 10)), "m", ramjet.JobConfig{Name: "strict", RetryDelay: time.Millisecond}))
			lenient := ok(m.Submit(t.Context(), following(seen), "lenient", ramjet.JobConfig{RetryDelay: time.Millisecond}))
			c.await("both jobs to catch up", func() bool { return len(c.parked) == 2*partitions })
			_, _, _ = <-seen, <-seen, lenient.Snapshot(t.Context())
			c.locked(func() {
				if c.numbers[0] = []int64{9}; replace {
					c.id = uuid.New()
				}
				if how.hangUp {
					c.hangUp()
				}
			})
			err := strict.Wait(t.Context())
			if replace != errors.Is(err, hzclient.ErrNewCluster) {
				t.Errorf("got %v", err)
			}
			if !replace {
				wantMessage(t, err, `map "m"`, "partition 0")
			}
			if n := <-seen; n != 9 {
				t.Errorf("with SkipLost the next event was %d", n)
			}
		})
	}
}

// The numbers are times in seconds. Partition 0 has a backlog too, but its member is slow.
func TestQuietPartitionsAreLevelledAndBackloggedOnesAreNot(t *testing.T) {
	for _, idleAfter := range []time.Duration{0, 20 * time.Millisecond} {
		c, counts := newMock(t, 1, nil), make(chan int64, 10)
		job := ok(start(t, c.config()).Submit(t.Context(), ramjet.Define("count", func(p *ramjet.Pipeline, _ string) error {
			p.ReadFrom(journal("m")).
				WithTimestamps(func(e entry) time.Time { return time.Unix(e.Key, 0) }, 0, ramjet.IdleAfter(idleAfter)).
				Window(window.Tumbling(1000 * time.Second)).Aggregate(aggregate.Count[entry]()).
				Map(func(w window.Result[int64]) int64 { return w.Value }).WriteTo(into(counts))
			return nil
		}), "", ramjet.JobConfig{}))
		time.Sleep(10 * idleAfter) // so that all partitions are idle
		var times []int64
		for n := range int64(2001) {
			times = append(times, n)
		}
		c.locked(func() {
			c.intercept = func(r request) bool {
				if r.Partition() == 0 {
					c.parked = append(c.parked, r)
				}
				return r.Partition() == 0
			}
		})
		c.add(0, times[:2000]...)
		c.add(1, times...)
		time.Sleep(300 * time.Millisecond)
		c.locked(func() {
			c.intercept = func(request) bool { return false }
			c.wake()
		})
		if got := []int64{<-counts, <-counts}; !slices.Equal(got, []int64{2000, 2000}) || ok(job.Info(t.Context())).Late > 0 {
			t.Errorf("with IdleAfter(%v) the windows held %v", idleAfter, got)
		}
	}
}

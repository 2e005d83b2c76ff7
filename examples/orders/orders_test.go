package orders_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/examples/orders"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/sink"
)

func TestMain(m *testing.M) { testmain.Run(m) }

// A memoryBroker refuses to give a message again once it has been acknowledged.
type memoryBroker struct {
	mu     sync.Mutex
	shards map[string][]orders.Message
	acked  map[string]int64
}

func (*memoryBroker) Kind() string { return "broker" }

func (b *memoryBroker) publish(shard string, ids ...int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range ids {
		offset := int64(len(b.shards[shard]))
		b.shards[shard] = append(b.shards[shard], orders.Message{Order: orders.Order{ID: id}, Offset: offset, At: time.Now()})
	}
}

func (b *memoryBroker) Shards(context.Context) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.shards), nil
}

func (b *memoryBroker) Fetch(_ context.Context, shard string, from int64) ([]orders.Message, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if from < b.acked[shard] {
		return nil, fmt.Errorf("offset %d has been dropped", from)
	}
	return b.shards[shard][from:], nil
}

func (b *memoryBroker) Ack(_ context.Context, shard string, upTo int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.acked[shard] = upTo
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOrdersArriveOnceAndAreAcknowledgedWhenCommitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker := &memoryBroker{shards: map[string][]orders.Message{}, acked: map[string]int64{}}
		var received []int64 // guarded by broker.mu
		definition := ramjet.Define("orders", func(p *ramjet.Pipeline, _ struct{}) error {
			p.ReadFrom(orders.Source("bus")).WithNativeTimestamps(time.Second, ramjet.IdleAfter(time.Minute)).
				WriteTo(sink.Func(func(o orders.Order) error {
					broker.mu.Lock()
					defer broker.mu.Unlock()
					received = append(received, o.ID)
					return nil
				}))
			return nil
		})
		expect := func(acked map[string]int64, ids ...int64) {
			t.Helper()
			time.Sleep(2 * time.Second) // on the bubble's clock; new shards are found once a second
			broker.mu.Lock()
			defer broker.mu.Unlock()
			if slices.Sort(received); !slices.Equal(received, ids) || !maps.Equal(broker.acked, acked) {
				t.Fatalf("received %v and acknowledged %v, want %v and %v", received, broker.acked, ids, acked)
			}
		}

		broker.publish("0", 1, 2)
		broker.publish("1", 3)
		member, err := ramjet.Start(t.Context(), ramjet.Config{
			DataConnections: map[string]core.DataConnection{"bus": broker}, Logger: slog.New(slog.DiscardHandler),
		})
		check(t, err)
		defer func() { check(t, member.Close()) }()
		job, err := member.Submit(t.Context(), definition, struct{}{}, ramjet.JobConfig{SnapshotInterval: time.Hour})
		check(t, err)
		expect(map[string]int64{"0": 0, "1": 0}, 1, 2, 3)
		check(t, job.Snapshot(t.Context()))
		expect(map[string]int64{"0": 2, "1": 1}, 1, 2, 3)

		broker.publish("0", 4)
		expect(map[string]int64{"0": 2, "1": 1}, 1, 2, 3, 4)
		check(t, job.Restart(t.Context()))
		synctest.Wait()
		broker.publish("1", 5)
		broker.publish("2", 6)
		expect(map[string]int64{"0": 3, "1": 1}, 1, 2, 3, 4, 5, 6)
		check(t, job.Snapshot(t.Context()))
		expect(map[string]int64{"0": 3, "1": 2, "2": 1}, 1, 2, 3, 4, 5, 6)
	})
}

//go:build interop && linux

package connectors

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A shopfront feeds shopJob, and knows what must come out of it.
type shopfront struct {
	t                     *testing.T
	sales, copies, totals *topic
	db                    *database
	random                *rand.Rand
	partitions            int

	sold []sale
	sums map[total]int64 // by item and start
}

func newShopfront(t *testing.T, b *broker, p *postgres) *shopfront {
	return &shopfront{
		t: t, sales: b.newTopic(t, 3), copies: b.newTopic(t, 2), totals: b.newTopic(t, 2), db: p.newDatabase(t, shopTables...),
		random: rand.New(rand.NewPCG(*seed, 1)), partitions: 3, sums: map[total]int64{},
	}
}

// sell adds n sales, a millisecond of event time apart but for some disorder.
func (s *shopfront) sell(n int) {
	var records []*kgo.Record
	for range n {
		sold := sale{int64(len(s.sold)), fmt.Sprint("item", s.random.IntN(20)), s.random.Int64N(1000)}
		at := 1000 + sold.ID - s.random.Int64N(disorder)
		s.sums[total{Item: sold.Item, Start: at - at%windowMillis}] += sold.Amount
		records = append(records, s.record(sold, s.random.IntN(s.partitions), at))
	}
	s.sales.produce(records...)
}

func (s *shopfront) record(sold sale, partition int, at int64) *kgo.Record {
	s.sold = append(s.sold, sold)
	return &kgo.Record{Partition: int32(partition), Value: []byte(s.asJSON(sold)), Timestamp: time.UnixMilli(at)}
}

func (s *shopfront) asJSON(sold sale) string {
	text, err := json.Marshal(sold)
	check(s.t, err)
	return string(text)
}

// close ends all windows so far, and waits until the tables have their results.
func (s *shopfront) close() {
	for partition := range s.partitions {
		s.sales.produce(s.record(sale{ID: int64(len(s.sold)), Item: "closing"}, partition, time.Now().UnixMilli()))
	}
	await(s.t, "all results", func() bool {
		return len(s.db.texts("SELECT id FROM sales")) >= len(s.sold) && len(s.db.texts("SELECT item FROM totals")) >= len(s.sums)
	})
}

func (s *shopfront) verify() {
	var copies, rows, totals []string
	for _, sold := range s.sold {
		copies, rows = append(copies, s.asJSON(sold)), append(rows, fmt.Sprintf("(%d,%s,%d)", sold.ID, sold.Item, sold.Amount))
	}
	latest := map[string]string{}
	for _, sum := range slices.SortedFunc(maps.Keys(s.sums), func(a, b total) int { return int(a.Start - b.Start) }) {
		sum.Amount = s.sums[sum]
		totals, latest[sum.Item] = append(totals, sum.String()), sum.String()
	}
	wantSame(s.t, "copied records", s.copies.committed(), copies...)
	wantSame(s.t, "windows' records", s.totals.committed(), totals...)
	wantSame(s.t, "copied rows", s.db.texts("SELECT t::text FROM sales t"), rows...)
	wantSame(s.t, "windows' rows", s.db.texts("SELECT t::text FROM totals t"), totals...)
	wantSame(s.t, "replaced rows", s.db.texts("SELECT t::text FROM replaced t"), slices.Collect(maps.Values(latest))...)
	wantSame(s.t, "upserted rows", s.db.texts("SELECT t::text FROM upserted t"), slices.Collect(maps.Values(latest))...)
	wantSame(s.t, "rows left in staging", s.db.stagedRows())
	s.t.Logf("%d sales and %d windows' results, each once in its topic and in its table", len(rows), len(totals))
}

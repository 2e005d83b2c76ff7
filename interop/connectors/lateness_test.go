//go:build interop && linux

package connectors

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/window"
)

const idleAfter = 300 * time.Millisecond

// timed returns a record whose value and timestamp are both that many milliseconds.
func timed(partition int32, millis int64) *kgo.Record {
	return &kgo.Record{Partition: partition, Value: fmt.Append(nil, millis), Timestamp: time.UnixMilli(millis)}
}

// countPerSecond submits a job that allows no lag. It returns the windows' counts, and the late items.
func (m *member) countPerSecond(tp *topic, processors int, afterParsing bool) (counts, late *list[string]) {
	counts, late = &list[string]{}, &list[string]{}
	m.submit(often, func(p *ramjet.Pipeline) {
		texts := p.ReadFrom(tp.values()).LocalParallelism(processors)
		if afterParsing {
			texts = texts.TryMap(func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }).
				WithTimestamps(time.UnixMilli, 0, ramjet.IdleAfter(idleAfter)).Map(func(n int64) string { return fmt.Sprint(n) })
		} else {
			texts = texts.WithNativeTimestamps(0, ramjet.IdleAfter(idleAfter))
		}
		texts.Window(window.Tumbling(time.Second)).LateTo(late.sink()).Aggregate(aggregate.Count[string]()).
			Map(func(r window.Result[int64]) string { return fmt.Sprint(r.Value) }).WriteTo(counts.sink())
	})
	return counts, late
}

// Partition 0 takes many fetches to read, 1 has the same span of time in one, and 2 is empty.
func TestABacklogMakesNoItemLate(t *testing.T) {
	const seconds = 100
	_, tp := kafkaTest(t, 3)
	var records []*kgo.Record
	for millis := range int64(1000*seconds + 1) {
		if records = append(records, timed(0, 1000+millis)); millis%1000 == 0 {
			records = append(records, timed(1, 1000+millis))
		}
	}
	for batch := range slices.Chunk(records, 2000) { // a fetch takes whole batches
		tp.produce(batch...)
	}
	connection := tp.broker.connection()
	connection.Options = []kgo.Opt{kgo.FetchMaxPartitionBytes(16 << 10)}
	m := startMember(t, events, connection)

	for _, processors := range []int{1, 2} {
		for _, afterParsing := range []bool{false, true} {
			counts, late := m.countPerSecond(tp, processors, afterParsing)
			what := fmt.Sprintf("%d processors, timestamps after parsing: %v", processors, afterParsing)
			wantSame(t, what, counts.await(t, seconds), slices.Repeat([]string{"1001"}, seconds)...)
			wantSame(t, what+", late", late.All())
		}
	}
}

func TestAPartitionThatWaitsForATransactionIsNotIdle(t *testing.T) {
	m, tp := kafkaTest(t, 2)
	end := tp.begin("1000")
	tp.add(1, "1500", "9000")
	counts, late := m.countPerSecond(tp, 1, true)
	time.Sleep(4 * idleAfter)
	end(kgo.TryCommit)
	wantSame(t, "counts", counts.await(t, 1), "2") // the window closes because the marker leaves partition 0 caught up
	wantSame(t, "late", late.All())
}

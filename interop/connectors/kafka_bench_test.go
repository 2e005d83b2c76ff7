//go:build interop && linux

package connectors

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ramjet/ramjet/connector/kafka"
)

const kafkaRecords = 1_000_000

// produceBare writes sales as JSON, in one transaction.
func produceBare(b *testing.B, tp *topic, items []sale) {
	client := tp.broker.client(b, kgo.TransactionalID(unique("bare")), kgo.DefaultProduceTopic(tp.name))
	defer client.Close()
	check(b, client.BeginTransaction())
	ctx, failure := b.Context(), make(chan error, 1)
	sent := func(_ *kgo.Record, err error) {
		if err != nil && len(failure) == 0 {
			failure <- err
		}
	}
	for i := range items {
		value, err := json.Marshal(&items[i])
		if err != nil {
			b.Fatal(err)
		}
		client.Produce(ctx, &kgo.Record{Key: []byte(items[i].Item), Value: value}, sent)
	}
	check(b, client.Flush(ctx))
	close(failure)
	check(b, errors.Join(<-failure, client.EndTransaction(ctx, kgo.TryCommit)))
}

func BenchmarkKafkaRead(b *testing.B) {
	tp, items := sharedBroker(b).newTopic(b, 4), sales(kafkaRecords)
	m := startMember(b, events, tp.broker.connection())
	produceBare(b, tp, items)
	await(b, "the commit", func() bool {
		ends, err := tp.admin.ListCommittedOffsets(b.Context(), tp.name)
		var n int64
		ends.Each(func(end kadm.ListedOffset) { n += end.Offset })
		return err == nil && n >= kafkaRecords
	})
	compare(b, len(items), func() {}, func() {
		client := tp.broker.client(b, kgo.ConsumeTopics(tp.name), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		defer client.Close()
		var got tally
		for ctx := bounded(b); got.count < int64(len(items)); {
			fetches := client.PollFetches(ctx)
			check(b, fetches.Err())
			fetches.EachRecord(func(r *kgo.Record) {
				var s sale
				if err := json.Unmarshal(r.Value, &s); err != nil {
					b.Fatal(err)
				}
				got.add(s)
			})
		}
		got.want(b, items)
	}, func() {
		m.tally(kafka.ReadValues(events, kafka.JSON[sale](), tp.name).UntilEnd()).want(b, items)
	})
}

func BenchmarkKafkaWrite(b *testing.B) {
	tp, items := sharedBroker(b).newTopic(b, 4), sales(kafkaRecords)
	m := startMember(b, events, tp.broker.connection())
	compare(b, len(items), func() {}, func() { produceBare(b, tp, items) }, func() {
		p := m.NewPipeline()
		p.ReadFrom(inShares(items)).
			Map(func(s sale) kafka.Record[string, sale] { return kafka.Record[string, sale]{Key: s.Item, Value: s} }).
			WriteTo(kafka.Write(events, kafka.String(), kafka.JSON[sale](), tp.name))
		check(b, p.Run(bounded(b)))
	})
}

//go:build interop && linux

package connectors

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ramjet/ramjet/connector/kafka"
)

// A topic is a test's own.
type topic struct {
	name   string
	t      testing.TB
	broker *broker
	client *kgo.Client
	admin  *kadm.Client
}

// newTopic takes the topic's settings as names and values.
func (b *broker) newTopic(t testing.TB, partitions int, settings ...string) *topic {
	tp := &topic{name: unique("topic"), t: t, broker: b, admin: kadm.NewClient(b.client(t))}
	tp.create(partitions, settings...)
	return tp
}

func (tp *topic) create(partitions int, settings ...string) {
	config := map[string]*string{"retention.ms": new("-1")} // the tests' timestamps are old
	for i := 0; i < len(settings); i += 2 {
		config[settings[i]] = &settings[i+1]
	}
	_, err := tp.admin.CreateTopic(bounded(tp.t), int32(partitions), 1, config, tp.name)
	check(tp.t, err)
	tp.awaitPartitions(partitions)
}

func (tp *topic) growTo(partitions int) {
	grown, err := tp.admin.UpdatePartitions(bounded(tp.t), partitions, tp.name)
	check(tp.t, errors.Join(err, grown.Error()))
	tp.awaitPartitions(partitions)
}

// awaitPartitions waits until the broker serves them, and has the topic's client learn of them.
func (tp *topic) awaitPartitions(n int) {
	await(tp.t, "the partitions", func() bool {
		ends, err := tp.admin.ListEndOffsets(tp.t.Context(), tp.name)
		return err == nil && ends.Error() == nil && len(ends[tp.name]) == n
	})
	tp.client = tp.broker.client(tp.t, kgo.DefaultProduceTopic(tp.name), kgo.RecordPartitioner(kgo.ManualPartitioner()))
}

func (tp *topic) produce(records ...*kgo.Record) {
	tp.t.Helper()
	check(tp.t, tp.client.ProduceSync(bounded(tp.t), records...).FirstErr())
}

// add writes values to a partition.
func (tp *topic) add(partition int32, values ...string) {
	tp.t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Partition: partition, Value: []byte(value)}
	}
	tp.produce(records...)
}

func (tp *topic) values() kafka.Source[string] {
	return kafka.ReadValues(events, kafka.String(), tp.name)
}

// watch starts a plain read-committed consumer, and returns the values that it sees.
func (tp *topic) watch() *list[string] {
	client := tp.broker.client(tp.t, kgo.ConsumeTopics(tp.name), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	seen := &list[string]{}
	go func() {
		for tp.t.Context().Err() == nil {
			client.PollFetches(tp.t.Context()).EachRecord(func(r *kgo.Record) { seen.add(string(r.Value)) })
		}
	}()
	return seen
}

// committed returns what a plain read-committed consumer sees up to a last record, which no open transaction may precede.
func (tp *topic) committed() []string {
	tp.t.Helper()
	last := unique("\x00last")
	described, err := tp.admin.ListTopics(bounded(tp.t), tp.name)
	check(tp.t, err)
	for partition := range described[tp.name].Partitions {
		tp.add(partition, last)
	}
	var values []string
	seen := tp.watch()
	defer tp.explainFailure()
	await(tp.t, "the end of "+tp.name, func() bool {
		all := seen.All()
		values = slices.DeleteFunc(slices.Clone(all), func(value string) bool { return value == last })
		return len(all)-len(values) == len(described[tp.name].Partitions)
	})
	return slices.DeleteFunc(values, func(value string) bool { return strings.HasPrefix(value, "\x00last") })
}

// explainFailure logs the transactions that may hide the topic's end.
func (tp *topic) explainFailure() {
	if !tp.t.Failed() {
		return
	}
	producers, err := tp.admin.DescribeProducers(bounded(tp.t), kadm.TopicsSet{tp.name: nil})
	open := slices.DeleteFunc(producers.SortedProducers(), func(p kadm.DescribedProducer) bool { return p.CurrentTxnStartOffset < 0 })
	tp.t.Logf("open in the partitions: %+v %v", open, err)
	for _, p := range open {
		listed, err := tp.admin.ListTransactions(bounded(tp.t), []int64{p.ProducerID}, nil)
		tp.t.Logf("at the coordinator: %+v %v", listed, err)
	}
}

//go:build interop && linux

package connectors

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/connector/kafka"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/source"
)

func (tp *topic) sink() kafka.Sink[string] { return kafka.WriteValues(events, kafka.String(), tp.name) }

func TestRecordsComeBackAsTheyWereWritten(t *testing.T) {
	m, tp := kafkaTest(t, 1)
	type record = kafka.Record[string, []byte]
	records := []record{
		{Key: "k", Value: []byte("v"), Headers: []kafka.Header{{Key: "h", Value: []byte("1")}, {Key: "h"}}},
		{Key: "", Value: []byte{}},
		{NoKey: true, Value: []byte{0, 0xff}},
		{Key: "deleted", Tombstone: true},
	}
	for i := range records {
		records[i].Time, records[i].Topic, records[i].Partition = time.UnixMilli(int64(1000+i)).UTC(), "elsewhere", 7
	}
	check(t, m.copy(source.Items(records...), kafka.Write(events, kafka.String(), kafka.Bytes(), tp.name).LocalParallelism(1)))
	tp.watch().await(t, len(records))
	for i := range records {
		records[i].Topic, records[i].Partition, records[i].Offset = tp.name, 0, int64(i)
	}
	if got := m.mustRead(kafka.Read(events, kafka.String(), kafka.Bytes(), tp.name).UntilEnd()); !reflect.DeepEqual(got, records) {
		t.Errorf("got %+v\nwant %+v", got, records)
	}
}

func TestEachKeyKeepsItsOrder(t *testing.T) {
	m, tp := kafkaTest(t, 4)
	var records []kafka.Record[string, int64]
	for n := range int64(20_000) {
		records = append(records, kafka.Record[string, int64]{Key: fmt.Sprint(n % 10), Value: n})
	}
	check(t, m.copy(source.Items(records...), kafka.Write(events, kafka.String(), kafka.Int64(), tp.name)))
	tp.watch().await(t, len(records))
	seen := map[string]int64{}
	for _, r := range m.mustRead(kafka.Read(events, kafka.String(), kafka.Int64(), tp.name).UntilEnd()) {
		if r.Value/10 != seen[r.Key] {
			t.Fatalf("record %d of key %s is %d", seen[r.Key], r.Key, r.Value)
		}
		seen[r.Key]++
	}
}

func TestARecordThatFailsCommitsNothing(t *testing.T) {
	m, tp := kafkaTest(t, 1)
	wantError(t, m.copy(source.Items("small", strings.Repeat("x", 2<<20)), tp.sink()), "2097152 bytes", "MESSAGE_TOO_LARGE")
	wantError(t, m.copy(source.Items("x"), tp.sink().TransactionTimeout(time.Hour)), "transaction.max.timeout.ms")
	wantSame(t, "values", tp.committed())
}

func TestWithoutTransactionsRecordsAppearAtOnce(t *testing.T) {
	m, in := kafkaTest(t, 1)
	out := in.broker.newTopic(t, 1)
	in.add(0, "x")
	m.submit(onlyWhenTold, func(p *ramjet.Pipeline) { p.ReadFrom(in.values()).WriteTo(out.sink().AtLeastOnce()) })
	weak := onlyWhenTold
	weak.Guarantee = core.AtLeastOnce
	m.submit(weak, func(p *ramjet.Pipeline) { p.ReadFrom(in.values()).WriteTo(out.sink()) })
	wantSame(t, "values", out.watch().await(t, 2), "x", "x")
}

// A stranded job is suspended with a snapshot that holds a transaction of three records, which it has not committed.
type stranded struct {
	job
	member  *member
	in, out *topic
	build   func(*ramjet.Pipeline)
	id      string
}

func strand(t *testing.T, timeout time.Duration) *stranded {
	m, in := kafkaTest(t, 1)
	s := &stranded{member: m, in: in, out: in.broker.newTopic(t, 1)}
	var trip atomic.Bool
	s.build = func(p *ramjet.Pipeline) {
		v := s.out.sink().TransactionTimeout(timeout).LocalParallelism(1).SinkVertex()
		p.ReadFrom(in.values()).WriteTo(failingToCommit(v, &trip))
	}
	s.job = m.submit(onlyWhenTold, s.build)
	s.must((*ramjet.Job).Snapshot)
	in.add(0, "a", "b", "c")
	await(t, "the records", func() bool {
		ends, err := in.admin.ListEndOffsets(t.Context(), s.out.name)
		return err == nil && ends[s.out.name][0].Offset == 3
	})
	s.id = s.transactions("Ongoing")[0]
	trip.Store(true)
	_ = s.Snapshot(bounded(t)) // the failure is checked next
	wantError(t, s.failure(), errTripped.Error())
	trip.Store(false)
	return s
}

// transactions returns the job's transactions that are in a state.
func (s *stranded) transactions(state string) []string {
	listed, err := s.in.admin.ListTransactionsByTxPattern(bounded(s.t), nil, []string{state}, s.Name()+"_.*")
	check(s.t, err)
	return listed.TransactionalIDs()
}

// forget has the broker give the transaction's ID to a new producer, after which it cannot tell how the old one ended.
func (s *stranded) forget() {
	_, _, err := s.in.broker.client(s.t, kgo.TransactionalID(s.id)).ProducerID(bounded(s.t))
	check(s.t, err)
}

func (s *stranded) wantLoss() {
	s.t.Helper()
	s.must((*ramjet.Job).Resume)
	err := s.failure()
	wantError(s.t, err, fmt.Sprintf("3 records for topic %q are lost", s.out.name), s.id)
	if loss, is := errors.AsType[*kafka.LossError](err); !is || loss.Records != 3 || loss.Uncertain {
		s.t.Errorf("the cause is %#v", loss)
	}
	wantSame(s.t, "values", s.out.committed())
}

func TestARestoreCommitsThePreparedTransaction(t *testing.T) {
	s := strand(t, 5*time.Minute)
	s.must((*ramjet.Job).Resume)
	wantSame(t, "values", s.out.committed(), "a", "b", "c")
}

func TestCancelCommitsThePreparedTransaction(t *testing.T) {
	s := strand(t, 5*time.Minute)
	s.must((*ramjet.Job).Cancel)
	wantSame(t, "values", s.out.committed(), "a", "b", "c")
}

func TestATimedOutTransactionFailsTheJobAndNamesTheLoss(t *testing.T) {
	s := strand(t, 20*time.Second)
	await(t, "the timeout", func() bool { return len(s.transactions("CompleteAbort")) == 1 })
	s.wantLoss()

	// The way on that the manual gives.
	check(t, s.ExportSnapshot(bounded(t), "before"))
	s.in.add(0, "d")
	s.member.submit(ramjet.JobConfig{SnapshotInterval: often.SnapshotInterval, FromSnapshot: "before", DropState: []string{"to-kafka(" + s.out.name + ")"}}, s.build)
	s.out.watch().await(t, 2)
	wantSame(t, "values", s.out.committed(), "d")
}

func TestTheWitnessTellsOfAnAbortedTransaction(t *testing.T) {
	s := strand(t, 5*time.Minute)
	s.forget()
	s.wantLoss()
}

func TestTheWitnessTellsOfACommittedTransaction(t *testing.T) {
	s := strand(t, 5*time.Minute)
	check(t, s.ExportSnapshot(bounded(t), "before"))
	s.must((*ramjet.Job).Cancel)
	s.forget()
	again := ramjet.JobConfig{SnapshotInterval: often.SnapshotInterval, FromSnapshot: "before"}
	s.member.submit(again, s.build).must((*ramjet.Job).Snapshot)
	wantSame(t, "values", s.out.committed(), "a", "b", "c")

	_, err := s.in.admin.DeleteRecords(bounded(t), kadm.Offsets{s.out.name: {0: {Topic: s.out.name, At: 3}}})
	check(t, err)
	_, err = s.member.Submit(t.Context(), define(unique("job"), s.build), struct{}{}, again)
	wantError(t, err, "3 records", "may be lost")
}

func TestAStragglerOfAnEarlierExecutionIsAborted(t *testing.T) {
	s := strand(t, 5*time.Minute)
	s.must((*ramjet.Job).Resume)
	s.out.watch().await(t, 3)
	straggler := s.in.broker.client(t, kgo.TransactionalID(s.id+"0"), kgo.TransactionTimeout(5*time.Minute))
	check(t, straggler.BeginTransaction())
	check(t, straggler.ProduceSync(bounded(t), &kgo.Record{Topic: s.out.name, Value: []byte("stale")}).FirstErr())
	wantSame(t, "values", s.out.committed(), "a", "b", "c")
}

func TestATransactionThatTimesOutBeforeASnapshotLosesNothing(t *testing.T) {
	m, in := kafkaTest(t, 1)
	out := in.broker.newTopic(t, 1)
	var timeout atomic.Int64
	timeout.Store(int64(5 * time.Second))
	j := m.submit(onlyWhenTold, func(p *ramjet.Pipeline) {
		p.ReadFrom(in.values()).WriteTo(out.sink().TransactionTimeout(time.Duration(timeout.Load())))
	})
	j.must((*ramjet.Job).Snapshot)
	in.add(0, "x")
	await(t, "the abort marker", func() bool {
		ends, err := in.admin.ListEndOffsets(t.Context(), out.name)
		return err == nil && ends[out.name][0].Offset == 2
	})
	_ = j.Snapshot(bounded(t)) // the failure is checked next
	wantError(t, j.failure(), "more frequent snapshots")

	timeout.Store(int64(time.Minute))
	j.must((*ramjet.Job).Resume)
	seen := out.watch()
	await(t, "the record", func() bool { j.must((*ramjet.Job).Snapshot); return len(seen.All()) > 0 })
	wantSame(t, "values", out.committed(), "x")
}

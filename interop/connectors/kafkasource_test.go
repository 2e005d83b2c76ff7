//go:build interop && linux

package connectors

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/connector/kafka"
	"github.com/ramjet/ramjet/core"
)

func kafkaTest(t *testing.T, partitions int, settings ...string) (*member, *topic) {
	t.Parallel()
	b := sharedBroker(t)
	tp := b.newTopic(t, partitions, settings...)
	return startMember(t, events, b.connection()), tp
}

// follow submits a job that reads a source into a list.
func (m *member) follow(config ramjet.JobConfig, from core.Source[string]) (job, *list[string]) {
	got := &list[string]{}
	return m.submit(config, func(p *ramjet.Pipeline) { p.ReadFrom(from).WriteTo(got.sink()) }), got
}

// begin writes values to partition 0 in a transaction, and returns the function that ends it.
func (tp *topic) begin(values ...string) (end func(commit kgo.TransactionEndTry)) {
	producer := *tp
	producer.client = tp.broker.client(tp.t, kgo.TransactionalID(unique("other")), kgo.TransactionTimeout(5*time.Minute),
		kgo.DefaultProduceTopic(tp.name), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	check(tp.t, producer.client.BeginTransaction())
	producer.add(0, values...)
	return func(commit kgo.TransactionEndTry) { check(tp.t, producer.client.EndTransaction(bounded(tp.t), commit)) }
}

func (tp *topic) groupOffsets(group string) string {
	committed, _ := tp.admin.FetchOffsets(tp.t.Context(), group) // none until the group exists
	var offsets []string
	for _, o := range committed.Sorted() {
		offsets = append(offsets, fmt.Sprint(o.Partition, ":", o.At))
	}
	return strings.Join(offsets, " ")
}

func TestTheStartIsFixedBeforeSubmitReturns(t *testing.T) {
	m, tp := kafkaTest(t, 2)
	tp.add(0, "old")
	j, got := m.follow(onlyWhenTold, tp.values().From(kafka.Current()))
	tp.add(1, "at once")
	j.must((*ramjet.Job).Suspend)
	tp.add(0, "while suspended")
	tp.growTo(3)
	tp.add(2, "in a new partition")
	j.must((*ramjet.Job).Resume)
	wantSame(t, "values", got.await(t, 3), "at once", "while suspended", "in a new partition")
}

func TestNewPartitionsAreFoundAndOffsetsCommitted(t *testing.T) {
	m, tp := kafkaTest(t, 1)
	tp.add(0, "old")
	j, got := m.follow(often, tp.values().From(kafka.Current()))
	tp.growTo(3)
	tp.add(1, "a", "b", "c")
	tp.add(2, "d", "e")
	wantSame(t, "values", got.await(t, 5), "a", "b", "c", "d", "e")
	await(t, "the group's offsets", func() bool { return tp.groupOffsets("ramjet-"+j.Name()) == "0:1 1:3 2:2" })
}

func TestOffsetsAreNotCommittedBeforeASnapshot(t *testing.T) {
	m, tp := kafkaTest(t, 1)
	group := unique("group")
	j, got := m.follow(onlyWhenTold, tp.values().Group(group))
	j.must((*ramjet.Job).Snapshot)
	await(t, "the first offset", func() bool { return tp.groupOffsets(group) == "0:0" })
	tp.add(0, "a", "b")
	got.await(t, 2)
	wantSame(t, "offsets", []string{tp.groupOffsets(group)}, "0:0")
	j.must((*ramjet.Job).Snapshot)
	await(t, "the next offset", func() bool { return tp.groupOffsets(group) == "0:2" })
}

func TestOtherStarts(t *testing.T) {
	m, tp := kafkaTest(t, 2)
	for i, value := range numbers(0, 6) {
		tp.produce(&kgo.Record{Partition: int32(i % 2), Value: []byte(value), Timestamp: time.UnixMilli(int64(1000 + i))})
	}
	all := tp.values().UntilEnd()
	wantSame(t, "since a time", m.mustRead(all.From(kafka.Since(time.UnixMilli(1003)))), "3", "4", "5")
	wantSame(t, "since the future", m.mustRead(all.From(kafka.Since(time.Now()))))

	resuming := all.From(kafka.GroupOffsets()).Group(unique("group"))
	wantSame(t, "a new group", m.mustRead(resuming), numbers(0, 6)...)
	tp.add(1, "6")
	wantSame(t, "the group again", m.mustRead(resuming), "6")
}

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	m, tp := kafkaTest(t, 1)
	tp.begin("committed")(kgo.TryCommit)
	tp.begin("aborted")(kgo.TryAbort)
	end := tp.begin("open")
	await(t, "the commit", func() bool { return len(m.mustRead(tp.values().UntilEnd())) > 0 })
	wantSame(t, "by default", m.mustRead(tp.values().UntilEnd()), "committed")
	wantSame(t, "uncommitted", m.mustRead(tp.values().UntilEnd().ReadUncommitted()), "committed", "aborted", "open")

	_, got := m.follow(often, tp.values().From(kafka.Current()))
	end(kgo.TryCommit)
	wantSame(t, "committed after the start", got.await(t, 1), "open")
}

func TestBadRecordsAreDeadLettersWithTheirPositions(t *testing.T) {
	m, tp := kafkaTest(t, 2)
	tp.add(1, "1", "{oops", "3", "4")
	tp.produce(&kgo.Record{Partition: 1}) // a tombstone
	ints := kafka.ReadValues(events, kafka.JSON[int](), tp.name).UntilEnd()
	_, err := m.read(ints)
	wantError(t, err, tp.name+"/1", "offset 1", "decoding the value")

	var letters list[core.DeadLetter]
	got, err := m.NewPipeline().ReadFrom(ints).DeadLetters(letters.sink()).TryMap(func(n int) (string, error) {
		return strconv.Itoa(n), map[int]error{4: errors.New("unwanted")}[n]
	}).DeadLetters(letters.sink()).Collect(bounded(t))
	check(t, err)
	for _, letter := range letters.All() {
		got = append(got, letter.Origin+" "+letter.Item)
	}
	wantSame(t, "items and letters", got, "1", "3", tp.name+"/1:1 {oops", tp.name+"/1:3 4")
}

func TestDeletedOffsetsFailTheJob(t *testing.T) {
	m, tp := kafkaTest(t, 1)
	tp.add(0, "0", "1")
	strict, strictGot := m.follow(often, tp.values())
	lenient, lenientGot := m.follow(often, tp.values().SkipDeleted())
	fresh, _ := m.follow(often, tp.values().From(kafka.Current())) // it has read nothing
	strictGot.await(t, 2)
	lenientGot.await(t, 2)
	jobs := []job{strict, lenient, fresh}
	for _, j := range jobs {
		j.must((*ramjet.Job).Suspend)
	}
	tp.add(0, numbers(2, 10)...)
	_, err := tp.admin.DeleteRecords(bounded(t), kadm.Offsets{tp.name: {0: {Topic: tp.name, At: 8}}})
	check(t, err)
	for _, j := range jobs {
		j.must((*ramjet.Job).Resume)
	}
	wantError(t, strict.failure(), tp.name+"/0", "offsets 2 to 7 were deleted", "retention", "SkipDeleted")
	wantError(t, fresh.failure(), "offsets 2 to 7 were deleted")
	wantSame(t, "with SkipDeleted", lenientGot.await(t, 4), "0", "1", "8", "9")
	wantError(t, errors.New(m.logged()), "deleted before they were read", "from=2 to=7")
	wantSame(t, "from the oldest", m.mustRead(tp.values().UntilEnd()), "8", "9")
}

func TestATopicThatIsCreatedAgainFailsTheJob(t *testing.T) {
	m, tp := kafkaTest(t, 1)
	tp.add(0, "old")
	j, got := m.follow(often, tp.values())
	got.await(t, 1)
	j.must((*ramjet.Job).Suspend)
	_, err := tp.admin.DeleteTopic(bounded(t), tp.name)
	check(t, err)
	await(t, "the deletion", func() bool {
		listed, err := tp.admin.ListTopics(t.Context())
		return err == nil && !listed.Has(tp.name)
	})
	tp.create(1)
	tp.add(0, "would be skipped", "new")
	j.must((*ramjet.Job).Resume)
	wantError(t, j.failure(), "deleted and created again")
}

func TestCompactionIsNotTakenForLoss(t *testing.T) {
	m, tp := kafkaTest(t, 1, "cleanup.policy", "compact", "max.compaction.lag.ms", "100", "min.cleanable.dirty.ratio", "0")
	tp.produce(&kgo.Record{Key: []byte("k"), Value: []byte("replaced")})
	await(t, "compaction", func() bool {
		time.Sleep(200 * time.Millisecond)
		tp.produce(&kgo.Record{Key: []byte("k"), Value: []byte("later")})
		return m.mustRead(tp.values().UntilEnd())[0] == "later"
	})
}

// As after compaction, no record marks the end: the marker of the abort is behind a transaction that stays open.
func TestUntilEndPassesLastOffsetsThatHaveNoRecord(t *testing.T) {
	m, tp := kafkaTest(t, 1)
	tp.add(0, "kept")
	endFirst := tp.begin("aborted")
	tp.begin("open")
	endFirst(kgo.TryAbort)
	await(t, "the abort", func() bool {
		stable, err := tp.admin.ListCommittedOffsets(t.Context(), tp.name)
		return err == nil && stable[tp.name][0].Offset == 2
	})
	wantSame(t, "values", m.mustRead(tp.values().UntilEnd()), "kept")
}

func TestMistakesInReachingKafka(t *testing.T) {
	m, tp := kafkaTest(t, 1)
	_, err := m.read(kafka.ReadValues(events, kafka.String(), tp.name, "missing"))
	wantError(t, err, `topic "missing"`, "UNKNOWN_TOPIC")
	wantError(t, m.copy(tp.values(), kafka.WriteValues(events, kafka.String(), "missing")), `topic "missing"`, "UNKNOWN_TOPIC")
}

func TestTLSAndSASL(t *testing.T) {
	_, tp := kafkaTest(t, 1)
	logIn := func(password string) *member {
		return startMember(t, events, kafka.Connection{
			Brokers: []string{tp.broker.secureAddress}, TLS: &tls.Config{RootCAs: tp.broker.roots},
			SASL: []sasl.Mechanism{plain.Auth{User: brokerUser, Pass: password}.AsMechanism()},
		})
	}
	tp.add(0, "x")
	check(t, logIn(brokerPassword).copy(tp.values().UntilEnd(), kafka.WriteValues(events, kafka.String(), tp.name)))
	wantSame(t, "values", tp.committed(), "x", "x")

	_, err := logIn("wrong-secret").read(tp.values())
	if wantError(t, err, "SASL"); strings.Contains(fmt.Sprint(err), "wrong-secret") {
		t.Errorf("the error shows the password: %v", err)
	}
}

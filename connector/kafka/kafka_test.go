package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"pgregory.net/rapid"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/testmain"
)

func TestMain(m *testing.M) { testmain.Run(m) }

func TestRecordsSurviveEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Record[string, int64]{NoKey: rapid.Bool().Draw(t, "no key"), Tombstone: rapid.Bool().Draw(t, "tombstone"), Time: time.UnixMilli(5).UTC()}
		if !want.NoKey {
			want.Key = rapid.String().Draw(t, "key")
		}
		if !want.Tombstone {
			want.Value = rapid.Int64().Draw(t, "value")
		}
		var wire kgo.Record
		var got Record[string, int64]
		err := recordEncoder(String(), Int64())(&want, &wire)
		ok, decodeErr := recordDecoder(String(), Int64())(&wire, &got)
		if err != nil || decodeErr != nil || !ok || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v (errors %v, %v)", got, want, err, decodeErr)
		}
	})
}

func TestNilBytesAreNotATombstone(t *testing.T) {
	var wire kgo.Record
	if err := valueEncoder(Bytes())(new([]byte), &wire); err != nil || wire.Value == nil {
		t.Errorf("got the value %#v and the error %v", wire.Value, err)
	}
}

func TestCodecsNameWhatFailed(t *testing.T) {
	_, err := recordDecoder(Int64(), String())(&kgo.Record{Key: []byte("abc")}, new(Record[int64, string]))
	expect.Error(t, err, `decoding the key "abc": an int64 has 8 bytes, not 3`)
	expect.Error(t, valueEncoder(JSON[func()]())(new(func()), &kgo.Record{}), "encoding a value")
}

func TestMistakesAreFoundBeforeAnythingRuns(t *testing.T) {
	values, out := ReadValues("c", String(), "in"), WriteValues("c", String(), "out")
	for mention, ends := range map[string]struct {
		Source[string]
		Sink[string]
	}{
		"no topic":                 {ReadValues("c", String()), out},
		`"a,b" is not a topic`:     {ReadValues("c", String(), "a,b"), out},
		`"" is not a topic`:        {values, WriteValues("c", String(), "")},
		"no Decode":                {ReadValues("c", Codec[string]{}, "in"), out},
		"no Encode":                {values, WriteValues("c", Codec[string]{}, "out")},
		"GroupOffsets needs":       {values.From(GroupOffsets()), out},
		"transaction timeout is 0": {values, out.TransactionTimeout(0)},
		"local parallelism is 0":   {values, out.LocalParallelism(0)},
	} {
		p := ramjet.NewPipeline()
		p.ReadFrom(ends.Source).WriteTo(ends.Sink)
		_, err := p.Explain()
		expect.Error(t, err, mention)
	}
}

func TestConnectionsAreCheckedAndShowNoPassword(t *testing.T) {
	brokers := []string{"127.0.0.1:1"} // never dialled
	for mention, c := range map[string]Connection{
		"no Brokers":       {SASL: []sasl.Mechanism{plain.Auth{Pass: "hunter2"}.AsMechanism()}},
		"Brokers[0]":       {Brokers: []string{"user:hunter2@127.0.0.1:1"}},
		"transactional ID": {Brokers: brokers, Options: []kgo.Opt{kgo.TransactionalID("mine")}},
	} {
		_, err := connect(t.Context(), c)
		expect.Error(t, err, mention)
		var shown bytes.Buffer
		slog.New(slog.NewJSONHandler(&shown, nil)).Info(fmt.Sprintf("%v %+v %#v %v", c, c, c, err), "connection", c)
		if strings.Contains(shown.String(), "hunter2") {
			t.Errorf("the password shows in %s", &shown)
		}
	}
}

func TestTakingRecordsMovesThePosition(t *testing.T) {
	take := func(pos position, logStart int64, skipDeleted bool, offsets ...int64) (string, error) {
		r := &reader{reading: reading{skipDeleted: skipDeleted}, logger: slog.New(slog.DiscardHandler)}
		q := &queue{start: logStart}
		for _, offset := range offsets {
			q.records = append(q.records, &kgo.Record{Offset: offset})
		}
		records, err := r.take(q, &pos)
		return fmt.Sprint(len(records), " up to ", pos.Offset), err
	}
	at5 := position{Offset: 5, End: 10}
	for _, c := range []struct {
		why, want   string
		logStart    int64
		skipDeleted bool
		offsets     []int64
	}{
		{"all before the end", "2 up to 7", 0, false, []int64{5, 6}},
		{"some past the end", "2 up to 10", 0, false, []int64{5, 9, 10, 11}},
		{"a gap that compaction left", "1 up to 9", 5, false, []int64{8}},
		{"deleted only after they were fetched", "1 up to 6", 8, false, []int64{5}},
		{"deleted, which is allowed", "1 up to 9", 8, true, []int64{8}},
	} {
		if got, err := take(at5, c.logStart, c.skipDeleted, c.offsets...); got != c.want || err != nil {
			t.Errorf("%s: got %s and the error %v, want %s", c.why, got, err, c.want)
		}
	}

	_, err := take(at5, 8, false, 8)
	expect.Error(t, err, "offsets 5 to 7 were deleted")
	if _, final := errors.AsType[*core.MismatchError](err); !final {
		t.Error("the job would be retried")
	}
	_, err = take(at5, 0, false, 4)
	expect.Error(t, err, "no longer reaches offset 5")
}

func TestJSONLeavesNoFieldZeroByMistake(t *testing.T) {
	type order struct{ CustomerID, UnitPrice int }
	if got, err := JSON[order]().Decode([]byte(`{"customer_id": 1, "unit-price": 2}`)); got != (order{1, 2}) || err != nil {
		t.Errorf("got %+v and %v", got, err)
	}
	_, err := JSON[order]().Decode([]byte(" null\n"))
	expect.Error(t, err, "null")
	_, err = JSON[order]().Decode([]byte(`{"customer_id": 1, "unit_price": null}`))
	expect.Error(t, err, `"unit_price" is null`)
	if got, err := JSON[*order]().Decode([]byte("null")); got != nil || err != nil {
		t.Errorf("got %+v and %v for a pointer", got, err)
	}
}

func TestOnlyOffsetsThatAreShownToBeEmptyArePassed(t *testing.T) {
	// answer is that to a fetch at offset 5, with an open transaction from 10 on.
	answer := func(end int64, records ...*kgo.Record) peeked {
		return peeked{kgo.FetchPartition{LastStableOffset: 10, Records: records}, end}
	}
	for why, c := range map[string]struct {
		committed, all peeked
		err            error
		want           int64
	}{
		"batches that are emptied or aborted": {committed: answer(9), want: 9},
		"a record after the hole":             {committed: answer(9, &kgo.Record{Offset: 7}), want: 7},
		"no hole":                             {committed: answer(9, &kgo.Record{Offset: 5}), all: answer(9, &kgo.Record{Offset: 5}), want: 5},
		"a hole up to the open transaction":   {committed: answer(5), all: answer(13, &kgo.Record{Offset: 12}), want: 10},
		"answers with no batches":             {committed: answer(5), all: answer(5), want: 5},
		"an error":                            {committed: answer(9), err: errors.New("not the leader"), want: 5},
	} {
		got := endOfHole(5, true, func(committed bool) (peeked, error) {
			if committed {
				return c.committed, c.err
			}
			return c.all, c.err
		})
		if got != c.want {
			t.Errorf("%s: reading would go on at %d, want %d", why, got, c.want)
		}
	}
}

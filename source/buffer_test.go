package source_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/source"
)

type intBuffer = source.TimestampedBuffer[int]

// scripted is a source whose partitions start at position 0.
func scripted(fill func(partition string, pos *int, buf *intBuffer), partitions ...string) source.Partitioned[int, int, int] {
	return source.TimestampedStream("script", func(core.Context) (int, error) { return 0, nil }).Partitions(startingAt(0, partitions...),
		func(_ context.Context, _ int, partition string, pos *int, buf *intBuffer) error {
			fill(partition, pos, buf)
			return nil
		})
}

func startingAt(pos int, partitions ...string) func(context.Context, int) (map[string]int, error) {
	return func(context.Context, int) (map[string]int, error) {
		starts := map[string]int{}
		for _, name := range partitions {
			starts[name] = pos
		}
		return starts, nil
	}
}

func TestAPartitionThatIsBehindIsNotIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var arrival time.Time
		src := scripted(func(partition string, _ *int, buf *intBuffer) {
			if partition == "1" && time.Now().Before(arrival) {
				buf.Behind()
				return
			}
			buf.AddUnixMilli(0, map[string]int64{"1": 1, "2": 1000}[partition])
			buf.Close()
		}, "1", "2")
		for processors := 1; processors <= 3; processors++ {
			arrival = time.Now().Add(time.Second)
			stage := read(src.Distributed(processors)).WithNativeTimestamps(0, ramjet.IdleAfter(time.Millisecond))
			expect.Items(t, collect(t, countPer(stage, 100*time.Millisecond)), 1, 1)
		}
	})
}

func TestDeadLettersNameTheirPositions(t *testing.T) {
	src := scripted(func(_ string, _ *int, buf *intBuffer) {
		buf.Reject(7, "raw", errors.New("garbled"))
		buf.AddFrom(8, 80, 0)
		buf.Close()
	}, "p")
	if _, err := read(src).Collect(t.Context()); err == nil || !strings.Contains(err.Error(), "garbled") {
		t.Errorf("without dead letters the error is %v", err)
	}

	p := ramjet.NewPipeline()
	toBad, bad := p.Side[core.DeadLetter]()
	refuse := func(int) (core.DeadLetter, error) { return core.DeadLetter{}, errors.New("refused") }
	letters := p.ReadFrom(src).DeadLetters(toBad).TryMap(refuse).DeadLetters(toBad).Merge(bad)
	got := map[string]string{}
	for _, letter := range collect(t, letters) {
		got[letter.Origin] = letter.Item
	}
	if fmt.Sprint(got) != "map[p:7:raw p:8:80]" {
		t.Errorf("got the dead letters %v", got)
	}
}

func TestOnlyTheFirstPartitionsStartAtTheFirstListing(t *testing.T) {
	src := scripted(func(_ string, pos *int, buf *intBuffer) {
		buf.AddUnixMilli(*pos, 0)
		buf.Close()
	}, "old", "new").FirstListing(startingAt(5, "old"))
	expect.Items(t, collect(t, read(src)), 5, 0)
}

func TestNumberedPartitionsAreSpreadEvenly(t *testing.T) {
	tp := newTopic(1)
	for i := range 12 {
		tp.add(fmt.Sprint("orders/", i), closed, i)
	}
	collect(t, read(tp.source().Distributed(4)))
	var shares [4]int
	for _, reader := range tp.readers {
		shares[reader]++
	}
	expect.Items(t, shares[:], 3, 3, 3, 3)
}

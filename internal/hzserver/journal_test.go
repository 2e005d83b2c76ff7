package hzserver

import (
	"slices"
	"testing"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
)

// held returns the number of events in all partitions' journals, and of those that they have had.
func held(c *client, name string) (now, ever int64) {
	for partition := range hzwire.Partitions {
		r := ok(c.call(hzproto.MapJournalSubscribe, partition, name))
		now, ever = now+r.Newest+1-r.Oldest, ever+r.Newest+1
	}
	return now, ever
}

func TestLostEventsAreCountedOnce(t *testing.T) {
	m := startMember(t, nil, nil)
	c := connect(t, m)
	for key := range 1000 {
		m.fill("forgetful", key, key+1)
	}
	eventually(t, "the journal is trimmed", func() bool { now, _ := held(c, "forgetful"); return now == 100 })
	lost, read := int64(0), 0
	for partition := range hzwire.Partitions {
		reply := ok(c.call(hzproto.MapJournalRead, partition, hzproto.JournalRequest{Name: "forgetful", Most: 1000}))
		lost += reply.Next - int64(reply.Read)
		for i, item := range slices.Collect(reply.Items.All()) {
			var e hzproto.JournalEvent
			if ok(0, e.Parse(item)); e.AfterLoss != (i == 0 && reply.Sequences[0] > 0) || partitionOf(e.Key) != partition || number(e.Key) < 900 {
				t.Errorf("event %d of partition %d is %+v", i, partition, e)
			}
			read++
		}
	}
	if lost != 900 || read != 100 {
		t.Errorf("%d events were lost and %d read", lost, read)
	}
}

func TestSequencesOutliveTheEntries(t *testing.T) {
	m := startMember(t, nil, nil)
	c := connect(t, m)
	m.fill("journalled", 0, 100)
	ok(c.call(op[hzproto.Proxy, none](0x0005), -1, hzproto.Proxy{Name: "journalled", Service: hzproto.MapService}))
	if now, ever := held(c, "journalled"); now != 0 || ever != 200 {
		t.Errorf("the journal has %d events, of %d", now, ever)
	}
}

func TestAReadWaitsForEventsThatPassItsPredicate(t *testing.T) {
	m := startMember(t, nil, nil)
	c, key := connect(t, m), data(1)
	const functions = "com.hazelcast.map.impl.journal.MapEventJournalFunctions$"
	read := c.begin(hzproto.MapJournalRead, partitionOf(key), hzproto.JournalRequest{
		Name: "journalled", Least: 2, Most: 2,
		Predicate: Data(statelessObject(functions + "MapPutEventsPredicate")), Projection: Data(statelessObject(functions + "MapEventNewValueProjection")),
	}, nil)
	for _, value := range []Data{data(10), nil, data(20), data(30)} {
		ok(m.mapNamed("journalled").Apply(t.Context(), shard.Change{Key: key, Value: value}))
	}
	reply := ok(read())
	if reply.Read != 3 || reply.Next != 3 || !slices.Equal(reply.Sequences, []int64{0, 2}) || number(reply.Items.Next()) != 10 || number(reply.Items.Next()) != 20 {
		t.Errorf("got %+v", reply)
	}
}

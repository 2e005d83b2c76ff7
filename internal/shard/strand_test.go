package shard

import (
	"context"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/store"
)

func TestStrandsAreEachPartitionsEventsAcrossTrimsAndReloads(t *testing.T) {
	keys, ctx := keysIn(6), context.Background()
	rapid.Check(t, func(t *rapid.T) {
		memory := store.NewMemory()
		c := openMap(t, memory)
		defer func() { c.service.Close() }()
		var partitions []int // of each event, whose new value is its sequence in the shard
		oldest := 0
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				for _, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 1, 8).Draw(t, "keys") {
					_, _, err := c.Exchange(ctx, Change{Key: key, Value: dataOf(len(partitions))})
					must(t, err)
					partitions = append(partitions, hzwire.PartitionOf(hzwire.Hash(key)))
				}
			},
			"trim": func(t *rapid.T) {
				oldest = rapid.IntRange(oldest, len(partitions)).Draw(t, "before")
				_, err := c.submit(ctx, 0, command{Action: actTrim, At: int64(oldest)})
				must(t, err)
			},
			"reload": func(t *rapid.T) {
				if s := c.service.serving(0); s != nil && rapid.Bool().Draw(t, "checkpoint") {
					must(t, s.writeCheckpoint(ctx))
				}
				c.service.Close()
				c = openMap(t, memory)
			},
			"read": func(t *rapid.T) {
				partition, gone := rapid.SampledFrom([]int{0, 256}).Draw(t, "partition"), 0
				var want, got []string
				for sequence, p := range partitions {
					if p == partition && sequence < oldest {
						gone++
					} else if p == partition {
						want = append(want, string(dataOf(sequence)))
					}
				}
				strand, err := c.Strand(ctx, partition, uint64(gone), len(want))
				must(t, err)
				for e := range strand.All() {
					got = append(got, string(e.New))
				}
				if int(strand.Oldest) != gone || int(strand.Next) != gone+len(want) || !slices.Equal(got, want) {
					t.Fatalf("got %q from %d up to %d, want %q from %d", got, strand.Oldest, strand.Next, want, gone)
				}
			},
		})
	})
}

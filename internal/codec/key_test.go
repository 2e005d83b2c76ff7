package codec_test

import (
	"math"
	"testing"
	"time"

	"github.com/ramjet/ramjet/internal/codec"
)

func partitions[K comparable](t *testing.T, keys ...K) []uint16 {
	key, err := codec.KeyOf[K]()
	must(t, err)
	out := make([]uint16, len(keys))
	key.Partitions(keys, out)
	return out
}

// Snapshots group rows by partition, so a change here gives saved state to the wrong processor.
func TestStoredPartitions(t *testing.T) {
	type visit struct {
		User  string
		Page  int32
		Score float64
		At    time.Time
	}
	wantEqual(t, partitions[int64](t, 0, 1, -1, math.MaxInt64), []uint16{13, 20, 2, 260})
	wantEqual(t, partitions(t, "", "a", "ramjet", "a key that is longer than sixteen bytes"), []uint16{47, 244, 249, 96})
	wantEqual(t, partitions(t, visit{}, visit{"ann", -7, 0.5, time.Unix(1, 2)}), []uint16{69, 53})
}

func TestIntPartitionsAsInt64Does(t *testing.T) {
	wantEqual(t, partitions(t, 0, 1, -1, math.MinInt32), partitions[int64](t, 0, 1, -1, math.MinInt32))
	type narrow struct{ A, B int }
	type wide struct{ A, B int64 }
	wantEqual(t, partitions(t, narrow{-1, 2}, narrow{3, -4}), partitions(t, wide{-1, 2}, wide{3, -4}))
}

func TestEmbeddingAMarshalerDoesNotMakeAPointerAKey(t *testing.T) {
	_, err := codec.KeyOf[struct {
		time.Time
		Owner *string
	}]()
	wantError(t, err, "field Owner is of type *string")
}

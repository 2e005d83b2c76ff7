package codec_test

import (
	"math/rand/v2"
	"testing"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
)

func benchmarkVector[T any](b *testing.B, name string, value T) {
	const rows = 1 << 15
	values, indexes := make([]T, rows), make([]int32, rows)
	for i, at := range rand.New(rand.NewPCG(1, 2)).Perm(rows) {
		values[i], indexes[i] = value, int32(at)
	}
	schema, data := encode(b, values...)
	vector := codec.VectorOf(&values)
	decode, err := vector.Decoder(schema)
	must(b, err)
	run := func(name string, step func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
				must(b, err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
	run(name+"/encode", func() { data, err = vector.Encode(data[:0], flow.At(indexes)) })
	run(name+"/decode", func() { values = values[:0]; _, err = decode(data, rows) })
}

func BenchmarkVector(b *testing.B) {
	type padded struct {
		Value   int64
		Present bool
	}
	benchmarkVector(b, "int64", int64(7))
	benchmarkVector(b, "packed struct", point{1, 2})
	benchmarkVector(b, "padded struct", padded{7, true})
	benchmarkVector(b, "string", "a short text")
	benchmarkVector(b, "slice", []int64{1, 2, 3})
}

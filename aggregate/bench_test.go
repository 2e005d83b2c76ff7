package aggregate_test

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/internal/column"
)

func benchmarkAdd[R any](b *testing.B, name string, op aggregate.Op[int, R]) {
	const batch, keys = 1000, 100
	random := rand.New(rand.NewPCG(1, 2))
	slots, items := make([]int32, batch), make([]int, batch)
	for i := range batch {
		slots[i], items[i] = random.Int32N(keys), random.IntN(2000)-1000
	}
	b.Run(name, func(b *testing.B) {
		inner := column.Op[int, R](op)
		c, add := inner.NewColumn(), inner.NewAdder()
		for b.Loop() {
			c.Grow(keys)
			must(b, add(c, slots, items))
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch), "ns/item")
	})
}

func BenchmarkAdd(b *testing.B) {
	benchmarkAdd(b, "Count", aggregate.Count[int]())
	benchmarkAdd(b, "Sum", aggregate.Sum(square))
	benchmarkAdd(b, "Average", aggregate.Average(square))
	benchmarkAdd(b, "Max", aggregate.Max(square))
	benchmarkAdd(b, "TopN", aggregate.TopN(3, cmp.Compare[int]))
	benchmarkAdd(b, "Quantiles", aggregate.Quantiles(square, 0.99))
	benchmarkAdd(b, "GroupingBy", aggregate.GroupingBy(residue, aggregate.Count[int]()))
}

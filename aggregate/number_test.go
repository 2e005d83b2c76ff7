package aggregate_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet/aggregate"
)

// checkSumLimits tests integer sums at the edges of N, whose range is least to most.
func checkSumLimits[N aggregate.Number](t *testing.T, least, most N) {
	t.Run(fmt.Sprintf("%T", most), func(t *testing.T) {
		type fit struct {
			items []N
			want  N
		}
		fits := []fit{{nil, 0}, {[]N{most - 1, 1}, most}, {[]N{least, 0}, least}}
		overflows := [][]N{{most, 1}, {most, most, 2}, {most, most, most}}
		if least < 0 {
			minusOne := least + most
			fits = append(fits, fit{[]N{most, most, least, least, 2}, 0}, fit{[]N{least, minusOne, 1}, least})
			overflows = append(overflows, []N{least, minusOne}, []N{least, least})
		}
		op := aggregate.Sum(self[N])
		for _, c := range fits {
			for split := range len(c.items) + 1 {
				if got, err := fold(op, c.items[:split], c.items[split:]); err != nil || got != c.want {
					t.Errorf("the sum of %v is %v, %v; want %v", c.items, got, err, c.want)
				}
			}
		}
		for _, items := range overflows {
			if got, err := fold(op, items[:1], items[1:]); !errors.Is(err, aggregate.ErrOverflow) {
				t.Errorf("the sum of %v is %v, %v; want an overflow", items, got, err)
			}
		}
		for _, n := range []N{least, most} {
			if got, err := fold(aggregate.Average(self[N]), []N{n, n, n}); err != nil || !same(got, float64(n)) {
				t.Errorf("the average of three times %v is %v, %v", n, got, err)
			}
		}
	})
}

func TestIntegerSumsAreExactOrFail(t *testing.T) {
	checkSumLimits[int8](t, math.MinInt8, math.MaxInt8)
	checkSumLimits[int16](t, math.MinInt16, math.MaxInt16)
	checkSumLimits[int32](t, math.MinInt32, math.MaxInt32)
	checkSumLimits[int64](t, math.MinInt64, math.MaxInt64)
	checkSumLimits[int](t, math.MinInt, math.MaxInt)
	checkSumLimits[time.Duration](t, math.MinInt64, math.MaxInt64)
	checkSumLimits[uint8](t, 0, math.MaxUint8)
	checkSumLimits[uint16](t, 0, math.MaxUint16)
	checkSumLimits[uint32](t, 0, math.MaxUint32)
	checkSumLimits[uint64](t, 0, math.MaxUint64)
	checkSumLimits[uint](t, 0, math.MaxUint)
}

func TestOverflowNamesTheSumAndItsType(t *testing.T) {
	err := failure(aggregate.Sum(self[time.Duration]), []time.Duration{math.MinInt64, -1})
	if err == nil || !strings.Contains(err.Error(), "-9223372036854775809 does not fit time.Duration") {
		t.Errorf("the error is %v", err)
	}
}

func TestFloat32IsSummedAsFloat64(t *testing.T) {
	got, err := fold(aggregate.Sum(self[float32]), []float32{1 << 24, 1, 1})
	if err != nil || got != 1<<24+2 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMinAndMaxAreNaNWhereverItComes(t *testing.T) {
	for _, items := range [][]float64{{math.NaN(), 1}, {1, math.NaN()}} {
		got, err := fold(aggregate.AllOf(aggregate.Min(self[float64]), aggregate.Max(self[float64])), items)
		if err != nil || !same(got, []float64{math.NaN(), math.NaN()}) {
			t.Errorf("%v gives %v, %v", items, got, err)
		}
	}
}

// checkSlope tests points on a falling line whose x counts up from start.
func checkSlope[X aggregate.Number](t *testing.T, start X) {
	t.Helper()
	steps := rand.New(rand.NewPCG(1, 2)).Perm(100)
	op := aggregate.LinearTrend(func(i int) X { return start + X(i) }, func(i int) float64 { return 1e9 - 2.5*float64(i) })
	if got, err := fold(op, steps[:30], steps[30:31], steps[31:]); err != nil || math.Abs(got+2.5) > 1e-12 {
		t.Errorf("from x = %v the slope is %v, %v; want -2.5", start, got, err)
	}
}

func TestLinearTrendIsPreciseFarFromZero(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	checkSlope(t, now.UnixMilli())
	checkSlope(t, float64(now.UnixMilli()))
	checkSlope(t, now.UnixNano())
	checkSlope[uint64](t, math.MaxUint64-100)
}

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	qs := []float64{0, 0.001, 0.1, 0.25, 0.5, 0.9, 0.99, 0.999, 1}
	for _, c := range []struct {
		name string
		draw func() float64
	}{
		{"uniform", random.Float64},
		{"both signs", random.NormFloat64},
		{"negative", func() float64 { return -random.ExpFloat64() }},
		{"zeros", func() float64 { return float64(random.IntN(3) - 1) }},
		{"600 powers of ten", func() float64 { return math.Pow(10, 600*random.Float64()-300) }},
	} {
		values := make([]float64, 5000)
		for i := range values {
			values[i] = c.draw()
		}
		got, err := fold(aggregate.Quantiles(self[float64], qs...), values[:10], nil, values[10:])
		must(t, err)
		slices.Sort(values)
		for i, q := range qs {
			position := q * float64(len(values)-1)
			near := func(v float64) bool { return math.Abs(got[i]-v) <= 0.010001*math.Abs(v) }
			if neighbours := values[int(position) : int(math.Ceil(position))+1]; !slices.ContainsFunc(neighbours, near) {
				t.Errorf("%s: quantile %v is %v, want near %v", c.name, q, got[i], neighbours)
			}
		}
	}
}

// checkQuantilesOfOneValue tests that an estimate is clamped, also where it would not fit N.
func checkQuantilesOfOneValue[N aggregate.Number](t *testing.T, values ...N) {
	t.Helper()
	for _, n := range values {
		want := []N{n, n, n}
		if got, err := fold(aggregate.Quantiles(self[N], 0, 0.5, 1), want); err != nil || !slices.Equal(got, want) {
			t.Errorf("the quantiles of %v are %v, %v", want, got, err)
		}
	}
}

func TestQuantilesStayWithinTheValues(t *testing.T) {
	checkQuantilesOfOneValue[int8](t, math.MinInt8, 0, math.MaxInt8)
	checkQuantilesOfOneValue[time.Duration](t, math.MinInt64, time.Second, 1<<60+1, math.MaxInt64)
	checkQuantilesOfOneValue[uint64](t, 0, math.MaxUint64)
	checkQuantilesOfOneValue[float32](t, -0.1, math.MaxFloat32)
	checkQuantilesOfOneValue(t, -1e308, math.SmallestNonzeroFloat64, 1e308)
}

func TestQuantilesRefuseValuesWithoutABin(t *testing.T) {
	for _, value := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64} {
		err := failure(aggregate.Quantiles(self[float64], 0.5), []float64{1, value})
		if want := fmt.Sprintf("the value %v is not", value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q in it", err, want)
		}
	}
}

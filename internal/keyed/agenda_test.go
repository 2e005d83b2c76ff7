package keyed

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func byTime(a, b Due[int]) int { return cmp.Compare(a.Time, b.Time) }

func TestAgendaAgreesWithAStableSort(t *testing.T) {
	times := rapid.OneOf(rapid.Int64Range(-8, 8), rapid.Int64())
	rapid.Check(t, func(t *rapid.T) {
		var agenda Agenda[int]
		var want []Due[int]
		added, floor := 0, int64(math.MinInt64) // nothing is added before the last time taken, unless the agenda was empty
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for _, time := range rapid.SliceOfN(times, 1, 10).Draw(t, "times") {
					if len(want) == 0 && time < floor {
						floor = math.MinInt64
					}
					added++
					agenda.Add(max(time, floor), added)
					want = append(want, Due[int]{max(time, floor), added})
				}
				slices.SortStableFunc(want, byTime)
			},
			"take": func(t *rapid.T) {
				limit := times.Draw(t, "limit")
				for range rapid.IntRange(1, 20).Draw(t, "n") {
					due, ok := agenda.Take(limit)
					if ok != (len(want) > 0 && want[0].Time <= limit) || ok && due != want[0] {
						t.Fatalf("took %v, %v from %v", due, ok, want)
					}
					if ok {
						want, floor = want[1:], due.Time
					}
				}
			},
			"delete": func(t *rapid.T) {
				divisor := rapid.IntRange(1, 5).Draw(t, "divisor")
				stale := func(due Due[int]) bool { return due.Value%divisor == 0 }
				agenda.DeleteFunc(stale)
				want = slices.DeleteFunc(want, stale)
			},
			"": func(t *rapid.T) {
				next := int64(math.MaxInt64)
				if len(want) > 0 {
					next = want[0].Time
				}
				all := slices.SortedStableFunc(agenda.All(), byTime)
				if agenda.Len() != len(want) || agenda.Next() != next || !slices.Equal(all, want) {
					t.Fatalf("it holds %d values, %v, the next at %d; want %v", agenda.Len(), all, agenda.Next(), want)
				}
			},
		})
	})
}

func TestALateValueGoesBehindThoseOfTheLastTimeTaken(t *testing.T) {
	var agenda Agenda[int]
	agenda.Add(10, 1)
	agenda.Add(10, 2)
	agenda.Add(11, 4)
	agenda.Take(10)
	agenda.Add(5, 3)
	for _, want := range []Due[int]{{10, 2}, {5, 3}, {11, 4}} {
		if due, _ := agenda.Take(11); due != want {
			t.Errorf("took %v, want %v", due, want)
		}
	}
}

func TestAgendaStartsAfreshOnceEmpty(t *testing.T) {
	var a Agenda[struct{}]
	a.Add(100, struct{}{})
	a.Take(100)
	for _, at := range []int64{100, 50, 30} {
		a.Add(at, struct{}{})
	}
	if next := a.Next(); next != 30 {
		t.Fatalf("the next time is %d, want 30", next)
	}
}

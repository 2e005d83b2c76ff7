package crashtest

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// Fixtures hold what is in this file too, so it must not change.

type exhibit struct {
	Name string
	Year int
	Tags []string
	Lent *time.Time
}

var museumGrid = grid.Config{Maps: map[string]grid.MapConfig{"exhibits": {JournalCapacity: 1000}}}

// catalogue counts the exhibits of each year, and lists their changes.
var catalogue = ramjet.Define("catalogue", func(p *ramjet.Pipeline, _ struct{}) error {
	changes := p.ReadFrom(source.MapJournalEvents[int, exhibit]("exhibits", source.FromOldest))
	changes.Map(func(e grid.Event[int, exhibit]) string { return fmt.Sprint(e.Kind, e.Key, e.Old, e.New) }).WriteTo(sink.List[string]("changes"))
	changes.WriteTo(sink.MapUpdating("years", func(e grid.Event[int, exhibit]) int { return e.New.Year },
		func(_ grid.Event[int, exhibit], n int, _ bool) (int, bool) { return n + 1, true }))
	return nil
})

const exhibitChanges = 61

// fillGrid leaves a suspended job halfway through a journal, and a shard with a checkpoint and a log after it.
func fillGrid(t *testing.T, member *ramjet.Member) {
	ctx, g := t.Context(), member.Grid()
	exhibits := g.Map[int, exhibit]("exhibits")
	set := func(from, to int) {
		for i := from; i < to; i++ {
			e := exhibit{Name: fmt.Sprint("e", i), Year: 1900 + i%7, Tags: []string{"a", "b"}[:i%3], Lent: new(time.Unix(int64(i), 5).UTC())}
			check(t, exhibits.SetWithTTL(ctx, i%50, e, time.Duration(i%2)*1e6*time.Hour))
		}
	}
	set(0, 30)
	job, err := member.Submit(ctx, catalogue, struct{}{}, ramjet.JobConfig{SnapshotInterval: 10 * time.Millisecond})
	check(t, err)
	awaitChanges(t, g, 30)
	check(t, errors.Join(job.Suspend(ctx), exhibits.AddIndex(ctx, "Year"), g.Cache[string, int]("c").Set(ctx, "a", 1), g.ReplicatedMap[string, int]("r").Set(ctx, "b", 2)))
	check(t, errors.Join(g.List[string]("ballast@changes").Append(ctx, strings.Repeat("x", 5<<20)), g.List[string]("ballast@changes").Destroy(ctx)))
	time.Sleep(300 * time.Millisecond)
	set(30, exhibitChanges-1)
	check(t, exhibits.Delete(ctx, 20))
}

func awaitChanges(t *testing.T, g *grid.Grid, want int) {
	for n, deadline := 0, time.Now().Add(time.Minute); n < want; time.Sleep(5 * time.Millisecond) {
		var err error
		if n, err = g.List[string]("changes").Len(t.Context()); err != nil || time.Now().After(deadline) {
			t.Fatalf("the list has %d changes: %v", n, err)
		}
	}
}

// describeGrid lets the job catch up, and returns all that the grid holds.
func describeGrid(t *testing.T, member *ramjet.Member) (lines []string) {
	ctx, g := t.Context(), member.Grid()
	job, err := member.Job(ctx, catalogue.Name())
	check(t, err)
	check(t, job.Resume(ctx))
	awaitChanges(t, g, exhibitChanges)
	check(t, job.Suspend(ctx))
	for change, err := range g.List[string]("changes").All(ctx) {
		lines = append(lines, fmt.Sprint(change, err))
	}
	for year, err := range g.Map[int, int]("years").All(ctx) {
		lines = append(lines, fmt.Sprint(year, err))
	}
	recent, err := g.Map[int, exhibit]("exhibits").Query(ctx, query.Greater("Year", 1901))
	check(t, err)
	for _, e := range recent {
		lines = append(lines, fmt.Sprint(e))
	}
	return append(lines, fmt.Sprint(g.Cache[string, int]("c").Get(ctx, "a")), fmt.Sprint(g.ReplicatedMap[string, int]("r").Get("b")))
}

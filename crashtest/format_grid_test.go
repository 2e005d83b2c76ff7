package crashtest

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

type exhibit struct {
	Name string
	Year int
	Tags []string
	Lent *time.Time
}

const (
	century = 100 * 365 * 24 * time.Hour
	squares = 100
	// There are this many changes of exhibits before the jobs start, and as many after they are halfway.
	halfOfChanges = 30
)

var museumGrid = grid.Config{
	Maps:   map[string]grid.MapConfig{"exhibits": {JournalCapacity: 1000}, "squares": {JournalCapacity: 1000}},
	Caches: map[string]grid.MapConfig{"visitors": {JournalCapacity: 10, TTL: century}},
}

// buildCatalogue makes a job of the sources that never end, and of the grid's sinks.
func (v *visit) buildCatalogue(p *ramjet.Pipeline, _ int) error {
	changes := v.read(p, "journal", source.MapJournalEvents[int, exhibit]("exhibits", source.FromOldest), halfOfChanges)
	changes.WriteTo(v.leftPrepared(sink.MapUpdating("years", func(e grid.Event[int, exhibit]) int { return e.New.Year },
		func(_ grid.Event[int, exhibit], n int, _ bool) (int, bool) { return n + 1, true })))
	described := changes.Map(func(e grid.Event[int, exhibit]) string { return fmt.Sprint(e.Kind, e.Key, e.Old, e.New) })
	described.WriteTo(v.leftPrepared(sink.List[string]("changes")))
	// The snapshot has this sink's last transaction too, and only the grid knows that it has been applied.
	described.Merge(
		printed(v.read(p, "contents", source.MapJournal[int, int]("squares", source.FromContents), 10)),
		printed(v.read(p, "cache journal", source.CacheJournal[string, int]("visitors", source.FromOldest), 1)),
		printed(v.read(p, "remote journal", source.RemoteMapJournal[int, exhibit]("exhibits", source.FromOldest).ClientConfig(v.ownPort()), 10)),
		printed(v.read(p, "remote contents", source.RemoteMapJournal[int, int]("squares", source.FromContents).ClientConfig(v.ownPort()), 10)),
		v.read(p, "watcher", source.FileWatcher("in").Glob("*.log").From(source.FromOldest), halfOfLog),
	).WriteTo(sink.List[string]("catalogue"))
	return nil
}

func (v *visit) isCatalogued() bool {
	const changes, deletions, visitors = 2 * halfOfChanges, 1, 2
	n, err := v.Grid().List[string]("catalogue").Len(v.Context())
	check(v.T, err)
	return n >= 2*changes-deletions+2*squares+visitors+2*halfOfLog
}

func (v *visit) setExhibits(from, to int) {
	for i := from; i < to; i++ {
		e := exhibit{Name: fmt.Sprint("e", i), Year: 1900 + i%7, Tags: []string{"a", "b"}[:i%3], Lent: new(time.Unix(int64(i), 5).UTC())}
		check(v.T, v.Grid().Map[int, exhibit]("exhibits").SetWithTTL(v.Context(), i%50, e, time.Duration(i%2)*century))
	}
}

func (v *visit) fillGrid() {
	ctx, g := v.Context(), v.Grid()
	v.setExhibits(0, halfOfChanges)
	check(v.T, errors.Join(
		g.Map[int, exhibit]("exhibits").AddIndex(ctx, "Year"),
		g.Map[int, int]("squares").SetAll(ctx, func(yield func(int, int) bool) {
			for i := 0; i < squares && yield(i, i*i); i++ {
			}
		}),
		g.List[int]("numbers").Append(ctx, numbers(manyItems)...),
		g.Cache[string, int]("visitors").Set(ctx, "first", 1),
		g.ReplicatedMap[string, int]("prices").Set(ctx, "adult", 2),
	))
}

// checkpointGrid has the shard of the list "catalogue" write a checkpoint, with its part of the maps, journals and
// sinks. The other shards have only their logs. Nothing fails if it takes longer than this waits.
func (v *visit) checkpointGrid() {
	ballast := v.Grid().List[string]("ballast@catalogue")
	check(v.T, errors.Join(ballast.Append(v.Context(), strings.Repeat("x", 5<<20)), ballast.Destroy(v.Context())))
	if *newFixture != "" {
		time.Sleep(3 * time.Second)
	}
}

// changeGrid puts each kind of change in the logs.
func (v *visit) changeGrid() {
	ctx, g := v.Context(), v.Grid()
	v.setExhibits(halfOfChanges, 2*halfOfChanges-1)
	rooms, cleared, destroyed := g.Map[string, int]("rooms"), g.Map[int, int]("cleared"), g.Map[int, int]("destroyed")
	tour := g.List[string]("tour")
	check(v.T, errors.Join(
		g.Map[int, exhibit]("exhibits").Delete(ctx, 20), g.Cache[string, int]("visitors").Set(ctx, "second", 2),
		rooms.Set(ctx, "swapped", 1), rooms.Set(ctx, "deleted", 2), rooms.SetWithTTL(ctx, "expired", 3, time.Millisecond),
		second(rooms.CompareAndSwap(ctx, "swapped", 1, 4)), second(rooms.CompareAndSwap(ctx, "swapped", 1, 5)),
		second(rooms.SetIfAbsent(ctx, "added", 6)), second(rooms.CompareAndDelete(ctx, "deleted", 2)),
		cleared.Set(ctx, 1, 1), cleared.Clear(ctx), destroyed.Set(ctx, 1, 1), destroyed.Destroy(ctx),
		tour.Append(ctx, "a", "b", "c"), tour.Insert(ctx, 1, "d"), tour.Set(ctx, 0, "e"), tour.Delete(ctx, 2),
	))
	v.await("an entry to expire", func() bool {
		_, found, err := rooms.Get(ctx, "expired")
		check(v.T, err)
		return !found
	})
}

func second[T any](_ T, err error) error { return err }

func (v *visit) describeGrid() (lines []string) {
	ctx, g := v.Context(), v.Grid()
	recent, err := g.Map[int, exhibit]("exhibits").Query(ctx, query.Greater("Year", 1901))
	check(v.T, err)
	for _, e := range recent {
		lines = append(lines, fmt.Sprint("recent", e))
	}
	lines = appendEach(lines, "changes", g.List[string]("changes").All(ctx))
	lines = appendEach(lines, "catalogue", g.List[string]("catalogue").All(ctx))
	lines = appendEach(lines, "years", g.Map[int, int]("years").All(ctx))
	lines = appendEach(lines, "rooms", g.Map[string, int]("rooms").All(ctx))
	lines = appendEach(lines, "cleared", g.Map[int, int]("cleared").All(ctx))
	lines = appendEach(lines, "destroyed", g.Map[int, int]("destroyed").All(ctx))
	lines = appendEach(lines, "visitors", g.Cache[string, int]("visitors").All(ctx))
	lines = appendEach(lines, "prices", g.ReplicatedMap[string, int]("prices").All(ctx))
	return append(lines, fmt.Sprint(appendEach(nil, "tour", g.List[string]("tour").All(ctx))))
}

func appendEach[T any](lines []string, label string, all iter.Seq2[T, error]) []string {
	for item, err := range all {
		lines = append(lines, fmt.Sprint(label, item, err))
	}
	return lines
}

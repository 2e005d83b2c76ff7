package hzserver

import (
	"context"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

type queryRequest struct {
	Name      string
	Predicate Data
}

type projectRequest struct {
	Name                  string
	Projection, Predicate Data
}

func init() {
	s := mapService
	s.add(0x0122, "KeySet", reads, gathering, listing((*call).emitKey))
	s.add(0x0124, "Values", reads, gathering, listing((*call).emitValue))
	s.add(0x0125, "EntrySet", reads, gathering, listing((*call).emitEntry))
	s.add(0x0126, "KeySetWithPredicate", reads, gathering, querying((*call).emitKey))
	s.add(0x0127, "ValuesWithPredicate", reads, gathering, querying((*call).emitValue))
	s.add(0x0128, "EntriesWithPredicate", reads, gathering, querying((*call).emitEntry))
	s.add(0x013b, "Project", reads, gathering, func(k *call, q *valueRequest) (gathered, error) { return k.project(q.Value, nil) })
	s.add(0x013c, "ProjectWithPredicate", reads, gathering, func(k *call, q *projectRequest) (gathered, error) {
		return k.project(q.Projection, q.Predicate)
	})
	s.add(0x013e, "RemoveAll", updates, ordered|gathering, removeMatching)

	s.add(0x0137, "FetchKeys", reads, gathering, fetching((*call).emitKey))
	s.serve(hzproto.MapFetchEntries, reads, gathering, fetching((*call).emitEntry))
	s.serve(hzproto.MapFetchWithQuery, reads, gathering, fetchWithQuery)
}

type (
	visitor = func(key, value Data) error
	emitter = func(k *call, key, value Data) error
)

// parsePredicate reads a built-in predicate. None is true.
func parsePredicate(d Data) (predicate.Tree, error) {
	if err := refuseJava("predicate", d); err != nil {
		return predicate.Tree{}, err
	}
	where, err := predicate.Parse(d)
	return where, inQuery(err)
}

func scanAll(ctx context.Context, c *shard.Collection, where predicate.Tree, visit visitor) error {
	scanner, err := c.NewScanner(where)
	if err != nil {
		return err
	}
	return scanner.ScanAll(ctx, visit)
}

func (k *call) query(where Data, visit visitor) (gathered, error) {
	tree, err := parsePredicate(where)
	if err == nil {
		err = inQuery(scanAll(k.ctx, k.of, tree, visit))
	}
	return gathered{}, err
}

func querying(emit emitter) func(*call, *queryRequest) (gathered, error) {
	return func(k *call, q *queryRequest) (gathered, error) {
		return k.query(q.Predicate, func(key, value Data) error { return emit(k, key, value) })
	}
}

func listing(emit emitter) func(*call, *string) (gathered, error) {
	return func(k *call, _ *string) (gathered, error) { return querying(emit)(k, &queryRequest{}) }
}

func (k *call) project(projection, where Data) (gathered, error) {
	visit, err := k.projecting(projection)
	if err != nil {
		return gathered{}, err
	}
	return k.query(where, visit)
}

// removeMatching removes an entry only while it satisfies the predicate.
func removeMatching(k *call, q *queryRequest) (none, error) {
	where, err := parsePredicate(q.Predicate)
	if err != nil {
		return none{}, err
	}
	matcher, err := predicate.NewMatcher(where, k.of.Schemas())
	if err != nil {
		return none{}, inQuery(err)
	}
	var removals [shard.Shards][]shard.Change
	pending := 0
	err = scanAll(k.ctx, k.of, where, func(key, value Data) error {
		at := shard.OfKey(key)
		removals[at] = append(removals[at], shard.Change{Key: key, Conditional: true, Expected: value})
		if pending += len(key) + len(value); pending < 4<<20 {
			return nil
		}
		pending = 0
		return k.removeWhile(matcher, &removals)
	})
	if err == nil {
		err = k.removeWhile(matcher, &removals)
	}
	return none{}, inQuery(err)
}

// removeWhile makes all the removals. One whose entry has changed is made only if that still matches.
func (k *call) removeWhile(matcher *predicate.Matcher, removals *[shard.Shards][]shard.Change) error {
	for more := true; more; {
		var done [shard.Shards]int
		if err := k.of.ApplySteps(k.ctx, nil, removals, &done); err != nil {
			return err
		}
		more = false
		for at := range removals {
			if removals[at] = removals[at][done[at]:]; len(removals[at]) == 0 {
				continue
			}
			stuck := &removals[at][0]
			value, err := k.of.Get(k.ctx, stuck.Key)
			matches := false
			if len(value) > 0 {
				matches, err = matcher.Match(stuck.Key, value)
			}
			if err != nil {
				return err
			}
			if stuck.Expected, more = value, true; !matches {
				removals[at] = removals[at][1:]
			}
		}
	}
	return nil
}

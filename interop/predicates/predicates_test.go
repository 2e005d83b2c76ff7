//go:build interop

package predicates

import (
	"encoding/binary"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the random entries and predicates")
	cases = flag.Int("cases", 6000, "number of random predicates")
)

// trial is a predicate on a map, as Ramjet holds it and as the member gets it.
type trial struct {
	question
	tree  predicate.Tree
	group string
	text  string
}

func treeTrial(group, mapName string, tree predicate.Tree) trial {
	return trial{question{Map: mapName, Predicate: must(tree.MarshalBinary())}, tree, group, tree.String()}
}

// sqlTrial leaves the parsing to each side.
func sqlTrial(mapName, text string) trial {
	data := []byte("\x00\x00\x00\x00\xff\xff\xff\xfe\x01\xff\xff\xff\xec\x00\x00\x00\x00")
	data = append(binary.BigEndian.AppendUint32(data, uint32(len(text))), text...)
	return trial{question{Map: mapName, Predicate: data}, must(predicate.Parse(data)), "SQL", text}
}

func randomTrials() (trials []trial) {
	random := rand.New(rand.NewPCG(*seed, 0))
	for range *cases {
		switch g, choice := newGenerator(random), random.IntN(30); {
		case choice < 10:
			trials = append(trials, sqlTrial(g.mapName, g.sql(3)))
		case choice == 10:
			trials = append(trials, treeTrial("mismatch", g.mapName, g.mismatch()))
		case choice == 11:
			trials = append(trials, treeTrial("partition", g.mapName, predicate.Partition(g.Int32N(mapSize), g.tree(1))))
		default:
			trials = append(trials, treeTrial("tree", g.mapName, g.tree(3)))
		}
	}
	for _, class := range []string{
		"java.lang.Object", "java.lang.Number", "java.lang.Comparable", "java.lang.Integer", "java.lang.Long", "java.lang.String",
		"java.lang.CharSequence", "java.util.UUID", "java.math.BigDecimal", "com.hazelcast.core.HazelcastJsonValue",
	} {
		trials = append(trials, treeTrial("instance", "mixed", predicate.InstanceOf(class)))
	}
	return trials
}

func TestAgainstHazelcast(t *testing.T) {
	trials := randomTrials()
	var questions []question
	for _, trial := range trials {
		questions = append(questions, trial.question)
	}
	for _, d := range differences {
		questions = append(questions, d.question)
	}
	for _, p := range projections {
		questions = append(questions, p.question)
	}
	r := askMember(t, questions)

	t.Run("predicates", func(t *testing.T) { checkTrials(t, r, trials) })
	for i, d := range differences {
		t.Run(d.group, func(t *testing.T) { d.check(t, r, r.Answers[len(trials)+i]) })
	}
	t.Run("projections", func(t *testing.T) {
		for i, p := range projections {
			p.check(t, r, r.Answers[len(trials)+len(differences)+i])
		}
		t.Logf("%d projections", len(projections))
	})
}

func checkTrials(t *testing.T, r *response, trials []trial) {
	indexes := map[string]*mapIndexes{}
	for name := range r.Maps {
		indexes[name] = r.indexAll(name)
	}
	counts, failures := map[string]int{}, 0
	for i, trial := range trials {
		theirs := r.Answers[i]
		ours, err := r.filter(trial, everyRef)
		if plan := predicate.NewPlan(trial.tree, indexes[trial.Map].attributes); plan != nil && err == nil {
			counts["also by index"]++
			if indexed, err := r.filter(trial, plan.Candidates(indexes[trial.Map].indexes, nil)); !slices.Equal(indexed, ours) {
				t.Errorf("%s: %q: a scan selects %v, but the index %v, %v", trial.Map, trial.text, ours, indexed, err)
			}
		}
		counts[trial.group]++
		switch {
		case (err != nil) != (theirs.Error != "") || !slices.Equal(ours, theirs.Selected):
			t.Errorf("%s: %q: %s", trial.Map, trial.text, r.contrast(trial, ours, err, theirs))
			if failures++; failures == 20 {
				t.FailNow()
			}
		case err != nil && trial.group != "mismatch":
			t.Errorf("%s: %q: both fail: %v", trial.Map, trial.text, err)
		case err != nil:
			counts["refused by both"]++
		case 0 < len(ours) && len(ours) < mapSize:
			counts["selecting some"]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%-16s %d", name, counts[name])
	}
	if counts["selecting some"] < len(trials)/2 {
		t.Error("most predicates select all entries or none, which shows little")
	}
}

var everyRef = func() (refs []uint64) {
	for ref := range uint64(mapSize) {
		refs = append(refs, ref)
	}
	return refs
}()

// filter returns the positions, among the candidates, of the entries that match.
func (r *response) filter(trial trial, candidates []uint64) (selected []int, err error) {
	matcher := must(predicate.NewMatcher(trial.tree, r.schemas))
	for _, ref := range candidates {
		entry := r.Maps[trial.Map][ref]
		if matched, err := matcher.Match(entry.Key, entry.Value); err != nil {
			return nil, err
		} else if matched {
			selected = append(selected, int(ref))
		}
	}
	return selected, nil
}

func (r *response) contrast(trial trial, ours []int, err error, theirs answer) string {
	summary := fmt.Sprintf("Ramjet selects %d (error %v), Hazelcast %d (error %q)", len(ours), err, len(theirs.Selected), theirs.Error)
	for i, entry := range r.Maps[trial.Map] {
		if slices.Contains(ours, i) != slices.Contains(theirs.Selected, i) {
			return fmt.Sprintf("%s; first at %d, %v", summary, i, must(hzwire.ValueOf(entry.Value)))
		}
	}
	return summary
}

type mapIndexes struct {
	attributes []string
	indexes    []*predicate.Index
}

func (r *response) indexAll(mapName string) *mapIndexes {
	all := new(mapIndexes)
	for _, a := range attributesOf[mapName] {
		index := must(predicate.NewIndex(a.path, r.schemas))
		for ref, entry := range r.Maps[mapName] {
			index.Add(entry.Key, entry.Value, uint64(ref))
		}
		all.attributes, all.indexes = append(all.attributes, a.path), append(all.indexes, index)
	}
	return all
}

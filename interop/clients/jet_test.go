//go:build interop

package clients

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestJetReadsRamjet(t *testing.T) {
	t.Parallel()
	const count = 3000
	c, want := startCluster(t, nil), map[string][]string{}
	g := c.members[2].Grid()
	note := func(item string, sources ...string) {
		for _, source := range sources {
			want[source] = append(want[source], item)
		}
	}
	put := func(id int64, o order) string {
		must(t, g.Map[int64, order]("orders").Set(t.Context(), id, o))
		must(t, g.Cache[int64, order]("orders").Set(t.Context(), id, o))
		entry := fmt.Sprint(id, "=", o.Item)
		note(entry, "map-journal", "cache-journal", "entries", "events")
		return entry
	}
	for id := range int64(count) {
		o := orderOf(id)
		entry := put(id, o)
		must(t, g.List[order]("orders").Append(t.Context(), o))
		note(entry, "map", "cache")
		note(o.Item, "list")
		note(fmt.Sprintf("[%d, %s]", id, o.Item), "attributes")
		if o.Item == "item1" {
			note(entry, "where")
		}
		if id < 100 {
			note(fmt.Sprint(id), "attribute")
		}
	}

	cmd := java(t, "peers.ServerJet", c.address(), fmt.Sprint(count))
	in, out, got := ok(cmd.StdinPipe()), bufio.NewScanner(ok(cmd.StdoutPipe())), map[string][]string{}
	cmd.Stderr = t.Output()
	must(t, cmd.Start())
	for out.Scan() {
		source, item, _ := strings.Cut(out.Text(), " ")
		if got[source] = append(got[source], item); source == "suspended" {
			// The journals move to other members while Jet is away.
			for n := range int64(count) {
				put(n%10, order{n, fmt.Sprint("change", n)})
			}
			c.join(t)
			must(t, c.members[1].Close())
			must(t, in.Close())
		}
	}
	must(t, cmd.Wait())

	if refusal := strings.Join(got["lambda"], ""); !strings.Contains(refusal, "predicate is a Java lambda") {
		t.Errorf("a journal's filter that only starts from alwaysTrue gave %q", refusal)
	}
	// The sort is stable, so the order of the list, and of each key's events, is compared too.
	byKey := func(a, b string) int { return strings.Compare(strings.Split(a, "=")[0], strings.Split(b, "=")[0]) }
	for source := range want {
		if source != "list" {
			slices.SortStableFunc(got[source], byKey)
			slices.SortStableFunc(want[source], byKey)
		}
		if !slices.Equal(got[source], want[source]) {
			t.Errorf("%s gave %d items, want %d: %.300s", source, len(got[source]), len(want[source]), fmt.Sprint(got[source]))
		}
	}
}

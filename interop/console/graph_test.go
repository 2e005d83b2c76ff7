//go:build interop

package console_test

import (
	"cmp"
	"fmt"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// sprawl has over 20 stages, with forks, merges, a join, and an edge that passes many stages by.
func sprawl(p *ramjet.Pipeline) {
	same := func(n int) int { return n }
	step := func(s ramjet.Stage[int], names ...string) ramjet.Stage[int] {
		for _, name := range names {
			s = s.Map(same).Named(name)
		}
		return s
	}
	web := step(p.ReadFrom(repeating("web", 1)), "parse web")
	app := step(p.ReadFrom(repeating("app", 1)), "parse app", "upgrade the schema of events from old versions of the app")
	all := step(web.Merge(app), "validate")
	table := step(p.ReadFrom(source.Items(1)), "parse table")
	joined := all.HashJoin(table, same, same, func(n, _ int) int { return n }).Named("enrich")
	var branches []ramjet.Stage[int]
	for i := range 3 {
		branches = append(branches, step(joined, fmt.Sprint("score ", i), fmt.Sprint("rank ", i)))
	}
	branches[0].WriteTo(sink.Discard[int]())
	step(branches[1].Merge(branches[2], web).Rebalance(), "audit", "format").WriteTo(sink.Discard[int]())
	app.WriteTo(sink.Discard[int]())
}

func TestALargeGraphStaysReadable(t *testing.T) {
	s := serve(t, ramjet.Config{})
	s.submit(ramjet.JobConfig{Name: "sprawl"}, sprawl)
	page := open(t, s.url+"#/jobs/sprawl")
	page.until(`document.querySelectorAll(".stage").length >= 20 && find(".stage .shares", "%")`)
	page.saveAs("sprawl")
	for _, width := range []int64{1280, 380} {
		page.do(chromedp.EmulateViewport(width, 800))
		page.check("no stages or labels overlap", `[...document.querySelectorAll(".stage, .edge")].map((e) => e.getBoundingClientRect())
			.every((a, i, all) => all.slice(0, i).every((b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top))`)
		page.check("names are legible", `parseFloat(getComputedStyle(find(".stage .name")).fontSize) >= 10.5`)
		page.check("only the graph scrolls sideways", `document.documentElement.scrollWidth <= innerWidth`)
	}
}

func TestACompletedJobKeepsItsGraph(t *testing.T) {
	s := serve(t, ramjet.Config{})
	s.submit(ramjet.JobConfig{Name: "batch", Guarantee: core.NoGuarantee}, func(p *ramjet.Pipeline) {
		same := func(n int) int { return n }
		numbers := p.ReadFrom(source.Items("1", "2", "x")).TryMap(strconv.Atoi).DeadLetters(sink.Discard[core.DeadLetter]())
		numbers.GroupBy(same).Join(numbers.GroupBy(same), join.Inner(), func(key int, _, _ join.Side[int]) int { return key }).
			Named("self-join").Sort(cmp.Compare[int]).WriteTo(sink.Discard[int]())
	})
	page := open(t, s.url+"#/jobs/batch")
	page.sees(".title .badge", "Completed")
	page.sees(".stage", "self-join")
	page.sees(".edge", "dead letters")
	page.until(`find($0).textContent === "3"`, itemsRead)
	page.sees(".tiles .warning", "Dead letters1")
	page.check("it has no buttons, and no chart of snapshots", `!find(".title button, [aria-label=Snapshots]")`)
	page.saveAs("completed")
}

// Seeded random graphs go through the page's own module, which must keep boxes apart and have edges lead downwards.
func TestLayoutOfRandomGraphs(t *testing.T) {
	page := open(t, serve(t, ramjet.Config{}).url)
	faults := page.eval[[]string](`import("./lib/layout.js").then(({ layOut }) => Array.from({ length: 100 }, (_, seed) => {
		let state = seed + 1;
		const below = (n) => (state = (state * 48271) % 2147483647) % n;
		const nodes = Array.from({ length: 1 + below(25) }, (_, id) => ({ id, width: 250, height: 60 }));
		const edges = nodes.slice(1).flatMap(({ id }) =>
			Array.from({ length: below(3) }, () => ({ from: below(id), to: id, width: 60 + below(80), height: 18 })));
		const layout = layOut(nodes, edges);
		const boxes = [...layout.nodes, ...layout.edges.map(({ label }) => label)];
		const apart = (a, b) => Math.abs(a.x - b.x) >= (a.width + b.width) / 2 || Math.abs(a.y - b.y) >= (a.height + b.height) / 2;
		const inside = (box) => box.x >= box.width / 2 && box.x + box.width / 2 <= layout.width && box.y + box.height / 2 <= layout.height;
		return [
			!boxes.every((a, i) => boxes.slice(0, i).every((b) => apart(a, b))) && "boxes overlap",
			!boxes.every(inside) && "a box is outside",
			!edges.every(({ from, to }) => layout.nodes[from].y < layout.nodes[to].y) && "an edge leads up",
		].filter(Boolean).map((fault) => "seed " + seed + ": " + fault);
	}).flat())`)
	for _, fault := range faults {
		t.Error(fault)
	}
}

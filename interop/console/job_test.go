//go:build interop

package console_test

import (
	"errors"
	"math"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/window"
)

const (
	markup = `<img src=x onerror="console.error('ran')">`
	// itemsRead selects the count of the items that a job has read.
	itemsRead = ".tiles > :first-child b"
)

type note struct {
	ID   int64
	Text string
}

// notes is a job that has a stage named <script>, a counter, and items with markup and a number that a float cannot hold.
func notes(p *ramjet.Pipeline) {
	seen := p.Counter("<b>seen</b>")
	p.ReadFrom(repeating("notes", note{math.MaxInt64, markup})).
		Peek(func(note) { seen.Add(1) }).Named("<script>").
		WriteTo(sink.Discard[note]())
}

func (s *site) checkStatus(job *ramjet.Job, want string) {
	s.t.Helper()
	if info, err := job.Info(s.t.Context()); err != nil || info.Status != want {
		s.t.Errorf("the job is %q (%v), want %q", info.Status, err, want)
	}
}

func TestCountsMoveAndButtonsManageTheJob(t *testing.T) {
	s := serve(t, ramjet.Config{})
	page := open(t, s.url, "409")
	page.sees(".empty", "no jobs")
	job := s.submit(ramjet.JobConfig{Name: "notes", SnapshotInterval: time.Hour}, notes)
	page.press("td a", "notes")
	page.seesChange(itemsRead)
	page.seesChange("[aria-label=Counters] dd")
	page.until(`/^[1-9].*\/s$/.test(find(".stage", "<script>").querySelector(".rate").textContent)`)
	page.until(`/Busy \d+%Back-pressured \d+%Idle \d+%/.test(find(".stage", "<script>").textContent)`)
	page.until(`find("[aria-label=Throughput] .line")?.getBBox().width > 0`)
	page.focus("[aria-label=Throughput] .plot", "")
	page.do(chromedp.KeyEvent(kb.ArrowLeft))
	page.sees("[aria-label=Throughput] .cursor", "")

	page.press("main button", "Cancel")
	page.sees("dialog[open]", "Cancel “notes”?")
	page.saveAs("confirm")
	page.do(chromedp.KeyEvent(kb.Escape))
	page.seesNo("dialog")
	s.checkStatus(job, ramjet.StatusRunning)

	page.confirm("Suspend")
	page.sees(".title .badge", "Suspended")
	page.seesNo("dialog")
	s.checkStatus(job, ramjet.StatusSuspended)
	page.check("the focus is on Resume", `document.activeElement.textContent === "Resume"`)
	page.saveAs("suspended")
	page.confirm("Resume")
	page.sees(".title .badge", "Running")
	page.seesNo("dialog")
	page.seesChange(itemsRead) // the count starts afresh
	page.seesChange(itemsRead)

	for _, step := range [][2]string{{"Snapshot", "Committed"}, {"Restart", "Epoch"}} {
		label, figure := step[0], step[1]
		before := page.eval[string](`find(".facts div", $0).textContent`, figure)
		page.confirm(label)
		page.seesNo("dialog")
		page.until(`find(".facts div", $0).textContent !== $1`, figure, before)
	}
	page.sees("[aria-label=Snapshots]", "Longest pause")

	export := func() {
		page.press("main button", "Export")
		page.fill("name", "before upgrade"+kb.Enter)
	}
	export()
	page.seesNo("dialog")
	page.saveAs("exported")
	export()
	page.sees("dialog [role=alert]", "before upgrade")
	page.press("dialog button", "Go back")
	page.seesNo("dialog")

	page.confirm("Cancel")
	page.sees(".title .badge", "Cancelled")
	s.checkStatus(job, ramjet.StatusCancelled)

	page.seesNo("dialog")
	page.press("nav a", "Snapshots")
	page.sees("td", "before upgrade")
	page.saveAs("snapshots")
	page.confirm("Delete")
	page.sees(".empty", "no exported snapshots")
}

func TestNamesAndItemsAreText(t *testing.T) {
	const name = "a/b?c#d%e " + markup
	s := serve(t, ramjet.Config{})
	s.submit(ramjet.JobConfig{Name: name}, notes)
	page := open(t, s.url)
	page.press("td a", name)
	page.sees("h1", name)
	page.sees(".stage .name", "<script>")
	page.sees("[aria-label=Counters] dt", "<b>seen</b>")

	// A click misses if the diagnosis above the graph changes its height just then.
	for attempt := 0; attempt < 20 && !page.eval[bool](`location.hash.includes("?edge=")`); attempt++ {
		page.do(chromedp.Click(chromedp.CSS(`.edge[title^="<script>"]`)))
	}
	page.sees(".inspector h2", "<script> → ")
	page.sees(".samples li", `{"ID": 9223372036854775807, "Text": "`+strings.ReplaceAll(markup, `"`, `\"`)+`"}`)
	page.check("no markup has become an element", `!find("main script, main img")`)
	page.saveAs("markup")

	page.do(chromedp.Reload())
	page.sees(".samples li", "9223372036854775807")
	page.do(chromedp.KeyEvent(kb.Escape))
	page.seesNo(".inspector")
	page.check("the focus is back on the edge", `document.activeElement.matches(".edge")`)

	page.do(chromedp.Navigate(s.url + "?deep#/jobs/" + url.PathEscape(name) + "?stage=%3Cscript%3E"))
	page.sees(".inspector", "<script>")
	page.sees(".inspector", "Processors running")
}

func TestItNamesThePartitionThatHoldsWindowsBack(t *testing.T) {
	s := serve(t, ramjet.Config{})
	var first time.Time
	clicks := ticking("clicks", 5*time.Millisecond, []string{"north", "south"}, func(partition string, at time.Time) (int, bool) {
		if partition == "south" && first.IsZero() {
			first = at
		}
		return 1, partition == "north" || at.Equal(first)
	})
	s.submit(ramjet.JobConfig{Name: "clicks"}, func(p *ramjet.Pipeline) {
		p.ReadFrom(clicks).WithNativeTimestamps(0, ramjet.IdleAfter(0)).
			Window(window.Tumbling(time.Second)).Aggregate(aggregate.Count[int]()).
			WriteTo(sink.Discard[window.Result[int64]]())
	})
	page := open(t, s.url)
	page.sees("td .warning", "south")
	page.press("td a", "clicks")
	page.until(`/south.*clicks.*windows back since.*\d\d:\d\d:\d\d/.test(find(".diagnosis .warning .headline")?.textContent)`)
	page.sees(".stage.warning", "holds time back")
}

func TestItShowsTheCauseOfAFailure(t *testing.T) {
	s := serve(t, ramjet.Config{})
	s.submit(ramjet.JobConfig{Name: "doomed", Retries: -1}, func(p *ramjet.Pipeline) {
		p.ReadFrom(repeating("lines", "x")).
			TryMap(func(string) (int, error) { return 0, errors.New("no price in " + markup) }).Named("parse").
			WriteTo(sink.Discard[int]())
	})
	page := open(t, s.url)
	page.sees("td .badge", "Failed")
	page.sees("td .note", "no price in "+markup)
	page.press("td a", "doomed")
	page.sees(".cause .headline", "The job has failed in parse")
	page.sees(".cause pre", "no price in "+markup)
	page.sees(".stage.bad", "parse")
	page.saveAs("failed")
}

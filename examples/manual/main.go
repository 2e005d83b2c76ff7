// Manual is the program that docs/tutorial.md builds: it counts a site's hits by page and minute.
// Its tests run the manual's other Go samples too, and check that the pages quote them exactly.
package main

import (
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/cli"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

// A Hit is one request for a page.
type Hit struct {
	Page string
	At   time.Time
}

// A Count is a page's hits in one minute.
type Count = window.Keyed[string, int64]

func perMinute(hits ramjet.Stage[Hit]) ramjet.Stage[Count] {
	return hits.
		GroupBy(func(h Hit) string { return h.Page }).
		Window(window.Tumbling(time.Minute)).
		Aggregate(aggregate.Count[Hit]()).Named("per minute")
}

// Args become the job's flags.
type Args struct {
	In  string `required:"" help:"The directory of hits, in JSON Lines."`
	Out string `required:"" help:"The directory for the counts."`
}

var traffic = ramjet.Define("traffic", func(p *ramjet.Pipeline, args Args) error {
	hits := p.ReadFrom(source.FileWatcher(args.In).From(source.FromOldest).JSONLines[Hit]()).
		WithTimestamps(func(h Hit) time.Time { return h.At }, 5*time.Second)
	perMinute(hits).WriteTo(sink.JSONLines[Count](args.Out))
	return nil
})

func main() { cli.Main(traffic) }

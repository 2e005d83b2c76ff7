package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

// Args are the directories of the logs and of the output.
type Args struct{ In, Out string }

// A Hit is a request that nginx has answered.
type Hit struct {
	Route string
	At    time.Time
	Took  time.Duration
}

// Nginx keeps each route's 99th percentile of the last minute in the map "p99", and reports
// the routes that have had no request for five minutes. Each member reads its own logs.
var Nginx = ramjet.Define("nginx", func(p *ramjet.Pipeline, a Args) error {
	bad, rejects := p.Side[core.DeadLetter]()
	rejects.WriteTo(sink.JSONLines[core.DeadLetter](filepath.Join(a.Out, "bad")))

	routes := p.ReadFrom(source.FileWatcher(a.In).Glob("*access.log").PerMember().From(source.FromOldest)).DeadLetters(bad).
		TryMap(parse).DeadLetters(bad).
		WithTimestamps(func(h Hit) time.Time { return h.At }, 5*time.Second,
			ramjet.IdleAfter(10*time.Second), ramjet.AdvanceWhenIdle(), ramjet.MaxAhead(time.Hour)).DeadLetters(bad).
		GroupBy(func(h Hit) string { return h.Route })

	routes.Window(window.Tumbling(time.Minute)).
		Aggregate(aggregate.Quantiles(func(h Hit) time.Duration { return h.Took }, .99)).Named("p99").
		Map(func(w window.Keyed[string, []time.Duration]) grid.Entry[string, time.Duration] {
			return grid.Entry[string, time.Duration]{Key: w.Key, Value: w.Value[0]}
		}).
		WriteTo(sink.Map[string, time.Duration]("p99"))

	routes.Process(postponeAlarm, raiseAlarm).Named("quiet").WriteTo(sink.Lines(filepath.Join(a.Out, "quiet")))
	return nil
})

// parse reads a line of the format '$time_iso8601 $uri $request_time'.
func parse(line string) (h Hit, err error) {
	f := strings.Fields(line)
	if len(f) != 3 {
		return h, fmt.Errorf("the line has %d fields, not 3", len(f))
	}
	if h.At, err = time.Parse(time.RFC3339, f[0]); err != nil {
		return h, err
	}
	h.Route = f[1]
	h.Took, err = time.ParseDuration(f[2] + "s")
	return h, err
}

// An alarm is a route's state: the time at which it counts as quiet.
type alarm = ramjet.Cell[string, time.Time, string]

func postponeAlarm(a *alarm, h Hit) {
	a.CancelTimer(a.State)
	a.State = h.At.Add(5 * time.Minute)
	a.SetTimer(a.State)
}

func raiseAlarm(a *alarm) {
	if !a.Draining() { // the end of the input fires every timer
		a.Emit(a.Key + " is quiet")
	}
	a.Clear()
}

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

type logStatsArgs struct {
	In      string        `required:"" placeholder:"DIR" help:"The directory to watch."`
	Glob    string        `placeholder:"'*access*log'" help:"Which of its files to read."`
	OnlyNew bool          `help:"Skip the lines that are already there."`
	Window  time.Duration `placeholder:"1m" help:"The time that each result covers."`
	Lag     time.Duration `placeholder:"10s" help:"How far out of order a line may be."`
	Out     string        `placeholder:"DIR" help:"Write JSON Lines here, and bad lines to bad/ in it, and not to standard output and the log."`
}

// A request is a line of an access log.
type request struct {
	Client, Path string
	At           time.Time
	Status       int
	Bytes        int64
}

// traffic is what a window's requests add up to.
type traffic struct {
	Start    time.Time        `json:"start"`
	End      time.Time        `json:"end"`
	Requests int64            `json:"requests"`
	Bytes    int64            `json:"bytes"`
	Clients  int              `json:"clients"`
	Statuses map[string]int64 `json:"statuses"`
	TopPaths []pathCount      `json:"topPaths"`
}

type pathCount struct {
	Path     string `json:"path"`
	Requests int64  `json:"requests"`
}

const topPaths = 10

var logStats = ramjet.Define("logstats", func(p *ramjet.Pipeline, a logStatsArgs) error {
	if a.In == "" {
		return errors.New("--in must name a directory")
	}
	from, lag := source.FromOldest, cmp.Or(a.Lag, 10*time.Second)
	if a.OnlyNew {
		from = source.FromCurrent
	}
	bad, rejects := p.Side[core.DeadLetter]()
	stats := p.ReadFrom(source.FileWatcher(a.In).Glob(cmp.Or(a.Glob, "*access*log")).From(from)).DeadLetters(bad).
		TryMap(parseRequest).Named("parse").DeadLetters(bad).
		WithTimestamps(func(r request) time.Time { return r.At }, lag,
			ramjet.IdleAfter(lag), ramjet.AdvanceWhenIdle(), ramjet.MaxAhead(24*time.Hour)).DeadLetters(bad).
		Window(window.Tumbling(cmp.Or(a.Window, time.Minute))).
		Aggregate(addUpRequests).Named("traffic").
		Map(func(w window.Result[traffic]) traffic {
			w.Value.Start, w.Value.End = w.Start, w.End
			return w.Value
		})
	if a.Out == "" {
		stats.TryMap(func(t traffic) (string, error) {
			line, err := json.Marshal(t)
			return string(line), err
		}).WriteTo(sink.Writer[string](os.Stdout))
		rejects.WriteTo(sink.Logger[core.DeadLetter]())
	} else {
		stats.WriteTo(sink.JSONLines[traffic](a.Out))
		rejects.WriteTo(sink.JSONLines[core.DeadLetter](filepath.Join(a.Out, "bad")))
	}
	return nil
}).Help("Follow access logs, and add up each minute's requests.")

var addUpRequests = aggregate.MapResult(
	aggregate.Both(
		aggregate.Both(countBy(func(r request) string { return r.Path }), countBy(func(r request) int { return r.Status })),
		aggregate.Both(countBy(func(r request) string { return r.Client }), aggregate.Sum(func(r request) int64 { return r.Bytes }))),
	func(all aggregate.Pair[aggregate.Pair[map[string]int64, map[int]int64], aggregate.Pair[map[string]int64, int64]]) traffic {
		paths, statuses, clients, bytes := all.First.First, all.First.Second, all.Second.First, all.Second.Second
		t := traffic{Bytes: bytes, Clients: len(clients), Statuses: map[string]int64{}}
		for status, n := range statuses {
			t.Requests, t.Statuses[strconv.Itoa(status)] = t.Requests+n, n
		}
		for path, n := range paths {
			t.TopPaths = append(t.TopPaths, pathCount{path, n})
		}
		slices.SortFunc(t.TopPaths, func(a, b pathCount) int {
			return cmp.Or(cmp.Compare(b.Requests, a.Requests), strings.Compare(a.Path, b.Path))
		})
		t.TopPaths = t.TopPaths[:min(len(t.TopPaths), topPaths)]
		return t
	})

func countBy[K comparable](key func(request) K) aggregate.Op[request, map[K]int64] {
	return aggregate.GroupingBy(key, aggregate.Count[request]())
}

// commonLogFormat is also how a line of the combined format begins. Apache may put a virtual host first.
var commonLogFormat = regexp.MustCompile(`^(?:\S+:\d+ )?(\S+) \S+ .+? \[([^\]]+)\] "((?:[^"\\]|\\.)*)" (\d{3}) (\d{1,18}|-)(?: |$)`)

func parseRequest(line string) (r request, err error) {
	fields := commonLogFormat.FindStringSubmatch(line)
	if fields == nil {
		return r, errors.New("the line is in neither the common nor the combined log format")
	}
	r.Client, r.Path = fields[1], "-" // unless the client has sent a request line
	if words := strings.Fields(fields[3]); len(words) > 1 {
		r.Path, _, _ = strings.Cut(words[1], "?")
	}
	r.Status, _ = strconv.Atoi(fields[4])
	r.Bytes, _ = strconv.ParseInt(fields[5], 10, 64) // a dash is 0
	r.At, err = time.Parse("02/Jan/2006:15:04:05 -0700", fields[2])
	return r, err
}

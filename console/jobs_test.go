package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/metrics"
)

func TestAJobsLife(t *testing.T) {
	s, ctx := newSite(t, ramjet.Config{Name: "one"}), t.Context()
	if me, members := ok(s.WhoAmI(ctx)), ok(s.Members(ctx)); !me.Open || me.Member != "one" || len(members) != 1 || !members[0].Coordinator {
		t.Errorf("got %+v and %+v", me, members)
	}
	if def := ok(s.Definitions(ctx))[0]; def.Summary != ticks.Summary() || string(def.Args) != `{"Every":0,"StuckAt":0,"Stage":"","Key":""}` {
		t.Errorf("got %+v", def)
	}

	const name = "a/../b?<é> %"
	job := ok(s.Submit(ctx, api.Submission{Definition: "ticks", Name: name, Guarantee: "at-least-once", Args: json.RawMessage(`{"every": "25ms"}`)}))
	if job.Name != name || job.Status != "running" || job.Definition != "ticks" || job.Guarantee != "at-least-once" {
		t.Errorf("got %+v", job)
	}
	eventually(t, "items flow", func() bool {
		status := ok(s.Status(ctx, name))
		return status.Rates.In > 0 && status.Rates.Out > 0 && !status.Watermark.IsZero() && status.Diagnosis.Holdback != "" && status.Diagnosis.Bottleneck != ""
	})
	edges := ok(s.Metrics(ctx, name)).Edges
	edge := edges[slices.IndexFunc(edges, func(e metrics.Edge) bool { return e.From == "see" })].ID
	eventually(t, "there is a sample", func() bool {
		return slices.ContainsFunc(ok(s.Samples(ctx, name, edge)), func(s metrics.Sample) bool { return s.Item == "7" })
	})
	eventually(t, "there is a history", func() bool { return len(ok(s.History(ctx, name, time.Time{}))) > 0 })
	wantError(t, failure(s.Samples(ctx, name, 99)), api.NotFound, "edge 99")

	if after := ok(s.Do(ctx, name, api.Snapshot)).Snapshots; after.Count <= job.Snapshots.Count || after.At.IsZero() {
		t.Errorf("got %+v", after)
	}
	if got := ok(s.Do(ctx, name, api.Suspend)); got.Status != "suspended" {
		t.Errorf("got %+v", got)
	}
	wantError(t, failure(s.Do(ctx, name, api.Snapshot)), api.Conflict, "not executing")
	must(t, s.ExportSnapshot(ctx, name, ".."))
	wantError(t, s.ExportSnapshot(ctx, name, ".."), api.Conflict, "already")
	for _, action := range []api.Action{api.Resume, api.Restart} {
		epoch := ok(s.Status(ctx, name)).Epoch
		ok(s.Do(ctx, name, action))
		eventually(t, "it executes again", func() bool { return ok(s.Metrics(ctx, name)).Epoch > epoch })
	}

	waited := make(chan api.Job)
	go func() { waited <- ok(s.Wait(ctx, name)) }()
	ok(s.Do(ctx, name, api.Cancel))
	if got := <-waited; got.Status != "cancelled" {
		t.Errorf("got %+v", got)
	}
	ok(s.Submit(ctx, api.Submission{Definition: "ticks", FromSnapshot: "..", Args: json.RawMessage(`{"Every": 25000000}`)}))
	if got := fmt.Sprint(ok(s.Snapshots(ctx)), len(ok(s.Jobs(ctx)))); got != "[{..}] 2" {
		t.Errorf("got %s", got)
	}
	must(t, s.DeleteSnapshot(ctx, ".."))
	wantError(t, s.DeleteSnapshot(ctx, ".."), api.NotFound, `".."`)
}

func TestWaitGivesTheEndOrTheCause(t *testing.T) {
	s, ctx := newSite(t, ramjet.Config{}), t.Context()
	ok(s.Submit(ctx, api.Submission{Definition: "numbers", Args: json.RawMessage(`{"items": [9007199254740993]}`)}))
	if job := ok(s.Wait(ctx, "numbers")); job.Status != "completed" || ok(s.member.Grid().List[int]("numbers").Get(ctx, 0)) != 1<<53+1 {
		t.Errorf("got %+v", job)
	}
	ok(s.Submit(ctx, api.Submission{Definition: "numbers", Retries: -1, Args: json.RawMessage(`{"items": [-1]}`)}))
	if job := ok(s.Wait(ctx, "numbers")); job.Status != "suspended" || job.FailedStage != "check" || !strings.Contains(job.Cause, "it is negative") {
		t.Errorf("got %+v", job)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	s, ctx := newSite(t, ramjet.Config{}), t.Context()
	ok(s.Submit(ctx, api.Submission{Definition: "ticks", Name: "taken"}))
	for _, c := range []struct {
		request, body string
		kind          api.Kind
		want          string
	}{
		{"POST /jobs", ``, api.BadRequest, "not valid"},
		{"POST /jobs", `[]`, api.BadRequest, "the whole is not a valid"},
		{"POST /jobs", `{"definition": "ticks", "retry": 1}`, api.BadRequest, `no field "retry"`},
		{"POST /jobs", `{"definition": "tocks"}`, api.NotFound, `it has ["ticks" "numbers"]`},
		{"POST /jobs", `{"definition": "ticks", "guarantee": "most"}`, api.BadRequest, "at-least-once"},
		{"POST /jobs", `{"definition": "ticks", "retryDelay": "-1s"}`, api.BadRequest, "negative"},
		{"POST /jobs", `{"definition": "ticks", "args": {"evry": 1}}`, api.BadRequest, `arguments: there is no field "evry"`},
		{"POST /jobs", `{"definition": "ticks", "args": {"every": "soon"}}`, api.BadRequest, `"every" is not a valid time.Duration`},
		{"POST /jobs", `{"definition": "ticks", "args": {"key": "[redacted]"}}`, api.BadRequest, `"key" is not a valid access.Secret`},
		{"POST /jobs", `{"definition": "ticks", "fromSnapshot": "x"}`, api.NotFound, `snapshot "x"`},
		{"POST /jobs", `{"definition": "ticks", "name": "taken", "args": {"stuckAt": 1}}`, api.Conflict, "other arguments"},
		{"POST /jobs", `{"definition": "ticks", "name": "` + strings.Repeat("n", 5000) + `"}`, api.BadRequest, "name"},
		{"POST /jobs", strings.Repeat(" ", maxSubmissionBytes+1), api.TooLarge, "1048576 bytes"},
		{"GET /jobs/absent", ``, api.NotFound, `job "absent"`},
		{"GET /jobs/%FF", ``, api.NotFound, `job "\xff"`},
		{"GET /jobs/taken/history?after=noon", ``, api.BadRequest, "RFC 3339"},
		{"GET /jobs/taken/edges/-1/samples", ``, api.BadRequest, "edge"},
		{"GET /jobs/taken/cancel", ``, api.NotFound, "no route GET"},
		{"PUT /maps/m/entry", `{"key": "k"}`, api.BadRequest, "value is missing"},
		{"GET /maps/m/entry", ``, api.BadRequest, "key is missing"},
		{"GET /maps/%FF/tail", ``, api.BadRequest, "not UTF-8"},
		{"GET /maps/m/tail?contents=maybe", ``, api.BadRequest, "true or false"},
		{"POST /maps/m/query", `{"limit": 10001}`, api.BadRequest, "10000"},
		{"POST /maps/m/query", `{"where": "` + strings.Repeat("(", 50_000) + `"}`, api.BadRequest, "deep"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		_, text := s.raw(method, api.Prefix+path, c.body)
		var got api.Failure
		if json.Unmarshal([]byte(text), &got) != nil || got.Error == nil || got.Error.Kind != c.kind || !strings.Contains(got.Error.Message, c.want) {
			t.Errorf("%s %.100s: got %.300s, want %s with %s", c.request, c.body, text, c.kind, c.want)
		}
	}
}

func TestArgumentsHaveTheDefaultsOfTheirFlags(t *testing.T) {
	t.Setenv("TOP_N", "99")
	type Common struct {
		Window time.Duration `default:"5s"`
	}
	type args struct {
		Common
		Out  string   `required:""`
		TopN int      `default:"3" env:"TOP_N"`
		Tags []string `default:"a,b" json:"labels"`
	}
	for text, want := range map[string]string{
		`{"out": "o"}`: "{{5s} o 3 [a b]} <nil>",
		`{"out": "", "top-n": 0, "labels": ["c"], "window": "1m"}`: "{{1m0s}  0 [c]} <nil>",
		``: `"Out" is required`,
	} {
		var got args
		if err := fillArguments([]byte(text), &got); !strings.Contains(fmt.Sprint(got, " ", err), want) {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestArgumentsAppearNowhere(t *testing.T) {
	s := newSite(t, ramjet.Config{})
	var seen strings.Builder
	for _, args := range []string{`{"key": "s3cret"}`, `{"key": "s3cret!"}`, `{"every": "s3cret"}`, `{"stuckAt": "s3cret"}`, `{"key": "s3cret\q"}`} {
		_, text := s.raw(http.MethodPost, api.Prefix+"/jobs", `{"definition": "ticks", "name": "mine", "args": `+args+`}`)
		seen.WriteString(text)
	}
	ok(s.Do(t.Context(), "mine", api.Cancel))
	for _, r := range routes() {
		if method, path, _ := requestFor(r); method == http.MethodGet && r.timeout != unlimited {
			_, text := s.raw(method, path, "")
			seen.WriteString(text)
		}
	}
	if all := seen.String() + s.log.String(); strings.Contains(all, "s3cret") {
		t.Error(all)
	}
}

func TestAnyTimeAndTextCanBeSent(t *testing.T) {
	var got metrics.Stage
	must(t, json.Unmarshal(ok(marshalLine(metrics.Stage{Name: "\xff", Watermark: time.UnixMilli(1 << 60)})), &got))
	if got.Name != "\ufffd" || got.Watermark.Year() != 9999 {
		t.Errorf("got %+v", got)
	}
}

package console

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/api"
)

// expected is written apart from the routes, so that a slip in either shows. It has what a request needs if
// each wildcard is "mine". Those that are "public" need no credentials, and those with nothing any that are right.
var expected = map[string]string{
	"/": "public", "/api/": "public", "GET /healthz": "public", "GET /readyz": "public",
	"GET /metrics": "cluster:read", "GET /members": "cluster:read", "GET /backup": "cluster:manage", "POST /restore": "cluster:manage",
	"GET /whoami": "", "GET /definitions": "", "GET /jobs": "", "GET /snapshots": "", "GET /maps": "",
	"POST /jobs":      "job:ticks:submit job:new:submit",
	"GET /jobs/{job}": "job:mine:read", "GET /jobs/{job}/metrics": "job:mine:read",
	"GET /jobs/{job}/history": "job:mine:read", "GET /jobs/{job}/wait": "job:mine:read",
	"GET /jobs/{job}/edges/{edge}/samples": "job:mine:sample",
	"POST /jobs/{job}/cancel":              "job:mine:manage", "POST /jobs/{job}/suspend": "job:mine:manage",
	"POST /jobs/{job}/resume": "job:mine:manage", "POST /jobs/{job}/restart": "job:mine:manage",
	"POST /jobs/{job}/snapshot":           "job:mine:manage",
	"POST /jobs/{job}/exports/{snapshot}": "job:mine:manage snapshot:mine:write",
	"DELETE /snapshots/{snapshot}":        "snapshot:mine:write",
	"GET /maps/{map}/entry":               "map:mine:read", "POST /maps/{map}/query": "map:mine:read", "GET /maps/{map}/tail": "map:mine:read",
	"PUT /maps/{map}/entry": "map:mine:write", "DELETE /maps/{map}/entry": "map:mine:write",
}

var allPermissions = strings.Fields(`cluster:read cluster:manage job:ticks:submit job:new:submit job:mine:read job:mine:sample
	job:mine:submit job:mine:manage snapshot:mine:read snapshot:mine:write map:mine:read map:mine:write`)

// guardedSite has a job, a snapshot and a map that are called "mine". Its principals are named by their tokens: root,
// nobody, "all but P" for each permission, and "only P Q" for the needs of each route.
func guardedSite(t *testing.T) site {
	var cfg ramjet.Config
	add := func(token string, permissions ...string) {
		if !slices.ContainsFunc(cfg.Principals, func(p access.Principal) bool { return string(p.Token) == token }) {
			name := fmt.Sprint("user", len(cfg.Principals))
			cfg.Principals = append(cfg.Principals, access.Principal{Name: name, Token: access.Secret(token), Password: password, Permissions: permissions})
		}
	}
	add(root, "*")
	add(nobody)
	for i, p := range allPermissions {
		add("all but "+p, append(slices.Concat(allPermissions[:i], allPermissions[i+1:]), "job:other:*", "map:other:*", "snapshot:other:*")...)
	}
	for _, needs := range expected {
		add(strings.TrimSpace("only "+needs), strings.Fields(needs)...)
	}
	s := newSite(t, cfg)
	ok(s.Submit(t.Context(), api.Submission{Definition: "ticks", Name: "mine", SnapshotInterval: 1 << 50}))
	must(t, s.ExportSnapshot(t.Context(), "mine", "mine"))
	must(t, s.member.Grid().Map[string, int]("mine").Set(t.Context(), "k", 1))
	return s
}

// requestFor returns a request that would succeed, and most likely change something, if it were let in.
func requestFor(r route) (method, path, body string) {
	method, path, found := strings.Cut(r.pattern, " ")
	if !found {
		method, path = http.MethodGet, r.pattern
	}
	path = strings.NewReplacer("{job}", "mine", "{map}", "mine", "{snapshot}", "mine", "{edge}", "0").Replace(path)
	bodies := map[string]string{"jobs": `{"definition": "ticks", "name": "new"}`, "entry": `{"key": "k", "value": 2}`, "query": "{}"}
	return method, path + `?key="k"`, bodies[path[strings.LastIndex(path, "/")+1:]]
}

func needsOf(t *testing.T, r route) string {
	needs, listed := expected[strings.Replace(r.pattern, api.Prefix, "", 1)]
	if !listed {
		t.Fatalf("the test does not know what %s needs", r.pattern)
	}
	return needs
}

func basic(name, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password))
}

func TestEveryRouteRefusesMissingWrongAndInsufficientCredentials(t *testing.T) {
	s := guardedSite(t)
	state := func() string {
		var jobs []string
		for _, job := range ok(s.Jobs(t.Context())) {
			jobs = append(jobs, fmt.Sprint(job.Name, job.Status, job.Epoch, job.Snapshots.Count))
		}
		return fmt.Sprint(jobs, ok(s.Snapshots(t.Context())), ok(s.Maps(t.Context())), ok(s.Query(t.Context(), "mine", api.Query{})))
	}
	before := state()
	if len(routes()) != len(expected) {
		t.Errorf("there are %d routes, and the test knows %d", len(routes()), len(expected))
	}
	for _, r := range routes() {
		needs := needsOf(t, r)
		if needs == "public" {
			continue
		}
		refused := map[string]api.Kind{}
		for _, wrong := range []string{"", "Bearer", "Bearer " + root[:len(root)-1], "Bearer " + password, root, basic("user0", root), basic("user0", ""), basic("", password)} {
			refused[wrong] = api.Unauthenticated
		}
		for _, need := range strings.Fields(needs) {
			refused["Bearer "+nobody], refused[basic("user1", password)], refused["Bearer all but "+need] = api.Denied, api.Denied, api.Denied
		}
		method, path, body := requestFor(r)
		for authorization, want := range refused {
			answer, text := s.raw(method, path, body, "Authorization", authorization)
			var got api.Failure
			if json.Unmarshal([]byte(text), &got) != nil || got.Error == nil || got.Error.Kind != want || answer.StatusCode != want.Status() {
				t.Errorf("%s with %q: got %s %s, want %s", r.pattern, authorization, answer.Status, text, want)
			}
		}
	}
	if after := state(); after != before {
		t.Errorf("the member had %s, and now has %s", before, after)
	}
	if log := s.log.String(); strings.Contains(log, password) || strings.Contains(log, "all but") || !strings.Contains(log, "caller=user1") {
		t.Errorf("the log must name callers, and not their secrets:\n%s", log)
	}
}

func TestEveryRouteAdmitsWhoHasJustWhatItNeeds(t *testing.T) {
	s := guardedSite(t)
	ok(s.Do(t.Context(), "mine", api.Cancel)) // so that a wait ends
	for _, r := range routes() {
		method, path, body := requestFor(r)
		request := ok(http.NewRequest(method, s.URL+path, strings.NewReader(body)))
		if needs := needsOf(t, r); needs != "public" {
			request.Header.Set("Authorization", "Bearer only "+needs)
		}
		answer := ok(http.DefaultClient.Do(request))
		must(t, answer.Body.Close())
		if code := answer.StatusCode; code == http.StatusUnauthorized || code == http.StatusForbidden || code >= 500 {
			t.Errorf("%s: got %s", r.pattern, answer.Status)
		}
	}
}

func TestListsShowOnlyWhatTheCallerMayRead(t *testing.T) {
	s, ctx := guardedSite(t), t.Context()
	for token, want := range map[string]string{
		root: "2 1 1 1", nobody: "0 0 0 0", "all but job:ticks:submit": "0 1 1 1", "all but job:mine:read": "1 0 1 1",
		"all but snapshot:mine:read": "1 1 0 1", "all but map:mine:read": "1 1 1 0",
	} {
		c := s.as(token)
		if got := fmt.Sprint(len(ok(c.Definitions(ctx))), len(ok(c.Jobs(ctx))), len(ok(c.Snapshots(ctx))), len(ok(c.Maps(ctx)))); got != want {
			t.Errorf("%s sees %s definitions, jobs, snapshots and maps; want %s", token, got, want)
		}
		c.Close()
	}

	manager := s.as("only job:mine:manage")
	if job := ok(manager.Do(ctx, "mine", api.Snapshot)); job.Definition != "" || job.Snapshots.Count != 0 || fmt.Sprint(job.May) != "[manage]" {
		t.Errorf("one who may not read the job got %+v", job)
	}
	byPassword := &api.Client{URL: s.URL, Name: "user1", Password: password}
	if me := ok(byPassword.WhoAmI(ctx)); me.Name != "user1" || me.Open {
		t.Errorf("got %+v", me)
	}
	wantError(t, failure(byPassword.Submit(ctx, api.Submission{Definition: "absent"})), api.Denied, "job:absent:submit")
	wantError(t, failure(byPassword.Status(ctx, "absent")), api.Denied, "job:absent:read")
}

func TestASubmitterNeedsWhatTheJobsStagesDo(t *testing.T) {
	s := newSite(t, ramjet.Config{Principals: []access.Principal{{Name: "ann", Token: root, Permissions: []string{"job:*:*"}}}})
	wantError(t, failure(s.Submit(t.Context(), api.Submission{Definition: "numbers"})), api.Denied, "list:numbers:write")
	wantError(t, failure(s.Submit(t.Context(), api.Submission{Definition: "ticks", FromSnapshot: "x"})), api.Denied, "snapshot:x:read")
	if jobs := ok(s.Jobs(t.Context())); len(jobs) != 0 {
		t.Errorf("got %v", jobs)
	}
}

func TestOtherWebPagesCannotUseAnOpenConsole(t *testing.T) {
	s := newSite(t, ramjet.Config{})
	for _, r := range routes() {
		method, path, body := requestFor(r)
		foreign := [][]string{{"Host", "rebound.example"}, {"Host", "localhost.example:80"}, {"Host", "127.0.0.1.example"}}
		if !r.public {
			foreign = append(foreign, []string{"Origin", "http://other.example"}, []string{"Origin", "null"}, []string{"Origin", "http://127.0.0.1:1"},
				[]string{"Sec-Fetch-Site", "cross-site"}, []string{"Sec-Fetch-Site", "same-site"})
		}
		for _, header := range foreign {
			if answer, text := s.raw(method, path, body, header...); answer.StatusCode != http.StatusForbidden {
				t.Errorf("%s with %v: got %s %s", r.pattern, header, answer.Status, text)
			}
		}
	}
	for _, header := range [][]string{{"Host", "localhost:9"}, {"Host", "[::1]:9"}, {"Sec-Fetch-Site", "same-origin"}, {"Origin", strings.TrimSuffix(s.URL, "/ops")}} {
		if answer, text := s.raw(http.MethodGet, api.Prefix+"/jobs", "", header...); text != "[]\n" {
			t.Errorf("with %v got %s %s", header, answer.Status, text)
		}
	}
	preflight, _ := s.raw(http.MethodOptions, api.Prefix+"/jobs", "", "Origin", "http://other.example", "Access-Control-Request-Method", "POST")
	page, html := s.raw(http.MethodGet, "", "")
	if preflight.Header.Get("Access-Control-Allow-Origin") != "" || !strings.Contains(page.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'") {
		t.Errorf("got the headers %v and %v", preflight.Header, page.Header)
	}
	if page.Request.URL.Path != "/ops/" || !strings.Contains(html, "<html") {
		t.Errorf("the prefix led to %v, which has %.100s", page.Request.URL, html)
	}
}

func TestOnlyAConsoleWithPrincipalsIsServedThroughAProxy(t *testing.T) {
	open, guarded := newSite(t, ramjet.Config{}), guardedSite(t)
	for _, header := range []string{"Forwarded", "X-Forwarded-For", "X-Real-IP", "Via"} {
		for s, want := range map[site]int{open: http.StatusForbidden, guarded: http.StatusOK} {
			if answer, text := s.raw(http.MethodGet, api.Prefix+"/jobs", "", "Authorization", "Bearer "+root, header, "somewhere"); answer.StatusCode != want {
				t.Errorf("with %s got %s %s, want %d", header, answer.Status, text, want)
			}
		}
	}
}

// The requests only claim their addresses, so that the test listens on nothing but loopback.
func TestBeyondLoopback(t *testing.T) {
	open, guarded := newSite(t, ramjet.Config{}), guardedSite(t)
	const near, far = "127.0.0.1:80", "192.0.2.1:80"
	for _, c := range []struct {
		site           site
		path           string
		ours, theirs   string
		overTLS, works bool
	}{
		{open, "/metrics", near, near, false, true},
		{open, "/metrics", far, far, true, false},
		{open, "/metrics", far, near, false, false},
		{open, "/metrics", near, far, false, false},
		{open, "/healthz", far, far, false, false},
		{guarded, "/metrics", near, near, false, true},
		{guarded, "/metrics", far, far, false, false},
		{guarded, "/metrics", far, far, true, true},
		{guarded, "/healthz", far, far, false, true},
	} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.ours)))
		r, w := httptest.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+c.path, nil), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+root)
		if r.RemoteAddr = c.theirs; c.overTLS {
			r.TLS = &tls.ConnectionState{}
		}
		if c.site.handler.ServeHTTP(w, r); w.Code != map[bool]int{true: http.StatusOK, false: http.StatusForbidden}[c.works] {
			t.Errorf("%+v: got %d %.200s", c, w.Code, w.Body)
		}
	}
}

func TestTheManualHasEveryRoute(t *testing.T) {
	manual := string(ok(os.ReadFile("../docs/console.md")))
	for pattern := range expected {
		_, path, _ := strings.Cut(pattern, " ")
		if action := strings.TrimPrefix(path, "/jobs/{job}/"); !strings.Contains(manual, path) && !strings.Contains(manual, "`"+action+"`") {
			t.Errorf("it lacks %s", pattern)
		}
	}
}

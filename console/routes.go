package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/api"
)

// A route is a request that the console answers, and the terms on which it does. [Handler.guarded] enforces them.
type route struct {
	pattern string
	serve   func(*call) error

	// A public route needs no credentials, and tells nothing of the member's jobs or data.
	public bool
	// needs has the permissions for the things that the path names.
	needs []need
	// each is the permission for a thing that the path does not name: an item of a list, or what a body asks for.
	each need

	// timeout is requestTimeout by default. atOnce bounds the requests that are served together, unless it is 0.
	timeout time.Duration
	atOnce  int
	// A detached request goes on if its caller hangs up or the console closes.
	detached bool
	// refusal is the kind of an error that does not say what kind it is. The default is Internal.
	refusal api.Kind
}

// A need is a permission for whatever a wildcard of the path names.
type need struct {
	wildcard   string
	permission func(name string, a access.Action) access.Permission
	action     access.Action
}

func (n need) of(name string) access.Permission { return n.permission(name, n.action) }

func onJob(a access.Action) need      { return need{"job", access.Job, a} }
func onMap(a access.Action) need      { return need{"map", access.Map, a} }
func onSnapshot(a access.Action) need { return need{"snapshot", access.Snapshot, a} }

func onCluster(a access.Action) need {
	return need{"", func(_ string, a access.Action) access.Permission { return access.Cluster(a) }, a}
}

const (
	requestTimeout = 30 * time.Second
	// changeTimeout is for what may take a snapshot, or read one.
	changeTimeout = 10 * time.Minute
	unlimited     = time.Duration(-1)
)

func routes() []route {
	const (
		get    = http.MethodGet + " " + api.Prefix
		post   = http.MethodPost + " " + api.Prefix
		put    = http.MethodPut + " " + api.Prefix
		remove = http.MethodDelete + " " + api.Prefix
	)
	readJob, readMap, writeMap := []need{onJob(access.Read)}, []need{onMap(access.Read)}, []need{onMap(access.Write)}
	readCluster, manageCluster := []need{onCluster(access.Read)}, []need{onCluster(access.Manage)}

	// These are detached because a job that is halting gives up its last snapshot when the context ends.
	action := func(name api.Action, do jobAction) route {
		return route{
			pattern: post + "/jobs/{job}/" + string(name), serve: answering(do.serve), needs: []need{onJob(access.Manage)},
			timeout: changeTimeout, detached: true, refusal: api.Conflict,
		}
	}
	return []route{
		{pattern: "/", serve: (*call).servePage, public: true},
		{pattern: "/api/", serve: (*call).noRoute, public: true},
		{pattern: "GET /healthz", serve: answering((*call).health), public: true},
		{pattern: "GET /readyz", serve: answering((*call).readiness), public: true},
		{pattern: "GET /metrics", serve: (*call).scrape, needs: readCluster, atOnce: 16},

		{pattern: get + "/whoami", serve: answering((*call).whoAmI)},
		{pattern: get + "/definitions", serve: answering((*call).definitions), each: onJob(access.Submit)},
		{pattern: post + "/jobs", serve: answering((*call).submit), each: onJob(access.Submit), timeout: changeTimeout, refusal: api.BadRequest},
		{pattern: get + "/jobs", serve: answering((*call).jobs), each: onJob(access.Read)},
		{pattern: get + "/jobs/{job}", serve: answering((*call).status), needs: readJob},
		{pattern: get + "/jobs/{job}/metrics", serve: answering((*call).jobMetrics), needs: readJob},
		{pattern: get + "/jobs/{job}/history", serve: answering((*call).jobHistory), needs: readJob},
		{pattern: get + "/jobs/{job}/wait", serve: answering((*call).wait), needs: readJob},
		{pattern: get + "/jobs/{job}/edges/{edge}/samples", serve: answering((*call).samples), needs: []need{onJob(access.Sample)}},
		action(api.Cancel, (*ramjet.Job).Cancel),
		action(api.Suspend, (*ramjet.Job).Suspend),
		action(api.Resume, (*ramjet.Job).Resume),
		action(api.Restart, (*ramjet.Job).Restart),
		action(api.Snapshot, (*ramjet.Job).Snapshot),

		{
			pattern: post + "/jobs/{job}/exports/{snapshot}", serve: answering((*call).export),
			needs: []need{onJob(access.Manage), onSnapshot(access.Write)}, timeout: changeTimeout, refusal: api.Conflict,
		},
		{pattern: get + "/snapshots", serve: answering((*call).snapshots), each: onSnapshot(access.Read)},
		{pattern: remove + "/snapshots/{snapshot}", serve: answering((*call).deleteSnapshot), needs: []need{onSnapshot(access.Write)}},

		{pattern: get + "/maps", serve: answering((*call).maps), each: onMap(access.Read)},
		{pattern: get + "/maps/{map}/entry", serve: answering((*call).getEntry), needs: readMap, atOnce: 64, refusal: api.BadRequest},
		{pattern: put + "/maps/{map}/entry", serve: answering((*call).setEntry), needs: writeMap, atOnce: 64, refusal: api.BadRequest},
		{pattern: remove + "/maps/{map}/entry", serve: answering((*call).deleteEntry), needs: writeMap, atOnce: 64, refusal: api.BadRequest},
		{pattern: post + "/maps/{map}/query", serve: answering((*call).query), needs: readMap, atOnce: 8, refusal: api.BadRequest},
		{pattern: get + "/maps/{map}/tail", serve: (*call).tail, needs: readMap, timeout: unlimited, atOnce: 32, refusal: api.BadRequest},

		{pattern: get + "/members", serve: answering((*call).members), needs: readCluster},
		{pattern: get + "/backup", serve: (*call).backup, needs: manageCluster, timeout: unlimited, atOnce: 2},
		{pattern: post + "/restore", serve: answering((*call).restore), needs: manageCluster, timeout: unlimited, atOnce: 2},
	}
}

func (r route) timeLimit() time.Duration { return cmp.Or(r.timeout, requestTimeout) }

// isAudited reports whether the route changes something, or takes a backup.
func (r route) isAudited() bool {
	return strings.HasPrefix(r.pattern, http.MethodPost) && r.each.action == access.Submit ||
		slices.ContainsFunc(r.needs, func(n need) bool { return n.action == access.Write || n.action == access.Manage })
}

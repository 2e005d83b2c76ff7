package main

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/console"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/freeport"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store/jetstream"
)

var shout = ramjet.Define("shout", func(p *ramjet.Pipeline, dir string) error {
	p.ReadFrom(source.Files(dir)).Map(strings.ToUpper).WriteTo(sink.Lines("out"))
	return nil
})

func TestDurableJob(t *testing.T) {
	t.Chdir(t.TempDir())
	appendTo(t, "logs/a.log", "hello\n")
	ctx := t.Context()
	check(t, func() error {
		member, err := ramjet.Start(ctx, ramjet.Config{Store: jetstream.Embedded{Dir: "data"}})
		if err != nil {
			return err
		}
		job, err := member.Submit(ctx, shout, "logs", ramjet.JobConfig{})
		if err == nil {
			err = job.Wait(ctx)
		}
		return errors.Join(err, member.Close())
	}())
	want(t, contents(t, "out/*"), "HELLO\n")
}

func TestCluster(t *testing.T) {
	if testing.Short() {
		t.Skip("the last peer waits half a minute to leave")
	}
	t.Chdir(t.TempDir())
	t.Setenv("CLUSTER_SECRET", "sixteen characters or more")
	ctx, peers := t.Context(), []string{freeport.Address(), freeport.Address(), freeport.Address()}
	members, failures := make([]*ramjet.Member, len(peers)), make([]error, len(peers))
	var all sync.WaitGroup
	for i, name := range []string{"a", "b", "c"} {
		all.Go(func() {
			// peers has the host:port of all three storage peers, and this is number i.
			member, err := ramjet.Start(ctx, ramjet.Config{
				Name:  name,
				Store: jetstream.Embedded{Dir: "data-" + name, Listen: peers[i], Peers: peers, Secret: os.Getenv("CLUSTER_SECRET")},
				Jobs:  []ramjet.Definition{shout},
			})
			members[i], failures[i] = member, err
		})
	}
	all.Wait()
	check(t, errors.Join(failures...))
	for _, member := range members {
		defer func() { _ = member.Close() }() // the last has no majority to leave
	}
	await(t, "three members", func() bool { return len(members[0].Members()) == len(peers) })
}

func TestGridAndBackup(t *testing.T) {
	type Person struct {
		Name string
		Age  int
	}
	ctx, member, fresh := t.Context(), newMember(t, ramjet.Config{}), newMember(t, ramjet.Config{})
	adults, err := func() ([]grid.Entry[int, Person], error) {
		people := member.Grid().Map[int, Person]("people")
		if err := people.Set(ctx, 1, Person{Name: "Ann", Age: 34}); err != nil {
			return nil, err
		}
		return people.Query(ctx, query.GreaterOrEqual("Age", 18))
	}()
	check(t, err)
	want(t, adults, "[{1 {Ann 34}}]")

	check(t, func() error {
		var backup bytes.Buffer                             // or a file
		if err := member.Backup(ctx, &backup); err != nil { // while jobs and writes go on
			return err
		}
		return fresh.Restore(ctx, &backup) // the jobs that were running go on
	}())
	ann, _, err := fresh.Grid().Map[int, Person]("people").Get(ctx, 1)
	check(t, err)
	want(t, ann, "{Ann 34}")
}

func TestPrincipalsAndConsole(t *testing.T) {
	t.Setenv("OPS_TOKEN", "a long and random token")
	t.Setenv("SHOP_PASSWORD", "a long and random password")
	ctx := t.Context()
	member, err := ramjet.Start(ctx, ramjet.Config{Principals: []access.Principal{
		{Name: "ops", Token: access.Secret(os.Getenv("OPS_TOKEN")), Permissions: []string{"*"}},
		{Name: "shop", Password: access.Secret(os.Getenv("SHOP_PASSWORD")), Permissions: []string{"map:orders-*:*", "job:*:read"}},
	}})
	started(t, member, err)

	mux := http.NewServeMux()
	handler := console.New(member, console.Options{})
	defer handler.Close()
	mux.Handle("/ramjet/", http.StripPrefix("/ramjet", handler)) // or serve it at the root

	server := httptest.NewServer(mux)
	defer server.Close()
	for route, status := range map[string]string{"jobs": "200 OK", "members": "403 Forbidden"} {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+"/ramjet/api/v1/"+route, nil)
		check(t, err)
		request.SetBasicAuth("shop", os.Getenv("SHOP_PASSWORD"))
		answer, err := server.Client().Do(request)
		check(t, err)
		check(t, answer.Body.Close())
		want(t, answer.Status, status)
	}
}

func TestCounters(t *testing.T) {
	validate := ramjet.Define("validate", func(p *ramjet.Pipeline, all []Order) error {
		orders := p.ReadFrom(source.Items(all...))
		rejected := p.Counter("rejected") // or Context.Counter, in a source, sink or processor
		valid := orders.Filter(func(o Order) bool {
			if o.Cents <= 0 {
				rejected.Add(1)
			}
			return o.Cents > 0
		})
		valid.WriteTo(sink.Discard[Order]())
		return nil
	})
	job, err := newMember(t, ramjet.Config{}).Submit(t.Context(), validate, []Order{{Cents: 5}, {}, {}}, ramjet.JobConfig{})
	check(t, err)
	check(t, job.Wait(t.Context()))
	figures, err := job.Metrics(t.Context())
	check(t, err)
	want(t, figures.Counters, "map[rejected:2]")
}

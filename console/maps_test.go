package console

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/api"
)

type order struct {
	Cents int64
	Note  string
}

func key(text string) api.Key { return api.Key{JSON: api.Literal(text)} }

func TestMaps(t *testing.T) {
	s, ctx := newSite(t, ramjet.Config{}), t.Context()
	orders := s.member.Grid().Map[int64, order]("a/b")
	for i := range int64(150) {
		must(t, orders.Set(ctx, i, order{i, "old"}))
	}
	const large, value = "9007199254740993", `{"Cents":9223372036854775807,"Note":"<&>"}`
	ok(s.Set(ctx, "a/b", api.Entry{Key: api.Literal(large), Value: json.RawMessage(value)}))
	if got, _, err := orders.Get(ctx, 1<<53+1); got != (order{1<<63 - 1, "<&>"}) {
		t.Errorf("got %v, %v", got, err)
	}
	if got := fmt.Sprintf("%s", ok(s.Get(ctx, "a/b", key(large)))); got != "{"+large+" int64 "+value+" order}" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(ok(s.Maps(ctx))); got != "[{a/b 151}]" {
		t.Errorf("got %s", got)
	}
	for q, want := range map[api.Query]string{
		{}: "100 true", {Limit: 151}: "151 false", {Where: "cents < 3"}: "3 false", {Where: "cents < 3", Limit: 2}: "2 true", {Where: "note = x"}: "0 false",
	} {
		if found := ok(s.Query(ctx, "a/b", q)); fmt.Sprint(len(found.Entries), found.More) != want {
			t.Errorf("%+v: got %d and %v, want %s", q, len(found.Entries), found.More, want)
		}
	}
	wantError(t, failure(s.Query(ctx, "a/b", api.Query{Where: "price > 1"})), api.BadRequest, "Cents, Note")
	wantError(t, failure(s.Get(ctx, "a/b", key("ann"))), api.BadRequest, "does not fit int64")
	must(t, s.Delete(ctx, "a/b", key(large)))
	wantError(t, s.Delete(ctx, "a/b", key(large)), api.NotFound, large)
}

func TestSizesAreLimited(t *testing.T) {
	s, ctx := newSite(t, ramjet.Config{}), t.Context()
	large := s.member.Grid().Map[int, string]("large")
	for i := range 3 {
		must(t, large.Set(ctx, i, strings.Repeat("x", maxResultBytes/3+1)))
	}
	if found := ok(s.Query(ctx, "large", api.Query{})); len(found.Entries) != 2 || !found.More {
		t.Errorf("got %d entries", len(found.Entries))
	}
	must(t, large.Set(ctx, 0, strings.Repeat("x", maxEntryBytes)))
	wantError(t, failure(s.Get(ctx, "large", key("0"))), api.TooLarge, "8388608 bytes")

	unknownLength := io.MultiReader(strings.NewReader(strings.Repeat(" ", maxQueryBytes+1)))
	answer := ok(http.Post(s.URL+api.Prefix+"/maps/large/query", "application/json", unknownLength))
	if must(t, answer.Body.Close()); answer.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("got %s", answer.Status)
	}
}

func TestTail(t *testing.T) {
	s, ctx := newSite(t, ramjet.Config{}), t.Context()
	m := s.member.Grid().Map[string, string]("m")
	must(t, m.Set(ctx, "k", "first"))
	next, stop := iter.Pull2(s.Tail(ctx, "m", true))
	defer stop()
	want := func(want string) {
		t.Helper()
		if e, err, _ := next(); fmt.Sprintf("%s %s %s %s", e.Kind, e.Key, e.Old, e.New) != want {
			t.Fatalf("got %s, %v; want %s", e, err, want)
		}
	}
	want(`added "k" null "first"`)

	fromNow := ok(http.Get(s.URL + api.Prefix + "/maps/m/tail"))
	defer func() { _ = fromNow.Body.Close() }()
	must(t, m.Set(ctx, "k", ""))
	want(`updated "k" "first" ""`)
	for lines := bufio.NewScanner(fromNow.Body); lines.Scan(); {
		if lines.Text() != "" {
			if !strings.HasPrefix(lines.Text(), `{"kind":"updated","key":"k","old":"first","new":"",`) {
				t.Errorf("got %s", lines.Text())
			}
			break
		}
	}
	must(t, m.Delete(ctx, "k"))
	want(`removed "k" "" null`)

	s.handler.Close()
	_, err, _ := next()
	wantError(t, err, api.Unavailable, "the console has closed")
}

func TestStreamsAreLimitedAndFreed(t *testing.T) {
	s := newSite(t, ramjet.Config{})
	ctx, hangUp := context.WithCancel(t.Context())
	open := func(ctx context.Context) int {
		return ok(http.DefaultClient.Do(ok(http.NewRequestWithContext(ctx, http.MethodGet, s.URL+api.Prefix+"/maps/m/tail", nil)))).StatusCode
	}
	for range 32 {
		if code := open(ctx); code != http.StatusOK {
			t.Fatalf("got %d", code)
		}
	}
	for _, err := range s.Tail(ctx, "m", false) {
		wantError(t, err, api.Unavailable, "32 such requests")
	}
	hangUp()
	eventually(t, "there is room again", func() bool { return open(t.Context()) == http.StatusOK })
}

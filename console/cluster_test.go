package console

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/store"
)

func (s site) scrape() string {
	_, text := s.raw(http.MethodGet, "/metrics", "")
	return text
}

func TestAnyMemberOfAClusterAnswersForAll(t *testing.T) {
	ctx, shared := t.Context(), store.NewMemory().Shared()
	var sites []site
	for _, name := range []string{"a", "b", "c"} {
		sites = append(sites, newSite(t, ramjet.Config{Name: name, Store: shared}))
	}
	for _, s := range sites {
		eventually(t, "all are ready", func() bool { return s.Ready(ctx) == nil && len(ok(s.Members(ctx))) == 3 })
	}
	ok(sites[1].Submit(ctx, api.Submission{Definition: "numbers", Args: json.RawMessage(`{"items": [1, 2, 3]}`)}))
	ok(sites[2].Wait(ctx, "numbers"))
	ok(sites[2].Submit(ctx, api.Submission{Definition: "ticks"}))
	eventually(t, "a member that is not the coordinator has rates", func() bool {
		return ok(sites[1].Status(ctx, "ticks")).Rates.In > 0 && len(ok(sites[1].History(ctx, "ticks", time.Time{}))) > 0
	})
	wantError(t, failure(sites[1].Status(ctx, "absent")), api.NotFound, "absent")
	wantError(t, failure(sites[1].Do(ctx, "numbers", api.Resume)), api.Conflict, "completed")

	must(t, sites[0].member.Grid().Map[int32, order]("m").Set(ctx, 0, order{}))
	for i := range 20 {
		ok(sites[1].Set(ctx, "m", api.Entry{Key: api.Literal(fmt.Sprint(i)), Value: json.RawMessage(`{"cents": 5, "note": ""}`)}))
	}
	if found := ok(sites[2].Query(ctx, "m", api.Query{Where: "cents = 5"})); len(found.Entries) != 20 {
		t.Errorf("got %d entries", len(found.Entries))
	}

	all := sites[0].scrape() + sites[1].scrape() + sites[2].scrape()
	for line, want := range map[string]int{
		"ramjet_member_info{": 3, "go_goroutines ": 3, "ramjet_member_coordinator 1\n": 1, "ramjet_members 3\n": 1,
		`ramjet_map_entries{map="m"} 20`: 1, `ramjet_job_counter_total{counter="seen",job_name="numbers"} 3`: 1,
		`ramjet_stage_items_out_total{job_name="numbers",stage="check"} 3`: 1,
	} {
		if got := strings.Count(all, "\n"+line); got != want {
			t.Errorf("the members have %q %d times, want %d", line, got, want)
		}
	}

	must(t, sites[0].member.Close())
	wantError(t, sites[0].Ready(ctx), api.Unavailable, "not ready")
	eventually(t, "another member gives the cluster's figures", func() bool {
		return strings.Contains(sites[1].scrape()+sites[2].scrape(), `ramjet_job_status{job_name="ticks",status="running"} 1`)
	})
}

func TestPrometheus(t *testing.T) {
	s, ctx := newSite(t, ramjet.Config{Name: "\xfe"}), t.Context()
	odd := ramjet.Define("odd", func(p *ramjet.Pipeline, _ struct{}) error {
		p.Counter("\xfe").Add(1)
		p.Counter("\xff").Add(2)
		return ticks.Invoke().Build(p)
	})
	job := ok(s.member.Submit(ctx, odd, struct{}{}, ramjet.JobConfig{Name: "a\"\n"}))
	ok(s.member.Submit(ctx, ticks, tickArgs{Stage: "\xff"}, ramjet.JobConfig{}))
	must(t, ok(s.member.Submit(ctx, numbers, struct{ Items []int }{[]int{1}}, ramjet.JobConfig{})).Wait(ctx))
	must(t, s.member.Grid().Map[int, int]("m").Set(ctx, 1, 1))
	must(t, job.Snapshot(ctx))

	documented := regexp.MustCompile(`ramjet_[a-z_]+`).FindAllString(string(ok(os.ReadFile("../docs/console.md"))), -1)
	var text string
	eventually(t, "all that the manual lists is there", func() bool {
		text = s.scrape()
		for _, name := range documented {
			if !strings.Contains(text, "# TYPE "+name+" ") {
				return false
			}
		}
		return strings.Contains(text, "ramjet_job_watermark_lag_seconds")
	})
	for _, match := range regexp.MustCompile(`# TYPE (ramjet_\S+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(strings.Join(documented, " ")+" ", match[1]+" ") {
			t.Errorf("the manual lacks %s", match[1])
		}
	}
	for _, want := range []string{
		`ramjet_job_counter_total{counter="\"\\xfe\"",job_name="a\"\n"} 1`, `ramjet_job_counter_total{counter="\"\\xff\"",job_name="a\"\n"} 2`,
		`stage="\"see\\xff\""`, "ramjet_scrape_complete 1",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("there is no %s in\n%s", want, text)
		}
	}
}

func TestHealthAndReadiness(t *testing.T) {
	s := newSite(t, ramjet.Config{Store: store.NewMemory()})
	codes := func() string {
		health, _ := s.raw(http.MethodGet, "/healthz", "")
		ready, _ := s.raw(http.MethodGet, "/readyz", "")
		return fmt.Sprint(health.StatusCode, ready.StatusCode)
	}
	eventually(t, "the member is healthy and ready", func() bool { return codes() == "200 200" })
	must(t, s.member.Close())
	eventually(t, "it is neither", func() bool { return codes() == "503 503" })
}

func TestBackupAndRestore(t *testing.T) {
	from, to, ctx := newSite(t, ramjet.Config{}), newSite(t, ramjet.Config{}), t.Context()
	must(t, from.member.Grid().Map[string, order]("m").Set(ctx, "k", order{1, "kept"}))
	ok(from.Submit(ctx, api.Submission{Definition: "ticks"}))
	ok(from.Do(ctx, "ticks", api.Suspend))
	var backup bytes.Buffer
	must(t, from.Backup(ctx, &backup))

	wantError(t, to.Restore(ctx, bytes.NewReader(backup.Bytes()[:backup.Len()-1])), api.BadRequest, "backup")
	wantError(t, from.Restore(ctx, bytes.NewReader(backup.Bytes())), api.Conflict, "not empty")
	must(t, to.Restore(ctx, &backup))
	if got := fmt.Sprintf("%s %s", ok(to.Get(ctx, "m", key("k"))).Value, ok(to.Status(ctx, "ticks")).Status); got != `{"Cents":1,"Note":"kept"} suspended` {
		t.Errorf("got %s", got)
	}

	noise := make([]byte, 1<<20)
	ok(rand.Read(noise))
	must(t, from.member.Grid().Map[int, []byte]("noise").Set(ctx, 0, noise))
	must(t, from.Backup(ctx, &backup))
	wantError(t, newSite(t, ramjet.Config{}).Restore(ctx, &backup), api.TooLarge, "1048576 bytes")
}

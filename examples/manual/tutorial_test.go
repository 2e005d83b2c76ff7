package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/freeport"
	"github.com/ramjet/ramjet/ramjettest"
	"github.com/ramjet/ramjet/source"
)

func Example_windows() {
	ctx := context.Background()
	noon := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	hits := ramjet.NewPipeline().
		ReadFrom(source.Items(Hit{"/", noon}, Hit{"/", noon.Add(70 * time.Second)}, Hit{"/", noon.Add(10 * time.Second)})).
		WithTimestamps(func(h Hit) time.Time { return h.At }, 5*time.Second)
	for count, err := range perMinute(hits).All(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(count.Start.Format("15:04"), count.Key, count.Value)
	}
	// Output:
	// 12:00 / 2
	// 12:01 / 1
}

func TestDriver(t *testing.T) {
	noon := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	d := ramjettest.New(t)
	hits, send := d.Input(func(h Hit) time.Time { return h.At })
	take := d.Output(perMinute(hits))

	send(Hit{"/", noon}, Hit{"/", noon.Add(time.Second)})
	d.Restart() // snapshot, encode, restore
	d.AdvanceTo(noon.Add(time.Minute))
	if counts := take(); len(counts) != 1 || counts[0].Value != 2 {
		t.Errorf("got %v", counts)
	}
}

// TestCommands follows the tutorial's shell session, with its input and output, on a port of its own.
func TestCommands(t *testing.T) {
	page := contents(t, root+"docs/tutorial.md")
	quoted := func(text string) string {
		if !strings.Contains(page, text) {
			t.Fatalf("the tutorial does not have %q", text)
		}
		return text
	}
	program, err := os.Executable()
	check(t, err)
	t.Chdir(t.TempDir())
	console := freeport.Address()
	command := func(line string) *exec.Cmd {
		args := strings.Fields(strings.ReplaceAll(quoted(line), "127.0.0.1:8701", console))
		cmd := exec.CommandContext(t.Context(), program, args[1:]...)
		cmd.Env, cmd.Stderr = []string{asProgram + "=tutorial", "RAMJET_SERVER=" + console}, t.Output()
		return cmd
	}
	start := func(line string) (kill func()) {
		cmd := command(line)
		check(t, cmd.Start())
		kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		t.Cleanup(kill)
		return kill
	}
	const run = "./site run traffic --in in --out out --data-dir data --snapshot-interval 1s --console 127.0.0.1:8701"

	check(t, os.Mkdir("in", 0o700))
	kill := start(run)
	appendTo(t, "in/hits.jsonl", quoted(`{"page": "/", "at": "2026-03-02T12:00:10Z"}
{"page": "/", "at": "2026-03-02T12:00:40Z"}
{"page": "/cart", "at": "2026-03-02T12:01:10Z"}
`))
	first := quoted(`{"Start":"2026-03-02T12:00:00Z","End":"2026-03-02T12:01:00Z","Key":"/","Value":2,"Early":false}` + "\n")
	await(t, "the first minute", func() bool { return contents(t, "out/*") != "" })
	want(t, contents(t, "out/*"), first)

	kill()
	appendTo(t, "in/hits.jsonl", quoted(`{"page": "/cart", "at": "2026-03-02T12:01:30Z"}
{"page": "/", "at": "2026-03-02T12:02:10Z"}
`))
	start(run)
	second := quoted(`{"Start":"2026-03-02T12:01:00Z","End":"2026-03-02T12:02:00Z","Key":"/cart","Value":2,"Early":false}` + "\n")
	await(t, "the second minute", func() bool { return contents(t, "out/*") != first })
	want(t, contents(t, "out/*"), first+second)

	for _, step := range [][2]string{
		{"./site jobs", "traffic"},
		{"./site status traffic", "per minute"},
		{"./site snapshot export traffic monday", "monday"},
		{"./site backup site.backup", "site.backup"},
		{"./site cancel traffic", "cancelled"},
	} {
		printed, err := command(step[0]).Output()
		if err != nil || !strings.Contains(string(printed), step[1]) {
			t.Errorf("%s printed %q, and ended with %v", step[0], printed, err)
		}
	}
}

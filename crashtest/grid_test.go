package crashtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store/jetstream"
)

const (
	gridChild   = "grid"
	gridWriters = 8
)

func startGrid(ctx context.Context, dir string) (*ramjet.Member, error) {
	journalled := grid.Config{Maps: map[string]grid.MapConfig{"counts": {JournalCapacity: 1 << 30}}}
	return ramjet.Start(ctx, ramjet.Config{Store: jetstream.Embedded{Dir: dir}, Grid: journalled})
}

// runGridChild has each writer count in a map and in a list, and print each count that has been
// acknowledged. Another writes ballast, so that checkpoints are being written too.
func runGridChild(dir string) error {
	ctx := context.Background()
	member, err := startGrid(ctx, dir)
	if err != nil {
		return err
	}
	g, failed := member.Grid(), make(chan error)
	for writer := range gridWriters {
		go func() {
			for {
				n, err := g.Map[int, int]("counts").Update(ctx, writer, func(n int, _ bool) (int, bool) { return n + 1, true })
				if err = errors.Join(err, g.List[int](fmt.Sprint(writer)).Append(ctx, n)); err != nil {
					failed <- err
					return
				}
				fmt.Println(writer, n)
			}
		}()
	}
	go func() {
		for {
			if err := g.Map[int, string]("ballast").Set(ctx, rand.IntN(4), strings.Repeat("x", 1<<18)); err != nil {
				failed <- err
				return
			}
		}
	}()
	return <-failed
}

func TestAcknowledgedWritesAndJournalsSurviveKills(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(*seed, 0))
	var acknowledged [gridWriters][]int
	for range *kills / 2 {
		cmd := exec.CommandContext(t.Context(), os.Args[0], dir)
		cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+gridChild), t.Output()
		out, err := cmd.StdoutPipe()
		check(t, errors.Join(err, cmd.Start()))
		var kill sync.Once
		for lines := bufio.NewScanner(out); lines.Scan(); {
			var writer, n int
			_, err := fmt.Sscan(lines.Text(), &writer, &n)
			check(t, err)
			acknowledged[writer] = append(acknowledged[writer], n)
			kill.Do(func() {
				time.AfterFunc(time.Duration(random.IntN(600))*time.Millisecond, func() { _ = cmd.Process.Kill() })
			})
		}
		if err := cmd.Wait(); cmd.ProcessState.Exited() {
			t.Fatal("the child ended by itself:", err)
		}
	}

	member, err := startGrid(t.Context(), dir)
	check(t, err)
	defer func() { check(t, member.Close()) }()
	var counts [gridWriters]int
	events, writes := 0, 0
	for writer, want := range acknowledged {
		listed := map[int]bool{}
		for n, err := range member.Grid().List[int](fmt.Sprint(writer)).All(t.Context()) {
			if check(t, err); listed[n] {
				t.Fatalf("writer %d appended %d twice", writer, n)
			}
			listed[n] = true
		}
		counts[writer], _, err = member.Grid().Map[int, int]("counts").Get(t.Context(), writer)
		check(t, err)
		for i, n := range want {
			if !listed[n] || n > counts[writer] || i > 0 && n <= want[i-1] {
				t.Fatalf("writer %d's count %d was acknowledged, and then lost", writer, n)
			}
		}
		events, writes = events+counts[writer], writes+2*len(want)
	}
	t.Logf("%d kills, %d acknowledged writes, %d events", *kills/2, writes, events)

	var journalled [gridWriters]int
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for e, err := range member.NewPipeline().ReadFrom(source.MapJournal[int, int]("counts", source.FromOldest)).All(ctx) {
		check(t, err)
		if journalled[e.Key]++; e.Value != journalled[e.Key] {
			t.Fatalf("the journal has %v as its writer's event %d", e, journalled[e.Key])
		}
		if journalled == counts {
			break
		}
	}
}

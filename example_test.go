package ramjet_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

func Example() {
	counts, err := ramjet.NewPipeline().
		ReadFrom(source.Items("To be or", "not to be")).
		FlatMap(func(line string, emit func(string)) {
			for word := range strings.FieldsSeq(line) {
				emit(word)
			}
		}).
		GroupBy(strings.ToLower).
		Aggregate(aggregate.Count[string]()).
		Collect(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, count := range counts {
		fmt.Println(count.Key, count.Value)
	}
	// Unordered output:
	// to 2
	// be 2
	// or 1
	// not 1
}

// A pipeline may have several sources and sinks, and a stage that is used twice forks its flow.
func ExamplePipeline() {
	p := ramjet.NewPipeline()
	words := p.ReadFrom(source.Items("ram")).Merge(p.ReadFrom(source.Items("jet")))
	words.Map(strings.ToUpper).WriteTo(sink.Writer[string](os.Stdout))
	words.Aggregate(aggregate.Count[string]()).WriteTo(sink.Writer[int64](os.Stdout))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// RAM
	// JET
	// 2
}

func ExampleStage_DeadLetters() {
	p := ramjet.NewPipeline()
	toBad, bad := p.Side[core.DeadLetter]()
	bad.Map(func(l core.DeadLetter) string { return l.Stage + " cannot read " + l.Item }).WriteTo(sink.Writer[string](os.Stdout))
	p.ReadFrom(source.Items("1", "x", "3")).
		TryMap(strconv.Atoi).Named("parse").DeadLetters(toBad).
		Aggregate(aggregate.Sum(func(n int) int { return n })).
		WriteTo(sink.Writer[int](os.Stdout))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// parse cannot read x
	// 4
}

func ExampleKeyedStage_Window() {
	type hit struct {
		Route string
		At    time.Time
	}
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	hits := source.Items(hit{"/", noon}, hit{"/", noon.Add(70 * time.Second)}, hit{"/", noon.Add(10 * time.Second)})

	perMinute := ramjet.NewPipeline().ReadFrom(hits).
		WithTimestamps(func(h hit) time.Time { return h.At }, 5*time.Second).
		GroupBy(func(h hit) string { return h.Route }).
		Window(window.Tumbling(time.Minute)).
		Aggregate(aggregate.Count[hit]())
	for w, err := range perMinute.All(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(w.Start.Format("15:04"), w.Key, w.Value)
	}
	// Output:
	// 12:00 / 2
	// 12:01 / 1
}

func ExampleStage_Window() {
	sessions := ramjet.NewPipeline().ReadFrom(source.Items(0, 20, 100, 45)).
		WithTimestamps(func(second int) time.Time { return time.Unix(int64(second), 0) }, time.Minute).
		Window(window.Session(30 * time.Second)).
		Aggregate(aggregate.Count[int]())
	for w, err := range sessions.All(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(w.Start.Format(time.TimeOnly), w.End.Format(time.TimeOnly), w.Value)
	}
	// Output:
	// 00:00:00 00:01:15 3
	// 00:01:40 00:02:10 1
}

// Each heartbeat moves its device's timer, which so fires only after a minute of silence.
func ExampleKeyedStage_Process() {
	type beat struct {
		Device string
		At     time.Time
	}
	type cell = ramjet.Cell[string, time.Time, string] // the state is the timer's time
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	beats := source.Items(beat{"pump", noon}, beat{"fan", noon}, beat{"pump", noon.Add(40 * time.Second)})

	alerts := ramjet.NewPipeline().ReadFrom(beats).
		WithTimestamps(func(b beat) time.Time { return b.At }, 5*time.Second).
		GroupBy(func(b beat) string { return b.Device }).
		Process(func(c *cell, b beat) {
			c.CancelTimer(c.State)
			c.State = b.At.Add(time.Minute)
			c.SetTimer(c.State)
		}, func(c *cell) {
			c.Emit(c.Key + " is silent at " + c.State.Format(time.TimeOnly))
			c.Clear()
		})
	for alert, err := range alerts.All(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(alert)
	}
	// Unordered output:
	// fan is silent at 12:01:00
	// pump is silent at 12:01:40
}

func ExampleKeyedStage_Join() {
	type event struct {
		Order string
		At    time.Time
	}
	p := ramjet.NewPipeline()
	byOrder := func(events ...event) ramjet.KeyedStage[string, event] {
		return p.ReadFrom(source.Items(events...)).
			WithTimestamps(func(e event) time.Time { return e.At }, 5*time.Second).
			GroupBy(func(e event) string { return e.Order })
	}
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	placed := byOrder(event{"tea", noon}, event{"mug", noon})
	paid := byOrder(event{"tea", noon.Add(time.Minute)}, event{"mug", noon.Add(time.Hour)})

	placed.Join(paid, join.Left().Within(0, 15*time.Minute), func(order string, _, payment join.Side[event]) string {
		return fmt.Sprint(order, " paid in time: ", payment.OK)
	}).WriteTo(sink.Writer[string](os.Stdout))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// tea paid in time: true
	// mug paid in time: false
}

func ExampleMember_Submit() {
	squares := ramjet.Define("squares", func(p *ramjet.Pipeline, numbers []int) error {
		p.ReadFrom(source.Items(numbers...)).Map(func(n int) int { return n * n }).WriteTo(sink.Writer[int](os.Stdout))
		return nil
	})
	ctx := context.Background()
	member, err := ramjet.Start(ctx, ramjet.Config{}) // with Store: jetstream.Embedded{Dir: "data"}, jobs survive the process
	if err != nil {
		log.Fatal(err)
	}
	job, err := member.Submit(ctx, squares, []int{2, 3}, ramjet.JobConfig{})
	if err == nil {
		err = job.Wait(ctx)
	}
	fmt.Println(err, member.Close())
	// Output:
	// 4
	// 9
	// <nil> <nil>
}

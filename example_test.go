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

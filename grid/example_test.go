package grid_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

type Person struct {
	Name string
	Age  int
}

var ctx = context.Background()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// withPeople starts a member whose map and cache "people" have three entries, and journals.
func withPeople() *ramjet.Member {
	journalled := map[string]grid.MapConfig{"people": {JournalCapacity: 1000}}
	member, err := ramjet.Start(ctx, ramjet.Config{Grid: grid.Config{Maps: journalled, Caches: journalled}})
	check(err)
	people := maps.All(map[int]Person{1: {"Ann", 34}, 2: {"Bo", 17}, 3: {"Cy", 51}})
	check(member.Grid().Map[int, Person]("people").SetAll(ctx, people))
	check(member.Grid().Cache[int, Person]("people").SetAll(ctx, people))
	return member
}

// show prints the first n items of a source.
func show[T any](member *ramjet.Member, n int, src core.Source[T]) {
	for item, err := range member.NewPipeline().ReadFrom(src).All(ctx) {
		check(err)
		fmt.Println(item)
		if n--; n == 0 {
			return
		}
	}
}

func Example() {
	member, err := ramjet.Start(ctx, ramjet.Config{})
	check(err)
	defer func() { check(member.Close()) }()

	people := member.Grid().Map[int, Person]("people")
	check(people.Set(ctx, 1, Person{"Ann", 34}))
	check(people.Set(ctx, 2, Person{"Bo", 17}))
	fmt.Println(people.Update(ctx, 2, func(p Person, found bool) (Person, bool) {
		p.Age++
		return p, found
	}))
	fmt.Println(people.Query(ctx, query.SQL("age < 21 AND name LIKE 'B%'")))
	// Output:
	// {Bo 18} <nil>
	// [{2 {Bo 18}}] <nil>
}

func ExampleMap_Watch() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	people := member.Grid().Map[int, Person]("people")
	for e, err := range people.Watch(ctx) {
		check(err)
		if e.Key != 2 {
			continue
		}
		if fmt.Println(e.Kind, e.Old, e.New); e.Kind == grid.Removed {
			break
		}
		check(people.Delete(ctx, 2))
	}
	// Output:
	// added { 0} {Bo 17}
	// removed {Bo 17} { 0}
}

func ageOf(e grid.Entry[int, Person]) (int, bool) { return e.Value.Age, e.Key != 1 }

func added(e grid.Event[int, Person]) (string, bool) { return e.New.Name, e.Kind == grid.Added }

func Example_mapSource() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	people := source.Map[int, Person]("people")
	adults := people.Where(query.Greater("Age", 17))
	show(member, 3, people)
	show(member, 2, adults.Project(query.Attribute[string]("Name")))
	show(member, 1, adults.Select(ageOf))
	// Unordered output:
	// {1 {Ann 34}}
	// {2 {Bo 17}}
	// {3 {Cy 51}}
	// Ann
	// Cy
	// 51
}

func Example_mapJournalSource() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	check(member.Grid().Map[int, Person]("people").Set(ctx, 2, Person{"Bo", 18}))
	show(member, 4, source.MapJournal[int, Person]("people", source.FromOldest))
	// Unordered output:
	// {1 {Ann 34}}
	// {2 {Bo 17}}
	// {3 {Cy 51}}
	// {2 {Bo 18}}
}

func Example_mapJournalEventsSource() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	names := make(chan string, 1)
	welcome := ramjet.Define("welcome", func(p *ramjet.Pipeline, _ struct{}) error {
		p.ReadFrom(source.MapJournalEvents[int, Person]("people", source.FromCurrent).Select(added)).WriteTo(sink.Func(func(name string) error {
			names <- name
			return nil
		}))
		return nil
	})
	_, err := member.Submit(ctx, welcome, struct{}{}, ramjet.JobConfig{})
	check(err)
	people := member.Grid().Map[int, Person]("people")
	check(people.Set(ctx, 2, Person{"Bo", 18}))
	check(people.Set(ctx, 4, Person{"Di", 29}))
	fmt.Println(<-names)
	// Unordered output:
	// Di
}

func Example_cacheSource() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	people := source.Cache[int, Person]("people")
	adults := people.Where(query.Greater("Age", 17))
	show(member, 3, people)
	show(member, 2, adults.Project(query.Attribute[string]("Name")))
	show(member, 1, adults.Select(ageOf))
	// Unordered output:
	// {1 {Ann 34}}
	// {2 {Bo 17}}
	// {3 {Cy 51}}
	// Ann
	// Cy
	// 51
}

func Example_cacheJournalSource() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	check(member.Grid().Cache[int, Person]("people").Set(ctx, 2, Person{"Bo", 18}))
	show(member, 4, source.CacheJournal[int, Person]("people", source.FromOldest))
	// Unordered output:
	// {1 {Ann 34}}
	// {2 {Bo 17}}
	// {3 {Cy 51}}
	// {2 {Bo 18}}
}

func Example_cacheJournalEventsSource() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	names := make(chan string, 1)
	welcome := ramjet.Define("welcome", func(p *ramjet.Pipeline, _ struct{}) error {
		p.ReadFrom(source.CacheJournalEvents[int, Person]("people", source.FromCurrent).Select(added)).WriteTo(sink.Func(func(name string) error {
			names <- name
			return nil
		}))
		return nil
	})
	_, err := member.Submit(ctx, welcome, struct{}{}, ramjet.JobConfig{})
	check(err)
	people := member.Grid().Cache[int, Person]("people")
	check(people.Set(ctx, 2, Person{"Bo", 18}))
	check(people.Set(ctx, 4, Person{"Di", 29}))
	fmt.Println(<-names)
	// Unordered output:
	// Di
}

func Example_listSource() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	check(member.Grid().List[int]("primes").Append(ctx, 2, 3, 5))
	fmt.Println(member.NewPipeline().ReadFrom(source.List[int]("primes")).Collect(ctx))
	// Unordered output:
	// [2 3 5] <nil>
}

func Example_mapService() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	fmt.Println(member.NewPipeline().ReadFrom(source.Items(3, 1)).
		MapUsingService(service.Map[int, Person]("people"), func(ctx context.Context, people *grid.Map[int, Person], id int) (string, error) {
			p, _, err := people.Get(ctx, id)
			return p.Name, err
		}).Collect(ctx))
	// Unordered output:
	// [Cy Ann] <nil>
}

func Example_mapUsingMap() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	fmt.Println(member.NewPipeline().ReadFrom(source.Items(3, 9)).
		MapUsingMap("people", func(id int) int { return id }, func(_ int, p Person, _ bool) string { return cmp.Or(p.Name, "nobody") }).
		Collect(ctx))
	// Unordered output:
	// [Cy nobody] <nil>
}

func Example_replicatedMapService() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	type prices = grid.ReplicatedMap[string, int]
	table := member.Grid().ReplicatedMap[string, int]("prices")
	check(table.Set(ctx, "tea", 3))
	fmt.Println(member.NewPipeline().ReadFrom(source.Items("tea")).
		MapUsingService(service.ReplicatedMap[string, int]("prices").AfterJob((*prices).Destroy),
			func(_ context.Context, m *prices, item string) (aggregate.Pair[string, int], error) {
				price, _, err := m.Get(item)
				return aggregate.Pair[string, int]{First: item, Second: price}, err
			}).Collect(ctx))
	fmt.Println(table.Len(ctx))
	// Unordered output:
	// [{tea 3}] <nil>
	// 0 <nil>
}

func Example_sharedAndNonSharedServices() {
	member := withPeople()
	defer func() { check(member.Close()) }()

	create := func(c core.Context) (string, error) { return c.StageName, nil }
	destroy := func(stage string) error {
		fmt.Println("destroyed one of", stage)
		return nil
	}
	pass := func(_ context.Context, _ string, n int) (int, error) { return n, nil }
	p := member.NewPipeline()
	p.ReadFrom(source.Items(1, 2, 3)).
		MapUsingService(service.Shared(create).Destroy(destroy), pass).Named("shared").LocalParallelism(2).
		MapUsingService(service.NonShared(create).Destroy(destroy), pass).Named("non-shared").LocalParallelism(2).
		WriteTo(sink.Discard[int]())
	check(p.Run(ctx))
	// Unordered output:
	// destroyed one of shared
	// destroyed one of non-shared
	// destroyed one of non-shared
}

package aggregate_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/source"
)

// Operations compose, and all of these run in one pass.
func Example() {
	op := aggregate.Both(aggregate.Count[string](), aggregate.TopN(2, strings.Compare))
	fmt.Println(ramjet.NewPipeline().ReadFrom(source.Items("tea", "cocoa", "mug")).Aggregate(op).Collect(context.Background()))
	// Output: [{3 [tea mug]}] <nil>
}

func ExampleNew() {
	letters := aggregate.New(aggregate.Funcs[string, int, int]{
		Add:     func(sum *int, word string) { *sum += len(word) },
		Combine: func(sum, other *int) { *sum += *other },
		Result:  func(sum *int) int { return *sum },
	})
	fmt.Println(ramjet.NewPipeline().ReadFrom(source.Items("tea", "cocoa")).Aggregate(letters).Collect(context.Background()))
	// Output: [8] <nil>
}

// This is a user's program. It imports each of the core packages.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	_ "github.com/ramjet/ramjet/core"
	_ "github.com/ramjet/ramjet/grid"
	_ "github.com/ramjet/ramjet/join"
	_ "github.com/ramjet/ramjet/query"
	_ "github.com/ramjet/ramjet/ramjettest"
	_ "github.com/ramjet/ramjet/service"
	_ "github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	_ "github.com/ramjet/ramjet/window"
)

func main() {
	entries, err := ramjet.NewPipeline().
		ReadFrom(source.Items("To", "be", "or", "not", "to", "be")).
		GroupBy(strings.ToLower).
		Aggregate(aggregate.Count[string]()).
		Collect(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	counts := map[string]int64{}
	for _, e := range entries {
		counts[e.Key] = e.Value
	}
	fmt.Print(counts)
}

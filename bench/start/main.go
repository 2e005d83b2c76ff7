// Start runs one job of a hundred items and exits. The benchmark times it as a whole process.
// It prints the same line of JSON as the Java peers.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/bench/internal/checksum"
	"github.com/ramjet/ramjet/bench/internal/resident"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func main() {
	items := make([]int64, 100)
	for i := range items {
		items[i] = int64(i)
	}
	var tally checksum.Tally
	p := ramjet.NewPipeline()
	p.ReadFrom(source.Items(items...)).
		WriteTo(sink.New("checksum", func(core.Context) (*checksum.Tally, error) { return &tally, nil }).
			Receive(func(_ context.Context, t *checksum.Tally, item int64) error {
				t.Add(checksum.Digest(item, 0, 0))
				return nil
			}).
			LocalParallelism(1))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf(`{"results":%d,"checksum":%d,"peak_kib":%d}`+"\n", tally.Results, tally.Sum, resident.PeakKiB())
}

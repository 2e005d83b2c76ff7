package sink_test

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func ExampleNew() {
	bullets := sink.New("bullets", func(core.Context) (*bufio.Writer, error) { return bufio.NewWriter(os.Stdout), nil }).
		Receive(func(_ context.Context, out *bufio.Writer, item string) error {
			_, err := fmt.Fprintln(out, "*", item)
			return err
		}).
		Flush(func(_ context.Context, out *bufio.Writer) error { return out.Flush() })

	p := ramjet.NewPipeline()
	p.ReadFrom(source.Items("tea", "mug")).WriteTo(bullets)
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// * tea
	// * mug
}

func ExampleCSV() {
	type sale struct {
		Item  string
		Cents int64
	}
	dir, err := os.MkdirTemp("", "sales")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	p := ramjet.NewPipeline()
	p.ReadFrom(source.Items(sale{"tea", 350}, sale{"mug", 900})).WriteTo(sink.CSV[sale](dir).Single("sales.csv"))
	if err := p.Run(context.Background()); err != nil {
		log.Panic(err)
	}
	written, err := os.ReadFile(filepath.Join(dir, "sales.csv"))
	if err != nil {
		log.Panic(err)
	}
	fmt.Print(string(written))
	// Output:
	// Item,Cents
	// tea,350
	// mug,900
}

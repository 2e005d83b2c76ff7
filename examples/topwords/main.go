// Topwords prints the ten commonest words of four letters or more in the files of a directory.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

type count = grid.Entry[string, int64]

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: topwords DIRECTORY")
	}
	if err := topWords(os.Args[1]).Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func topWords(dir string) *ramjet.Pipeline {
	p := ramjet.NewPipeline()
	p.ReadFrom(source.Files(dir)).
		FlatMap(func(line string, emit func(string)) {
			for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) }) {
				emit(word)
			}
		}).
		Filter(func(word string) bool { return utf8.RuneCountInString(word) >= 4 }).
		GroupBy(strings.ToLower).
		Aggregate(aggregate.Count[string]()).
		Aggregate(aggregate.TopN(10, func(a, b count) int { return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(b.Key, a.Key)) })).
		FlatMap(func(top []count, emit func(string)) {
			for _, c := range top {
				emit(fmt.Sprintf("%6d %s", c.Value, c.Key))
			}
		}).
		WriteTo(sink.Writer[string](os.Stdout))
	return p
}

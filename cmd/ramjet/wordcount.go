package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

type wordCountArgs struct {
	In      string `required:"" placeholder:"PATH" help:"A file, or a directory of files."`
	Glob    string `help:"Which of the directory's files to read, such as '**/*.txt'."`
	Charset string `help:"The files' charset, if not UTF-8."`
	Top     int    `placeholder:"N" help:"Keep only the commonest words."`
	Out     string `placeholder:"DIR" help:"Write words.csv here, and not to standard output."`
}

// A tally is how often a word occurs.
type tally struct {
	Word  string
	Count int64
}

func (t tally) String() string { return fmt.Sprint(t.Word, "\t", t.Count) }

func commonestFirst(a, b tally) int {
	return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Word, b.Word))
}

var wordCount = ramjet.Define("wordcount", func(p *ramjet.Pipeline, a wordCountArgs) error {
	if a.In == "" || a.Top < 0 {
		return errors.New("--in must name a file or a directory, and --top must not be negative")
	}
	files := source.Files(a.In)
	if a.Glob != "" {
		files = files.Glob(a.Glob)
	}
	if a.Charset != "" {
		files = files.Charset(a.Charset)
	}
	tallies := p.ReadFrom(files).
		FlatMap(splitWords).Named("words").
		GroupBy(strings.ToLower).
		Aggregate(aggregate.Count[string]()).Named("count").
		Map(func(e grid.Entry[string, int64]) tally { return tally{e.Key, e.Value} })
	if a.Top > 0 {
		tallies = tallies.Aggregate(aggregate.BottomN(a.Top, commonestFirst)).Named("top").FlatMap(each)
	} else {
		tallies = tallies.Sort(commonestFirst)
	}
	if a.Out == "" {
		tallies.WriteTo(sink.Writer[tally](os.Stdout))
	} else {
		tallies.WriteTo(sink.CSV[tally](a.Out).Single("words.csv"))
	}
	return nil
}).Help("Count the words in files, the commonest first.")

const apostrophes = "'’"

// splitWords emits runs of letters and digits, with the apostrophes inside them.
func splitWords(line string, emit func(string)) {
	parts := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune(apostrophes, r)
	}
	for field := range strings.FieldsFuncSeq(line, parts) {
		if word := strings.Trim(field, apostrophes); word != "" {
			emit(word)
		}
	}
}

func each[T any](items []T, emit func(T)) {
	for _, item := range items {
		emit(item)
	}
}

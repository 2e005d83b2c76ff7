package format_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func TestMain(m *testing.M) { testmain.Run(m) }

type order struct {
	OrderID, Customer string
	Cents             int64
	Amount            float64
	Placed            time.Time
	Paid              bool
}

func day(month time.Month, day int) time.Time {
	return time.Date(2026, month, day, 0, 0, 0, 0, time.UTC)
}

// manyOrders have text that needs quotes, some of it like a row of its own.
func manyOrders(n int) []order {
	customers := []string{"Zoë Müller", "Smith, Jo", "Acme Trading Ltd", "Ann Lee", "Flat 2\r\nA9,\"x\",1,2,2026-01-01,true\nLondon", "Bob", "Chen Wei", "O'Neil"}
	orders := make([]order, n)
	for i := range orders {
		orders[i] = order{fmt.Sprint("A", i), customers[i%len(customers)], int64(i), float64(i*7919%100_000) / 100, day(3, 2).Add(time.Duration(i) * time.Second), i%3 == 0}
	}
	return orders
}

func newPipeline() *ramjet.Pipeline {
	return ramjet.NewPipeline(ramjet.Parallelism(3), ramjet.Logger(slog.New(slog.DiscardHandler)))
}

func save(t testing.TB, name, content string) (path string) {
	path = filepath.Join(t.TempDir(), name)
	expect.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	return path
}

// file returns the source of one file with that content.
func file(t testing.TB, content string) source.FileSource[string] {
	return source.Files(save(t, "in", content))
}

func load(t testing.TB, path string) string {
	content, err := os.ReadFile(path)
	expect.NoError(t, err)
	return string(content)
}

func read[T any](t testing.TB, from core.Source[T]) ([]T, error) {
	return newPipeline().ReadFrom(from).Collect(t.Context())
}

func failure[T any](t testing.TB, from core.Source[T]) error {
	_, err := read(t, from)
	return err
}

// sift reads with dead letters.
func sift[T any](t testing.TB, from core.Source[T]) (items []T, letters []core.DeadLetter) {
	t.Helper()
	p := newPipeline()
	bad, rejects := p.Side[core.DeadLetter]()
	rejects.WriteTo(into(&letters))
	p.ReadFrom(from).DeadLetters(bad).WriteTo(into(&items))
	expect.NoError(t, p.Run(t.Context()))
	return items, letters
}

func into[T any](items *[]T) core.Sink[T] {
	return sink.Func(func(item T) error {
		*items = append(*items, item)
		return nil
	})
}

func write[T any](t testing.TB, to core.Sink[T], items ...T) error {
	p := newPipeline()
	p.ReadFrom(source.Items(items...)).WriteTo(to)
	return p.Run(t.Context())
}

func wantRead[T any](t testing.TB, from core.Source[T], want ...T) {
	t.Helper()
	got, err := read(t, from)
	expect.NoError(t, err)
	wantItems(t, got, want...)
}

func wantItems[T any](t testing.TB, got []T, want ...T) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("item %d is %#v, want %#v", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d items, want %d", len(got), len(want))
	}
}

func wantLetter(t testing.TB, got core.DeadLetter, item string, offset int, mention string) {
	t.Helper()
	if got.Item != item || !strings.HasSuffix(got.Origin, fmt.Sprint(":", offset)) || !strings.Contains(got.Err, mention) {
		t.Errorf("got the dead letter %q, want %q at %d with %q", got, item, offset, mention)
	}
}

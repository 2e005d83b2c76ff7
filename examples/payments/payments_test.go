package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ramjet/ramjet/examples/ledger"
)

func TestPayments(t *testing.T) {
	out, db := t.TempDir(), new(ledger.Memory)
	if err := run(t.Context(), "testdata", out, db); err != nil {
		t.Fatal(err)
	}
	booked := slices.SortedFunc(slices.Values(db.Entries()), func(a, b ledger.Entry) int { return cmp.Compare(a.OrderID, b.OrderID) })
	if want := []ledger.Entry{{OrderID: "A1", Cents: 2500}, {OrderID: "A3", Cents: 1000}}; !slices.Equal(booked, want) {
		t.Errorf("booked %v, want %v", booked, want)
	}
	// A2 was paid after its 15 minutes. A4 was paid in time, but the payment came behind the watermark.
	wantLines(t, filepath.Join(out, "unpaid"), `{"ID":"A2","Status":"unpaid","Paid":0,"Diff":4000}`, `{"ID":"A4","Status":"unpaid","Paid":0,"Diff":700}`)
	wantLines(t, filepath.Join(out, "late"), `{"OrderID":"A4","Cents":700,"At":"2026-03-02T10:04:00+01:00"}`)
}

func wantLines(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	paths, err := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	for _, path := range paths {
		content, readErr := os.ReadFile(path)
		got, err = append(got, strings.Fields(string(content))...), cmp.Or(err, readErr)
	}
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s has %q and the error %v, want %q", dir, got, err, want)
	}
}

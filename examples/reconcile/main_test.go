package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestReconcile(t *testing.T) {
	out := t.TempDir()
	if err := Reconcile(t.Context(), "testdata", out); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"report.csv": "ID,Status,Diff\n'=1+1,no order,-300\nA1,matched,0\nA2,unpaid,4000\nA3,matched,500\nA3,matched,700\n",
		"totals.csv": "ID,Diff\n'=1+1,-300\nA1,0\nA2,4000\nA3,0\n",
	} {
		if got, err := os.ReadFile(filepath.Join(out, name)); err != nil || string(got) != want {
			t.Errorf("%s: got %q and error %v, want %q", name, got, err, want)
		}
	}
}

func TestBadRowLeavesNoReport(t *testing.T) {
	in, out := t.TempDir(), t.TempDir()
	if err := os.CopyFS(in, fstest.MapFS{
		"orders.csv": {Data: []byte("ID,Cents\nA1,2500\n")},
		"bank.csv":   {Data: []byte("Order ID;Cents\nA1;2,500\n")},
	}); err != nil {
		t.Fatal(err)
	}
	if err := Reconcile(t.Context(), in, out); err == nil || !strings.Contains(err.Error(), `bank.csv, line 2: column 2 (Cents): "2,500" is ambiguous`) {
		t.Errorf("got error %v, want one that names the place", err)
	}
	if written, err := filepath.Glob(filepath.Join(out, "*.csv")); err != nil || len(written) > 0 {
		t.Errorf("got files %v and error %v, want none", written, err)
	}
}

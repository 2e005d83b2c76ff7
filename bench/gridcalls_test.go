package main

import (
	"cmp"
	"testing"

	"github.com/ramjet/ramjet"
)

func TestGridCallsReadWhatTheyShould(t *testing.T) {
	t.Parallel()
	member, err := ramjet.Start(t.Context(), ramjet.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = member.Close() }()
	for _, f := range gridFeatures() {
		call, err := f.prepare(t.Context(), member, f.name)
		if err == nil {
			err = cmp.Or(call(0), call(heldOrders+1))
		}
		if err == nil && f.plain != nil {
			err = f.plain()(1)
		}
		if err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}

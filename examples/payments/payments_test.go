package main

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/ramjettest"
	"github.com/ramjet/ramjet/sink"
)

func Example() {
	os.Args = []string{"payments", "testdata/orders.jsonl", "testdata/payments.jsonl"}
	main()
	// Unordered output:
	// {A1 matched 0}
	// {A2 unpaid 4000}
	// {A3 matched 200}
}

func minute(n int) time.Time { return time.Unix(1e9+60*int64(n), 0).UTC() }

// record returns a sink, and a function that checks what it has received since the last call.
func record[T comparable](t *testing.T) (_ core.Sink[T], want func(...T)) {
	var got []T
	receive := func(item T) error {
		got = append(got, item)
		return nil
	}
	return sink.Func(receive), func(items ...T) {
		t.Helper()
		if !slices.Equal(got, items) {
			t.Fatalf("got %v, want %v", got, items)
		}
		got = nil
	}
}

func TestPayments(t *testing.T) {
	d := ramjettest.New(t)
	orders, order := d.Input(orderTime)
	payments, pay := d.Input(paymentTime)
	ledger, wantLedger := record[Match](t)
	unpaid, wantUnpaid := record[Match](t)
	late, wantLate := record[Payment](t)
	Payments(orders, payments, Outputs{Ledger: ledger, Unpaid: unpaid, Late: late})

	// A match does not wait for the watermark.
	order(Order{"a", 25_00, minute(0)}, Order{"b", 40_00, minute(0)}, Order{"c", 10_00, minute(0)})
	pay(Payment{"a", 20_00, minute(3)})
	wantLedger(Match{"a", "matched", 5_00})

	// Open orders survive a restart, and can be paid at the last instant.
	d.AdvanceTo(minute(15))
	d.Restart()
	pay(Payment{"b", 40_00, minute(15)})
	wantLedger(Match{"b", "matched", 0})
	wantUnpaid()

	d.AdvanceTo(minute(16))
	wantUnpaid(Match{"c", "unpaid", 10_00})
	wantLate()

	// This one was made in time, but comes after its order was reported.
	delayed := Payment{"c", 10_00, minute(14)}
	pay(delayed)
	d.AdvanceTo(minute(60))
	wantLate(delayed)
	wantLedger()
	wantUnpaid()
}

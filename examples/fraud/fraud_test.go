package main

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/ramjet/ramjet/ramjettest"
)

func Example() {
	os.Args = []string{"fraud", "testdata/txns.jsonl", "casino"}
	main()
	// Unordered output:
	// {bob small-then-large}
	// {cy lone-probe}
	// {ann merchant}
}

func second(n int) time.Time { return time.Unix(1e9+int64(n), 0) }

func charge(at int, cents int64) Txn {
	return Txn{Card: "a", Merchant: "shop", Cents: cents, At: second(at)}
}

func chargesAt(seconds ...int) (txns []Txn) {
	for _, at := range seconds {
		txns = append(txns, charge(at, 20_00))
	}
	return txns
}

// drive returns a driver of Fraud, and a function that checks the alerts since its last call.
func drive(t *testing.T) (d *ramjettest.Driver, send func(...Txn), want func(...Alert)) {
	d = ramjettest.New(t)
	txns, send := d.Input(txnTime)
	take := d.Output(Fraud(txns))
	markRisky(t, d, "casino")
	return d, send, func(alerts ...Alert) {
		t.Helper()
		if got := take(); !slices.Equal(got, alerts) {
			t.Fatalf("got %v, want %v", got, alerts)
		}
	}
}

func markRisky(t *testing.T, d *ramjettest.Driver, merchant string) {
	if err := d.Grid().ReplicatedMap[string, bool](RiskyMerchants).Set(t.Context(), merchant, true); err != nil {
		t.Fatal(err)
	}
}

func TestRules(t *testing.T) {
	for name, test := range map[string]struct {
		txns []Txn
		want []Alert
	}{
		"six charges in a minute":      {chargesAt(0, 10, 20, 30, 40, 60), []Alert{{"a", "velocity"}}},
		"six charges in over a minute": {chargesAt(0, 10, 20, 30, 40, 61), nil},
		"the sixth on another card":    {append(chargesAt(0, 1, 2, 3, 4), Txn{Card: "b", Cents: 20_00, At: second(5)}), nil},
		"a risky merchant":             {[]Txn{{Card: "a", Merchant: "casino", Cents: 20_00, At: second(0)}}, []Alert{{"a", "merchant"}}},
		"small then large":             {[]Txn{charge(0, 50), charge(60, 900_00)}, []Alert{{"a", "small-then-large"}}},
		"the large one arrives first":  {[]Txn{charge(30, 900_00), charge(0, 50)}, []Alert{{"a", "small-then-large"}}},
		"an ordinary charge between":   {[]Txn{charge(0, 50), charge(10, 20_00), charge(20, 900_00)}, nil},
		"large after the minute":       {[]Txn{charge(0, 50), charge(61, 900_00)}, []Alert{{"a", "lone-probe"}}},
	} {
		t.Run(name, func(t *testing.T) {
			d, send, want := drive(t)
			send(test.txns...)
			d.AdvanceTo(second(600))
			want(test.want...)
		})
	}
}

func TestATimerSurvivesARestartAndTheMerchantsCanChange(t *testing.T) {
	d, send, want := drive(t)
	send(charge(0, 50))
	d.AdvanceTo(second(59))
	want()
	d.Restart()
	d.AdvanceTo(second(61))
	want(Alert{"a", "lone-probe"})
	markRisky(t, d, "shop")
	send(charge(120, 900_00))
	d.AdvanceTo(second(180))
	want(Alert{"a", "merchant"})
}

package main

import (
	"path/filepath"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/examples/ledger"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/sink"
)

// An Order is to be paid within 15 minutes.
type Order struct {
	ID    string
	Cents int64
	At    time.Time
}

// A Payment is for one order.
type Payment struct {
	OrderID string
	Cents   int64
	At      time.Time
}

// A Match says what became of an order.
type Match struct {
	ID, Status string
	Paid, Diff int64 // the cents paid, and those still owed
}

// Payments matches each order with the payments made in the 15 minutes after it.
// An order that has none is reported once event time has passed those minutes.
func Payments(orders ramjet.Stage[Order], payments ramjet.Stage[Payment], out string) {
	late := sink.JSONLines[Payment](filepath.Join(out, "late"))
	joined := orders.GroupBy(orderID).
		Join(payments.GroupBy(paymentID).LateTo(late), join.Left().Within(0, 15*time.Minute), match).
		Named("paid")
	joined.Filter(func(m Match) bool { return m.Status == "unpaid" }).WriteTo(sink.JSONLines[Match](filepath.Join(out, "unpaid")))
	joined.Filter(func(m Match) bool { return m.Status == "matched" }).
		Map(func(m Match) ledger.Entry { return ledger.Entry{OrderID: m.ID, Cents: m.Paid} }).
		WriteTo(ledger.Sink("ledger"))
}

func orderID(o Order) string          { return o.ID }
func orderTime(o Order) time.Time     { return o.At }
func paymentID(p Payment) string      { return p.OrderID }
func paymentTime(p Payment) time.Time { return p.At }

func match(id string, o join.Side[Order], p join.Side[Payment]) Match {
	m := Match{id, "matched", p.Value.Cents, o.Value.Cents - p.Value.Cents}
	if !p.OK {
		m.Status = "unpaid"
	}
	return m
}

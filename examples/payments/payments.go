package main

import (
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/join"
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
	Diff       int64 // the cents still owed
}

// Outputs are where [Payments] writes.
type Outputs struct {
	Ledger, Unpaid core.Sink[Match]
	Late           core.Sink[Payment] // payments that came behind the watermark
}

// Payments matches each order with the payments made in the 15 minutes after it.
// An order that has none is reported once event time has passed those minutes.
func Payments(orders ramjet.Stage[Order], payments ramjet.Stage[Payment], out Outputs) {
	joined := orders.GroupBy(orderID).
		Join(payments.GroupBy(paymentID).LateTo(out.Late), join.Left().Within(0, 15*time.Minute), match).
		Named("paid")
	joined.Filter(func(m Match) bool { return m.Status == "unpaid" }).WriteTo(out.Unpaid)
	joined.Filter(func(m Match) bool { return m.Status == "matched" }).WriteTo(out.Ledger)
}

func orderID(o Order) string          { return o.ID }
func orderTime(o Order) time.Time     { return o.At }
func paymentID(p Payment) string      { return p.OrderID }
func paymentTime(p Payment) time.Time { return p.At }

func match(id string, o join.Side[Order], p join.Side[Payment]) Match {
	m := Match{id, "matched", o.Value.Cents - p.Value.Cents}
	if !p.OK {
		m.Status = "unpaid"
	}
	return m
}

package main

import (
	"context"
	"slices"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/service"
)

// A Txn is a charge to a card.
type Txn struct {
	Card, Merchant string
	Cents          int64
	At             time.Time
	Risky          bool // set by Fraud
}

// An Alert says that a card has broken a rule.
type Alert struct{ Card, Rule string }

// RiskyMerchants names the replicated map of the merchants to alert on. It may change while the job runs.
const RiskyMerchants = "risky"

// card is what is remembered of a card. Its fields are exported so that snapshots can hold them.
type card struct {
	Recent []time.Time
	Probe  time.Time // a tiny charge that nothing has followed yet
}

type cardCell = ramjet.Cell[string, card, Alert]

// Fraud applies four rules to timestamped transactions:
//
//   - velocity: more than five charges in a minute
//   - merchant: a charge at a risky merchant
//   - small-then-large: a charge under $1, and next, within a minute, one over $500
//   - lone-probe: a charge under $1 that nothing follows for a minute
func Fraud(txns ramjet.Stage[Txn]) ramjet.Stage[Alert] {
	return txns.
		MapUsingService(service.ReplicatedMap[string, bool](RiskyMerchants),
			func(_ context.Context, m *grid.ReplicatedMap[string, bool], t Txn) (_ Txn, err error) {
				t.Risky, _, err = m.Get(t.Merchant)
				return t, err
			}).
		GroupBy(func(t Txn) string { return t.Card }).
		Process(onTxn, onProbeTimeout, ramjet.TTL(24*time.Hour)).
		Named("fraud")
}

func onTxn(c *cardCell, t Txn) {
	s := &c.State
	s.Recent = append(slices.DeleteFunc(s.Recent, func(at time.Time) bool { return t.At.Sub(at) > time.Minute }), t.At)
	if len(s.Recent) > 5 {
		c.Emit(Alert{c.Key, "velocity"})
	}
	if t.Risky {
		c.Emit(Alert{c.Key, "merchant"})
	}
	if !s.Probe.IsZero() {
		if t.Cents > 500_00 {
			c.Emit(Alert{c.Key, "small-then-large"})
		}
		c.CancelTimer(s.Probe.Add(time.Minute))
		s.Probe = time.Time{}
	}
	if t.Cents < 100 {
		s.Probe = t.At
		c.SetTimer(t.At.Add(time.Minute))
	}
}

func onProbeTimeout(c *cardCell) {
	c.State.Probe = time.Time{}
	c.Emit(Alert{c.Key, "lone-probe"})
}

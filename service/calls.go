package service

import (
	"fmt"
	"time"
)

// Calls is what a stage's [CallOption]s add up to.
type Calls struct {
	// Concurrency is the most calls that a processor has in flight.
	Concurrency int
	// Unordered lets results come in another order than their items.
	Unordered bool
	// Timeout bounds a call, unless it is 0.
	Timeout time.Duration
}

// A CallOption says how a stage calls its service.
type CallOption struct{ apply func(*Calls) }

// Concurrency has each processor keep up to this many calls in flight. The default is 1. Order is kept.
func Concurrency(calls int) CallOption { return CallOption{func(c *Calls) { c.Concurrency = calls }} }

// Unordered emits the results of concurrent calls as they come. A watermark still waits for all earlier items.
func Unordered() CallOption { return CallOption{func(c *Calls) { c.Unordered = true }} }

// Timeout cancels a call's context after d. The error that the call then returns is handled like any other.
func Timeout(d time.Duration) CallOption { return CallOption{func(c *Calls) { c.Timeout = d }} }

func (c Calls) validate() error {
	switch {
	case c.Concurrency < 1:
		return fmt.Errorf("the concurrency is %d; it must be at least 1", c.Concurrency)
	case c.Timeout < 0:
		return fmt.Errorf("the timeout is %v; it must not be negative", c.Timeout)
	}
	return nil
}

package operator

import (
	"slices"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// lateLogPeriod keeps a flood of late items from flooding the log.
const lateLogPeriod = 10 * time.Second

// A lateLog reports the late items that a processor drops.
type lateLog struct {
	ports    *core.Ports
	unlogged int64
	loggedAt time.Time
}

func (l *lateLog) dropped(items int64) {
	l.ports.CountLate(items)
	if l.unlogged += items; time.Since(l.loggedAt) >= lateLogPeriod {
		l.flush()
	}
}

func (l *lateLog) flush() {
	if l.unlogged > 0 {
		l.ports.Context.Logger.Warn("dropped late items; allow more lag, or take them with LateTo", "count", l.unlogged)
		l.unlogged, l.loggedAt = 0, time.Now()
	}
}

// openLateLog returns a log that reports the rest when the processor closes.
func openLateLog(ports *core.Ports) *lateLog {
	l := &lateLog{ports: ports}
	ports.Context.Defer(func() error {
		l.flush()
		return nil
	})
	return l
}

// An asideBatch is a batch whose items can leave as they are, by their input's LatePort.
type asideBatch interface {
	setAside(flow.Selection)
	setAsideIsRead() bool
}

// discard disposes of the selected items, which are late. A nil log only passes them on, for a later vertex to count.
func (l *lateLog) discard(b asideBatch, sel flow.Selection) {
	if !b.setAsideIsRead() {
		l.dropped(int64(sel.Len()))
		return
	}
	if b.setAside(sel); l != nil {
		l.ports.CountLate(int64(sel.Len()))
	}
}

// An aside is an input's current batch, with the output for the items that the operator does not take.
type aside[T any] struct {
	batch  core.Batch[T]
	out    *core.Emitter[T]
	picker picker[T]
}

func openAside[T any](ports *core.Ports, input int) aside[T] {
	return aside[T]{out: ports.Emitter(core.Output[T](LatePort(input)))}
}

func (a *aside[T]) setAside(sel flow.Selection) { a.picker.emit(a.out, a.batch, sel) }
func (a *aside[T]) setAsideIsRead() bool        { return a.out.Consumers() > 0 }

// A timedInput takes out the items that are before the watermark.
type timedInput[T any] struct {
	aside[T]
	log   *lateLog
	sieve lateSieve
	times picker[int64]
}

func openTimedInput[T any](ports *core.Ports, input int, log *lateLog) *timedInput[T] {
	return &timedInput[T]{aside: openAside[T](ports, input), log: log}
}

// onTime returns the batch without its late items. The result is valid until the next call.
func (in *timedInput[T]) onTime(b core.Batch[T], watermark int64) (items []T, times []int64) {
	in.batch = b
	sel := in.sieve.onTime(in, flow.Selection{Hi: len(b.Items)}, b.Times, b.LateBefore(watermark), in.log)
	return in.picker.pick(b.Items, sel), in.times.pick(b.Times, sel)
}

// A lateSieve takes out the items that are before a watermark.
type lateSieve struct{ kept, late []int32 }

// onTime discards the selected items that are late, and selects the rest.
func (s *lateSieve) onTime(b asideBatch, sel flow.Selection, times []int64, watermark int64, log *lateLog) flow.Selection {
	if !slices.ContainsFunc(times, func(t int64) bool { return t < watermark }) {
		return sel
	}
	s.kept, s.late = s.kept[:0], s.late[:0]
	for n := range sel.Len() {
		if i := sel.Index(n); times[i] < watermark {
			s.late = append(s.late, i)
		} else {
			s.kept = append(s.kept, i)
		}
	}
	log.discard(b, flow.At(s.late))
	return flow.At(s.kept)
}

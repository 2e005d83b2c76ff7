package operator

import (
	"log/slog"
	"slices"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// lateLogPeriod keeps a flood of late items from flooding the log.
const lateLogPeriod = 10 * time.Second

// A lateLog reports the late items that a processor drops.
type lateLog struct {
	logger   *slog.Logger
	unlogged int64
	loggedAt time.Time
}

func (l *lateLog) dropped(items int64) {
	if l.unlogged += items; time.Since(l.loggedAt) >= lateLogPeriod {
		l.flush()
	}
}

func (l *lateLog) flush() {
	if l.unlogged > 0 {
		l.logger.Warn("dropped late items; allow more lag, or take them with LateTo", "count", l.unlogged)
		l.unlogged, l.loggedAt = 0, time.Now()
	}
}

// openLateLog returns a log that reports the rest when the processor closes.
func openLateLog(ctx core.Context) *lateLog {
	l := &lateLog{logger: ctx.Logger}
	ctx.Defer(func() error {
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

// discard disposes of the selected items, which are late.
func (l *lateLog) discard(b asideBatch, sel flow.Selection) {
	if b.setAsideIsRead() {
		b.setAside(sel)
	} else {
		l.dropped(int64(sel.Len()))
	}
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

package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// progress is how far some work has got.
type progress struct {
	text string
	// share is from 0 to 1, if sized says that the whole is known.
	share float64
	sized bool
}

const progressInterval = 300 * time.Millisecond

// showProgress keeps a line at the foot of a terminal up to date until stop is called. Work that is soon over shows none.
func (s *screen) showProgress(ctx context.Context, label string, measure func(context.Context) progress) (stop func()) {
	if width, _, _ := term.GetSize(int(s.stderr.Fd())); width == 0 || s.json || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		defer s.removeBar()
		var pace pace
		for ticks := time.Tick(progressInterval); ; {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
			p := measure(ctx)
			if p.sized {
				p.text = fmt.Sprintf("%3.0f%%  %s%s", math.Floor(100*p.share), pace.timeLeft(time.Now(), p.share), p.text)
			}
			s.updateBar(label, p)
		}
	})
	return func() {
		cancel()
		showing.Wait()
	}
}

// A pace estimates from the first share that it is told of, as work that was resumed does not start at 0.
type pace struct {
	since time.Time
	first float64
}

func (p *pace) timeLeft(now time.Time, share float64) string {
	if p.since.IsZero() || share < p.first {
		p.since, p.first = now, share
	}
	if share == p.first || share >= 1 {
		return ""
	}
	seconds := now.Sub(p.since).Seconds() * (1 - share) / (share - p.first)
	return fmt.Sprintf("%v left  ", time.Duration(min(math.Ceil(seconds), 1e9))*time.Second)
}

type bar struct {
	container *mpb.Progress
	line      *mpb.Bar
	latest    atomic.Pointer[progress]
}

func (s *screen) updateBar(label string, p progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		s.bar.latest.Store(&p)
		return
	}
	b, style := &bar{container: mpb.New(mpb.WithOutput(s.stderr))}, mpb.BarStyle().Build()
	b.latest.Store(&p)
	fill := func(w io.Writer, stat decor.Statistics) error {
		p := b.latest.Load()
		if !p.sized {
			return nil
		}
		stat.Current, stat.Total = int64(p.share*1000), 1000
		return style.Fill(w, stat)
	}
	var err error
	if b.line, err = b.container.Add(0, mpb.BarFillerFunc(fill), mpb.BarWidth(24), mpb.PrependDecorators(decor.Name(oneLine(label))),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return oneLine(b.latest.Load().text) }))); err == nil {
		s.bar = b
	}
}

func (s *screen) removeBar() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		s.bar.line.Abort(true)
		s.bar.container.Wait()
		s.bar = nil
		_, _ = io.WriteString(s.stderr, "\r\x1b[K") // an echoed ^C shifts what the bar erases
	}
}

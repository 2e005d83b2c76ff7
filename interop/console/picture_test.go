//go:build interop

package console_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/window"
)

var (
	picture  = flag.String("picture", "", "have TestPicture write the manual's picture to this `file`")
	pictures = flag.String("pictures", "", "save what the tests see in this `directory`, in light, dark and narrow forms")
)

type order struct {
	ID      int64  `json:"id"`
	Region  string `json:"region"`
	Product string `json:"product"`
	Cents   int64  `json:"cents"`
}

// shop is a job with a fork and windows. One partition of its source falls silent at a given time.
func shop(silence time.Time) func(*ramjet.Pipeline) {
	orders := ticking("orders", 100*time.Microsecond, []string{"us-east", "us-west", "eu-west", "ap-south"},
		func(region string, at time.Time) (order, bool) {
			demand := 0.75 + 0.12*math.Sin(float64(at.UnixMilli())/4000) + 0.05*math.Sin(float64(at.UnixMilli())/900)
			if region == "eu-west" && at.After(silence) || rand.Float64() > demand {
				return order{}, false
			}
			return order{at.UnixNano(), region, fmt.Sprint("sku-", rand.N(400)), int64(rand.ExpFloat64() * 4000)}, true
		})
	return func(p *ramjet.Pipeline) {
		scored := p.Counter("orders scored")
		timed := p.ReadFrom(orders).WithNativeTimestamps(time.Second, ramjet.IdleAfter(0))
		timed.GroupBy(func(o order) string { return o.Product }).
			Window(window.Sliding(10*time.Second, time.Second)).
			Aggregate(aggregate.Sum(func(o order) int64 { return o.Cents })).Named("revenue by product").
			WriteTo(discard[window.Keyed[string, int64]]("dashboard"))
		timed.Filter(func(o order) bool { return o.Cents > 10_000 }).Named("large orders").
			Peek(func(order) { scored.Add(1); work(100 * time.Microsecond) }).Named("score for fraud").
			WriteTo(discard[order]("review queue"))
	}
}

// work keeps a stage busy.
func work(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
		runtime.Gosched()
	}
}

func discard[T any](name string) core.Sink[T] {
	vertex := sink.Discard[T]().SinkVertex()
	vertex.Name = name
	return vertex
}

func TestPicture(t *testing.T) {
	if *picture == "" {
		t.Skip("it takes a minute, and is run with -picture")
	}
	s := serve(t, ramjet.Config{})
	s.submit(ramjet.JobConfig{Name: "shop", SnapshotInterval: 2 * time.Second}, shop(time.Now().Add(40*time.Second)))
	page := open(t, s.url+"#/jobs/shop")
	page.sees(".title", "running for 1 min")
	page.sees(".diagnosis .warning", "eu-west")
	page.look("light", 1200, 872)
	page.write(*picture, chromedp.CaptureScreenshot())
	page.saveAs("shop")
	page.press(".edge", "")
	page.sees(".samples li", "sku-")
	page.saveAs("shop-sample")
	page.press("nav a", "Jobs")
	page.sees("td .warning", "eu-west")
	page.saveAs("jobs")
}

// saveAs saves the whole page in each of its forms, if -pictures asks for that.
func (p tab) saveAs(name string) {
	if *pictures == "" {
		return
	}
	for _, form := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 390}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		p.look(form.scheme, form.width, 900)
		p.write(filepath.Join(*pictures, name+"-"+form.name+".png"), chromedp.FullScreenshot(100))
	}
}

func (p tab) look(scheme string, width, height int64) {
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, media); err != nil {
		p.t.Fatal(err)
	}
	p.do(chromedp.EmulateViewport(width, height))
}

func (p tab) write(file string, screenshot chromedp.Action[[]byte]) {
	if err := os.WriteFile(file, p.run(screenshot), 0o644); err != nil {
		p.t.Fatal(err)
	}
}

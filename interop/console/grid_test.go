//go:build interop

package console_test

import (
	"math"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ramjet/ramjet"
)

type product struct {
	Name  string
	Stock int64
	Tags  []int
}

func TestBrowsingMapsAndMembers(t *testing.T) {
	s := serve(t, ramjet.Config{})
	page := open(t, s.url+"#/maps", "400", "404")
	page.sees(".empty", "no maps")
	products := s.member.Grid().Map[int64, product]("products")
	for i := range int64(150) {
		if err := products.Set(t.Context(), math.MaxInt64-i, product{markup, math.MinInt64 + 1 + i, []int{1, 2}}); err != nil {
			t.Fatal(err)
		}
	}
	page.sees("td", "150")
	page.press("td a", "products")
	page.sees("[role=status]", "100 entries")
	page.press("a", "Show up to")
	page.sees("[role=status]", "150 entries")
	page.saveAs("map")

	page.fill("where", "stock <"+kb.Enter)
	page.sees("[role=alert]", "")
	page.fill("where", "stock = -9223372036854775806"+kb.Enter)
	page.sees("[role=status]", "1 entry")
	page.sees("td", `"Stock": -9223372036854775806`)
	page.check("no markup has become an element", `!find("main img")`)

	page.press("td a", "9223372036854775806")
	page.sees("[aria-label=Value]", "\n  \"Stock\": -9223372036854775806")
	page.saveAs("entry")
	page.do(chromedp.Evaluate[chromedp.Void]("history.back()"))
	page.sees("[role=status]", "1 entry")
	page.fill("key", "7"+kb.Enter)
	page.sees("[role=alert]", "")

	page.press("nav a", "Members")
	page.sees("tbody tr", "alpha")
	page.sees("tbody tr", "Coordinator")
	page.saveAs("members")
}

//go:build interop

package console_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ramjet/ramjet"
)

func TestRefreshKeepsFocusSelectionAndScroll(t *testing.T) {
	s := serve(t, ramjet.Config{})
	s.submit(ramjet.JobConfig{Name: "notes"}, notes)
	page := open(t, s.url+"#/jobs/notes")
	page.do(chromedp.EmulateViewport(1280, 400))
	page.sees(".diagnosis", "")
	page.focus(".stage", "<script>")
	page.eval[bool](`!getSelection().selectAllChildren(find(".stage .name", "<script>"))`)
	page.eval[bool](`!scrollTo(0, 200)`)
	page.seesChange(itemsRead)
	page.seesChange(itemsRead)
	page.check("the focus is kept", `document.activeElement === find(".stage", "<script>")`)
	page.check("the selection is kept", `String(getSelection()) === "<script>"`)
	page.check("the page stays scrolled", `scrollY > 100`)
}

func TestTheChosenThemeIsKept(t *testing.T) {
	const isDark = `getComputedStyle(document.body).color.match(/\d+/)[0] > 128`
	page := open(t, serve(t, ramjet.Config{}).url)
	page.look("dark", 1280, 900)
	page.until(isDark)
	page.focus("select", "Light")
	page.do(chromedp.KeyEvent("l"))
	page.until("!(" + isDark + ")")
	page.do(chromedp.Reload())
	page.sees("h1", "Jobs")
	page.check("the page is still light", "!("+isDark+")")
}

func TestItSaysWhenItIsDisconnectedOrLost(t *testing.T) {
	s := serve(t, ramjet.Config{})
	s.submit(ramjet.JobConfig{Name: "notes"}, notes)
	page := open(t, s.url+"#/jobs/notes", "net::ERR_", "404")
	page.sees(".stage", "<script>")
	s.down.Store(true)
	page.sees("[role=alert]", "Disconnected")
	page.check("the last figures stay", `find(".stale .stage", "<script>")`)
	page.saveAs("disconnected")
	s.down.Store(false)
	page.seesNo("[role=alert]")
	page.seesChange(itemsRead)

	for fragment, want := range map[string]string{"#/jobs/absent": "absent", "#/jobs/%": "no such page"} {
		page.eval[string]("location.hash = $0", fragment)
		page.sees(".notice", want)
	}
}

//go:build interop

package console_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
)

func TestSigningIn(t *testing.T) {
	const password, token = "correct hörse: battery", "a-token-for-the-viewer-0123456789"
	s := serve(t, ramjet.Config{Principals: []access.Principal{
		{Name: "ada", Password: password, Permissions: []string{"*"}},
		{Name: "viewer", Token: token, Permissions: []string{"job:*:read"}},
	}})
	s.submit(ramjet.JobConfig{Name: "notes"}, notes)
	page := open(t, s.url+"#/jobs/notes?edge=0", "401", "403")

	page.fill("name", "ada")
	page.fill("password", "wrong"+kb.Enter)
	page.sees(".sign-in [role=alert]", "")
	page.saveAs("sign-in")
	page.fill("password", password+kb.Enter)
	page.sees(".samples li", "9223372036854775807")
	page.sees(".session", "ada")
	page.sees("main button", "Suspend")
	page.check("the password is not stored", `sessionStorage.length + localStorage.length + document.cookie.length === 0`)

	page.press("button", "Sign out")
	page.press("button", "Use a token")
	page.check("signing out hides the job", `!find(".stage")`)
	page.eval[bool](`find("input[name=keep]").checked = true`)
	page.fill("token", token+kb.Enter)
	page.sees(".inspector", "do not have the permission")
	page.check("a viewer has no buttons", `!find("main button", "Suspend")`)

	page.do(chromedp.Reload())
	page.sees(".session", "viewer")
	page.press("nav a", "Members")
	page.sees(".notice", "cluster:read")
	page.press("button", "Sign out")
	page.sees("h1", "Sign in")
	page.check("the token is forgotten", `sessionStorage.length === 0`)
}

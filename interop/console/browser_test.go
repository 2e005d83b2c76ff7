//go:build interop

package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// patience is how long a test waits for any one thing.
const patience = 90 * time.Second

// browser is the Chromium in which each test opens a tab.
var browser context.Context

func TestMain(m *testing.M) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		log.Fatalf("these tests need Chromium: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true), chromedp.Flag("disable-quic", true), chromedp.Flag("hide-scrollbars", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it does not start as root otherwise
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	defer stop()
	var quit context.CancelFunc
	browser, quit = chromedp.NewContext(allocator)
	defer quit()
	if err := chromedp.Do(browser); err != nil {
		log.Panicf("starting Chromium: %v", err)
	}
	m.Run()
}

// A tab shows the page. The test fails if anything is written to its console, as is any exception or
// violation of the Content-Security-Policy.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// open shows a URL. Requests may fail only with the given words, such as "401", in the browser's message.
func open(t *testing.T, url string, expectedFailures ...string) tab {
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewWindow(true))
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			mentions := func(words string) bool { return strings.Contains(message.Text, words) }
			expected := message.Source == "network" && slices.ContainsFunc(expectedFailures, mentions)
			if !expected && message.Type != "debug" {
				t.Errorf("the browser's console has: %v (%s)", message, message.URL)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		reading.Wait()
	})
	page := tab{t, ctx}
	page.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(url))
	return page
}

func (p tab) run[T any](action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatal(err)
	}
	return result
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	p.run(chromedp.Steps(steps...))
}

// eval returns the value of a JavaScript expression, in which $0, $1 and so on are the arguments,
// and find(selector, text) is the first such element that contains the text.
func (p tab) eval[T any](expression string, args ...any) T {
	p.t.Helper()
	encoded, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		p.t.Fatal(err)
	}
	const find = `(selector, text = "") => [...document.querySelectorAll(selector)].find((e) => e.textContent.includes(text))`
	script := fmt.Sprintf("(async (find, [$0, $1, $2]) => (%s))(%s, %s)", expression, find, encoded)
	return p.run(chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// until waits for an expression, as for eval, to be true.
func (p tab) until(expression string, args ...any) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !p.eval[bool]("Boolean("+expression+")", args...); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("never true: %s with %q. The page says:\n%s", expression, args, p.eval[string]("document.body.innerText"))
		}
	}
}

// check fails the test unless an expression is true now.
func (p tab) check(claim, expression string, args ...any) {
	p.t.Helper()
	if !p.eval[bool]("Boolean("+expression+")", args...) {
		p.t.Errorf("it is not so that %s. The page says:\n%s", claim, p.eval[string]("document.body.innerText"))
	}
}

// sees waits for an element that contains the text.
func (p tab) sees(selector, text string) {
	p.t.Helper()
	p.until("find($0, $1)", selector, text)
}

func (p tab) seesNo(selector string) {
	p.t.Helper()
	p.until("!find($0)", selector)
}

// seesChange waits for an element's text to be other than it is now.
func (p tab) seesChange(selector string) {
	p.t.Helper()
	p.sees(selector, "")
	p.until("find($0).textContent !== $1", selector, p.eval[string]("find($0).textContent", selector))
}

func (p tab) focus(selector, text string) {
	p.t.Helper()
	p.until("find($0, $1)?.focus() ?? document.activeElement === find($0, $1)", selector, text)
}

// press uses a link or a button with the keyboard.
func (p tab) press(selector, text string) {
	p.t.Helper()
	p.focus(selector, text)
	p.do(chromedp.KeyEvent(kb.Enter))
}

// fill types over what an input holds.
func (p tab) fill(name, text string) {
	p.t.Helper()
	p.focus(fmt.Sprintf("input[name=%s]", name), "")
	p.eval[bool]("!document.activeElement.select()")
	p.do(chromedp.KeyEvent(text))
}

// confirm presses a button of the page, and then the one in the dialog that it opens.
func (p tab) confirm(label string) {
	p.t.Helper()
	p.press("main button", label)
	p.press("dialog[open] button.primary", "")
}

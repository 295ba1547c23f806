//go:build e2e

package dashboard_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// tab is a page of a headless Chromium, which it uses as a person would.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// newTab starts a browser of its own. An uncaught exception or a breach of the
// content security policy fails the test.
func newTab(t *testing.T) tab {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	// Without a directory of ours, chromedp makes a new one and removes it.
	ctx, stop := chromedp.NewExecAllocator(context.Background(),
		chromedp.ExecPath(chromium), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("disable-dev-shm-usage", true), chromedp.Flag("no-sandbox", os.Getuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.WindowSize(1280, 1400))
	t.Cleanup(stop)
	return tab{t, ctx}.newWindow()
}

// newWindow opens another page of the same browser.
func (b tab) newWindow() tab {
	t := b.t
	ctx, closeTab := chromedp.NewContext(b.ctx)
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Source == "security") {
				t.Errorf("%s:%d: %s", m.URL, m.Line+1, m.Text)
			}
		}
	}()
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			t.Logf("the page shows:\n%s", text)
		}
		_ = chromedp.Cancel(ctx) // The allocator ends a browser that will not close.
		closeTab()
		<-read
	})
	return tab{t, ctx}
}

func run[T any](b tab, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return result
}

// eval runs a script in the page, and awaits its result.
func eval[T any](b tab, script string) T {
	b.t.Helper()
	return run(b, script, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

func (b tab) open(url string) {
	b.t.Helper()
	run(b, "opening "+url, chromedp.Navigate(url))
}

// goTo opens a machine's page without loading the dashboard anew.
func (b tab) goTo(name string) {
	b.t.Helper()
	eval[string](b, fmt.Sprintf("location.hash = %q", "#/machines/"+name))
	b.see("h1", name)
}

// look saves a picture of the page, for people to judge, if the test runs with -artifacts.
func (b tab) look(name string) {
	b.t.Helper()
	if flag.Lookup("test.artifacts").Value.String() != "true" {
		return
	}
	save := func(suffix string) {
		picture := run(b, "taking a picture", chromedp.CaptureScreenshot())
		if err := os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+suffix), picture, 0o600); err != nil {
			b.t.Fatal(err)
		}
	}
	size := eval[[2]int64](b, "[innerWidth, innerHeight]")
	b.resize(1280, 900)
	save("-desktop.png")
	b.resize(390, 1200)
	save("-phone.png")
	b.resize(size[0], size[1])
}

func (b tab) await(condition string) {
	b.t.Helper()
	run(b, "waiting for "+condition, chromedp.Poll[bool]("Boolean("+condition+")",
		chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(0)))
}

// see waits until an element shows a text.
func (b tab) see(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

func (b tab) count(selector string) int {
	b.t.Helper()
	return eval[int](b, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// click uses the mouse on the last visible and enabled control with a label.
func (b tab) click(label string) {
	b.t.Helper()
	control := fmt.Sprintf(`[...document.querySelectorAll("a, button:enabled, summary, [tabindex]")].findLast(
		(e) => e.checkVisibility() && (e.ariaLabel ?? e.innerText.trim()) === %q)`, label)
	b.await(control)
	run(b, "clicking "+label, chromedp.Click(chromedp.JSPath(control)))
}

// press sends keys to whatever has the focus.
func (b tab) press(keys string, options ...chromedp.KeyOption) {
	b.t.Helper()
	run(b, "pressing "+keys, chromedp.KeyEvent(keys, options...))
}

func (b tab) typeInto(selector, keys string) {
	b.t.Helper()
	run(b, "focusing "+selector, chromedp.Focus(chromedp.CSS(selector)))
	b.press(keys)
}

func (b tab) signIn(user, password string) {
	b.t.Helper()
	b.typeInto("[name=user]", user+kb.Tab+password+kb.Enter)
}

func (b tab) resize(width, height int64) {
	b.t.Helper()
	run(b, "resizing", chromedp.EmulateViewport(width, height))
}

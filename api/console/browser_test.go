package console_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	chromium "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "directory in which to save a picture of each page")

// browser is a tab of headless Chromium, which can resolve no name but rebound.test.
type browser struct {
	*testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on the PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(time.Minute))
	ctx, stopWaiting := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stopWaiting)
	ctx, stopChromium := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopChromium)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := &browser{t, ctx}
	b.do(chromedp.EmulateViewport(1180, 640))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b *browser) evaluate(expression string) string {
	b.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return result
}

// see waits until the page has loaded and shows every one of the texts.
func (b *browser) see(texts ...string) {
	b.Helper()
	condition := `!document.querySelector("[aria-busy]")`
	for _, text := range texts {
		condition += fmt.Sprintf(" && document.body?.innerText.includes(%q)", text)
	}
	b.await(condition)
}

// await waits until an expression is true.
func (b *browser) await(condition string) {
	b.Helper()
	// chromedp.Poll would be shorter, but after a navigation it can still address the page before.
	for start := time.Now(); b.evaluate(condition) != "true"; time.Sleep(25 * time.Millisecond) {
		if time.Since(start) > 40*time.Second {
			b.Fatalf("waiting for %s; the page shows:\n%.2000s", condition, b.evaluate("document.body.innerText"))
		}
	}
}

// click presses the first link or button whose text begins so.
func (b *browser) click(text string) {
	b.Helper()
	b.evaluate(fmt.Sprintf(`[...document.querySelectorAll("a, button:enabled")].find((e) => e.textContent.startsWith(%q)).click()`, text))
}

// submit fills in a field and sends its form.
func (b *browser) submit(field, value string) {
	b.Helper()
	b.evaluate(fmt.Sprintf(`Object.assign(document.querySelector("[name=%s]"), {value: %q}).form.requestSubmit()`, field, value))
}

// count waits until the page has so many of something.
func (b *browser) count(selector string, want int) {
	b.Helper()
	b.await(fmt.Sprintf("document.querySelectorAll(%q).length == %d", selector, want))
}

// expect checks the value of an expression.
func (b *browser) expect(expression, want string) {
	b.Helper()
	if got := b.evaluate(expression); got != want {
		b.Errorf("%s is %.200q, want %.200q", expression, got, want)
	}
}

func (b *browser) saveDownloadsIn(dir string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, chromium.SetDownloadBehavior, chromium.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	check(b.T, err)
}

func (b *browser) photograph(name string) {
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644)
	}
	if err != nil {
		b.Fatal(err)
	}
}

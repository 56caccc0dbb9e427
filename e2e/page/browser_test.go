//go:build e2e

package page

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each screen")

type device struct {
	name          string
	width, height int64
	options       []chromedp.EmulateViewportOption
}

var (
	// The phone's height is what a browser's bars leave of a small screen.
	phone  = device{"phone", 360, 640, []chromedp.EmulateViewportOption{chromedp.EmulateMobile, chromedp.EmulatePortrait}}
	laptop = device{"laptop", 1280, 720, nil}
)

// A browser is one tab of Chromium. Its methods end the test if they fail.
type browser struct {
	*testing.T
	ctx  context.Context
	site string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newBrowser knows no key until logIn.
func newBrowser(t *testing.T, site string) *browser {
	must(t, tools.Require("chromium"))
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.StartTimeout(2*time.Minute),
	)
	ctx, stopWaiting := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(stopWaiting)
	ctx, stopChromium := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopChromium)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := &browser{T: t, ctx: ctx, site: site}
	b.use(phone)
	return b
}

// logIn gives the read-only key once. The browser repeats it from then on.
func (b *browser) logIn() *browser {
	b.do(chromedp.Navigate(strings.Replace(b.site, "://", "://anyone:"+stack.ReadKey+"@", 1)))
	b.holdStill()
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	must(b.T, chromedp.Do(b.ctx, steps...))
}

func result[T any](b *browser, action chromedp.Action[T]) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, action)
	must(b.T, err)
	return value
}

func (b *browser) use(d device) { b.do(chromedp.EmulateViewport(d.width, d.height, d.options...)) }

func (b *browser) useColours(scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	must(b.T, err)
}

func (b *browser) open(path string) {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.site+path))
	b.holdStill()
}

// holdStill cancels the page's own reload, which on a busy machine could come in the middle of a check.
func (b *browser) holdStill() { result(b, chromedp.Evaluate[bool](`window.stop(), true`)) }

// click waits for the page that it leads to.
func (b *browser) click(selector string) {
	b.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(selector)))
	must(b.T, err)
	b.holdStill()
}

// address is where the browser is now, below the site.
func (b *browser) address() string {
	return strings.TrimPrefix(result(b, chromedp.Location()), b.site)
}

// expect takes wants as clitest.Missing does, and looks for them in the text of the whole page.
func (b *browser) expect(wants ...string) {
	b.Helper()
	b.expectIn(result(b, chromedp.Evaluate[string](`document.body.innerText`)), wants)
}

func (b *browser) expectIn(text string, wants []string) {
	b.Helper()
	text = strings.Join(strings.Fields(text), " ")
	if missing := clitest.Missing(text, wants...); missing != nil {
		b.Errorf("%s: want %q in\n%.3000s", b.address(), missing, text)
	}
}

// textInView is what can be read without scrolling.
const textInView = `(() => {
	const texts = [];
	const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
	while (walker.nextNode()) {
		const range = document.createRange();
		range.selectNode(walker.currentNode);
		const box = range.getBoundingClientRect();
		if (box.height > 0 && box.top >= 0 && box.bottom <= innerHeight) texts.push(walker.currentNode.data);
	}
	return texts.join(" ");
})()`

// flaws lists what sticks out of the screen or of its box, and what only markup from Pinot or an alert could have made.
// A phone widens its window to fit such a page, so the measure is the root's width.
const flaws = `[...document.querySelectorAll("body, body *")].filter(e => {
	if (e.matches("img, script")) return true;
	const mayScroll = e.closest("article pre, article table, select");
	const box = e.getBoundingClientRect();
	const offScreen = box.left < 0 || box.right > document.documentElement.clientWidth + 1;
	return !mayScroll && (offScreen || (e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1));
}).map(e => e.outerHTML.slice(0, 120)).slice(0, 5)`

// screen opens a page on each device. It must fit the width, and show the wants without scrolling.
func (b *browser) screen(name, path string, wants ...string) {
	b.Helper()
	for _, d := range []device{laptop, phone} {
		b.use(d)
		b.open(path)
		if found := result(b, chromedp.Evaluate[[]string](flaws)); len(found) > 0 {
			b.Errorf("%s on a %s has elements that are out of place: %q", name, d.name, found)
		}
		b.expectIn(d.name+": "+result(b, chromedp.Evaluate[string](textInView)), wants)
		if *screenshots != "" {
			b.save(name+"-"+d.name+"-top", chromedp.CaptureScreenshot())
			b.save(name+"-"+d.name, chromedp.FullScreenshot(100))
		}
	}
}

func (b *browser) save(name string, picture chromedp.Action[[]byte]) {
	must(b.T, os.WriteFile(filepath.Join(*screenshots, name+".png"), result(b, picture), 0o600))
}

// greens returns the texts that are drawn in green.
func (b *browser) greens() string {
	return result(b, chromedp.Evaluate[string](`[...document.querySelectorAll("main *")].filter(e => {
		const [red, green, blue] = getComputedStyle(e).color.match(/\d+/g).map(Number);
		return green > red + 40 && green > blue + 40;
	}).map(e => e.textContent).join("|")`))
}

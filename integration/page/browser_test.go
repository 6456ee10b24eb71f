package page

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// chromium is the one browser that the tests share. It runs while any of them has a tab open.
var chromium struct {
	sync.Mutex
	users int
	ctx   context.Context
	stop  context.CancelFunc
}

func useChromium(t *testing.T) context.Context {
	testenv.Programs(t, "chromium")
	chromium.Lock()
	defer chromium.Unlock()
	if chromium.users == 0 {
		// chromedp's own options turn off background networking and sync.
		allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath("chromium"),
			chromedp.DisableGPU,
			chromedp.Flag("no-sandbox", os.Geteuid() == 0),
			chromedp.Flag("disable-quic", true),
			chromedp.Flag("disable-component-update", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		)...)
		chromium.ctx, _ = chromedp.NewContext(allocator) // it ends with the allocator
		chromium.stop = stop
		if err := chromedp.Do(chromium.ctx); err != nil {
			stop()
			t.Fatal(err)
		}
	}
	chromium.users++
	t.Cleanup(func() {
		chromium.Lock()
		defer chromium.Unlock()
		if chromium.users--; chromium.users == 0 {
			chromium.stop()
		}
	})
	return chromium.ctx
}

// A tab is the page as an operator has it open. An exception in the page fails the test, and so does
// anything that its security policy refuses.
type tab struct {
	t   *testing.T
	ctx context.Context
}

var (
	desktop = chromedp.EmulateViewport(1280, 800)
	phone   = chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile, chromedp.EmulateTouch)
)

// openTab opens a page for a reader in Tokyo, so that times cannot pass by being in this machine's zone.
func openTab(t *testing.T, address string, screen chromedp.Action[chromedp.Void]) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(useChromium(t))
	var listener sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		listener.Wait()
	})
	console := chromedp.Console(ctx)
	listener.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				t.Errorf("the page complained: %v", message)
			}
		}
	})
	page := &tab{t, ctx}
	_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"})
	page.check(err)
	_, err = chromedp.Call(ctx, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: "en-US"})
	page.check(err)
	page.do(screen, chromedp.Navigate(address))
	return page
}

// A time as the page gives it in full, and its date alone, for that reader.
const (
	datePattern = `[A-Z][a-z]{2} \d+, \d{4}`
	timePattern = datePattern + `, \d\d:\d\d:\d\d GMT\+9`
)

var tokyo = time.FixedZone("GMT+9", 9*60*60)

func (p *tab) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, 2*harness.Patience)
	defer cancel()
	p.check(chromedp.Do(ctx, steps...))
}

func evaluate[T any](p *tab, expression string) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, 2*harness.Patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (p *tab) click(selector string) {
	p.t.Helper()
	p.waitFor(selector)
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p *tab) filter(text string) {
	p.t.Helper()
	p.do(chromedp.SendKeys(chromedp.ID("filter"), text))
}

// count is the number of elements that match.
func (p *tab) count(selector string) int {
	p.t.Helper()
	return evaluate[int](p, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

func (p *tab) wantCount(selector string, want int) {
	p.t.Helper()
	if got := p.count(selector); got != want {
		p.t.Fatalf("%d of %s, want %d. The page says:\n%s", got, selector, want, p.text("body"))
	}
}

// text is what a reader sees of the first element that matches, with single spaces between its words.
func (p *tab) text(selector string) string {
	p.t.Helper()
	return evaluate[string](p, fmt.Sprintf(`{
		const found = document.querySelector(%q);
		found?.checkVisibility() ? found.innerText.replace(/\s+/g, " ") : "";
	}`, selector))
}

func (p *tab) waitFor(selector string) {
	p.t.Helper()
	p.eventually(selector, func() bool { return p.count(selector) > 0 })
}

func (p *tab) waitForText(selector, pattern string) {
	p.t.Helper()
	p.eventually(selector+" to match "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(p.text(selector)) })
}

func (p *tab) eventually(what string, holds func() bool) {
	p.t.Helper()
	held := false
	defer func() {
		if !held {
			p.t.Log("the page says: " + p.text("body"))
		}
	}()
	testenv.Eventually(p.t, what, holds)
	held = true
}

// isInView reports whether the top of an element is on the screen, with nothing over it.
func (p *tab) isInView(selector string) bool {
	p.t.Helper()
	return evaluate[bool](p, fmt.Sprintf(`{
		const found = document.querySelector(%q);
		const { x, y } = found.getBoundingClientRect();
		found.contains(document.elementFromPoint(x + 15, y + 10));
	}`, selector))
}

// drawn selects the chip of a resource, or the box of a class, in the graph.
func drawn(ref string) string { return "#lanes [data-key=" + strconv.Quote(ref) + "]" }

// in narrows a selector to what has a state.
func in(state string) string { return "[data-state=" + state + "]" }

// linkTo selects links to a resource.
func linkTo(ref string) string { return "a[data-value=" + strconv.Quote(ref) + "]" }

// serve starts a daemon with a page.
func serve(s harness.Scratch, args ...string) *harness.Process {
	return s.Run(append([]string{"--http", "127.0.0.1:0", "--certname", "web01.example.com"}, args...)...)
}

package page

import (
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tautcm/taut/integration/internal/harness"
)

// Events are history, and keep their marks.
const anyHealth = ":is(header, main, #detail, #fleet) :is([data-state=converged], [data-state=in_sync])"

func TestALostOrFrozenDaemonIsUnknownEverywhere(t *testing.T) {
	fleet := harness.NewFleet(t)
	fleet.Broker()
	daemon := fleet.Node("web01", "production", `class web { notify { 'up': } } include web`, "--http", "127.0.0.1:0")
	page := openTab(t, daemon.Site(), desktop)
	page.click(drawn("Notify[up]"))
	icon := func() string { return evaluate[string](page, "document.querySelector('link[rel=icon]').href") }

	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		daemon.Signal(syscall.SIGCONT)
		page.waitForText("#fleet", "web01 converged")
		page.waitForText("#state", "converged")
		page.waitFor(drawn("Class[Web]") + in("in_sync"))
		harness.WantMatch(t, evaluate[string](page, "document.title"), "^converged: web01$")
		healthyIcon := icon()

		daemon.Signal(signal)
		page.waitForText("#state", "unknown")
		page.wantCount(anyHealth, 0)
		page.wantCount(drawn("Notify[up]")+in("unknown"), 1)
		for _, part := range []string{"#notices", "#counts", "#fleet", "#events"} {
			harness.WantMatch(t, page.text(part), `(?i)(unknown since|nothing is known after) `+timePattern)
		}
		harness.WantMatch(t, evaluate[string](page, "document.title"), `^unknown since \d\d:\d\d:\d\d: web01$`)
		if icon() == healthyIcon {
			t.Errorf("after %v, the tab has the icon of a healthy node", signal)
		}
	}
}

func TestAReloadUnderAFilterPaintsNoFailureGreen(t *testing.T) {
	t.Parallel()
	const code = `
		define job { exec { "run ${title}": command => 'false' } }
		class inner { job { 'nightly': } }
		class outer { contain inner }
		include outer`
	s := harness.NewScratch(t, code)
	daemon := serve(s)
	page := openTab(t, daemon.Site(), desktop)
	for _, container := range []string{"Job[nightly]", "Class[Inner]", "Class[Outer]"} {
		page.waitFor(drawn(container) + in("failed"))
	}

	page.filter("exec")
	s.Edit("class first { notify { ['a', 'b', 'c', 'd']: } } include first\n" + code)
	page.waitForText("#counts", "1 failed 4 in sync")
	page.wantCount("#lanes .chip", 1)
	page.wantCount(drawn("Exec[run nightly]")+in("failed"), 1)
}

func TestLongWorkAndPolledResourcesAreNamed(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `
		exec { 'guarded': command => 'true', unless => 'true' }
		exec { 'hangs': command => 'sh -c "while test -e code; do sleep 1; done"' }`)
	page := openTab(t, serve(s).Site(), desktop)
	page.waitForText("#notices", `Exec\[hangs\] has been applying for \d+s`)
	page.waitForText("#counts", `\d checked only each run interval`)
}

func TestTitlesAndReasonsStayText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="document.title=1"> 100% #&`
	daemon := serve(harness.NewScratch(t, `notify { '`+markup+`': }`))
	daemon.Wait()
	daemon.Must("pause", "Notify["+markup+"]", "--reason", markup)
	page := openTab(t, daemon.Site(), desktop)
	page.click("#notices a")
	page.do(chromedp.Reload()) // the address has the selection
	page.waitForText("#detail", "paused")
	for _, part := range []string{"#notices", "#lanes", "#detail", "#events"} {
		if text := page.text(part); !strings.Contains(text, markup) {
			t.Errorf("%s says %q", part, text)
		}
	}
	page.wantCount("img", 0)
}

package page

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestFocusAndSelectedTextOutlastUpdates(t *testing.T) {
	t.Parallel()
	const code = `
		class db { exec { 'migrate': command => 'false' } }
		class web { notify { 'up': require => Class[db] } }
		include db, web
		exec { 'other': command => 'false' } -> notify { ['a', 'b']: }`
	s := harness.NewScratch(t, code)
	daemon := serve(s)
	daemon.WaitForFault("Exec[migrate]")
	page := openTab(t, daemon.Site()+"/#ref=Notify[up]", desktop)

	const inUse = `document.activeElement === window.focused && getSelection().toString()`
	for round, place := range []string{
		"#causes " + linkTo("Exec[migrate]"), "#events " + linkTo("Exec[migrate]"), "#counts button", drawn("Notify[up]"), "#detail .chip",
	} {
		page.waitFor(place)
		before := evaluate[string](page, fmt.Sprintf(`
			window.focused = document.querySelector(%q);
			focused.focus();
			getSelection().selectAllChildren(focused);`, place)+inUse)

		// The reload puts new things ahead of it. The first also takes the second root cause to the top.
		s.Edit(fmt.Sprintf("class new%[1]d { notify { 'new%[1]d': } } include new%[1]d", round) +
			code + "\nnotify { ['c', 'd']: require => Class[db] }")
		added := fmt.Sprintf("Notify[new%d]", round)
		page.waitFor("#events " + linkTo(added))
		page.waitForText("#causes .cause", `^failed Exec\[migrate\] blocks 3`)
		if after := evaluate[any](page, inUse); after != before || after == "" {
			t.Errorf("%s had the focus and %q selected, and now: %v", place, before, after)
		}
	}
}

func TestTheKeyboardReachesTheDetailsAndComesBack(t *testing.T) {
	t.Parallel()
	page := openTab(t, serve(harness.NewScratch(t, `notify { 'one': } -> notify { 'two': }`)).Site(), desktop)
	page.waitFor(drawn("Notify[one]"))
	page.do(chromedp.Focus(chromedp.CSS(drawn("Notify[one]"))), chromedp.KeyEvent(kb.Enter+kb.Tab+kb.Tab+kb.Enter))
	page.waitForText("#detail h3", `Notify\[two\]`)
	page.do(chromedp.KeyEvent(kb.Escape))
	page.waitFor(drawn("Notify[two]") + ":focus")
	if text := page.text("#detail"); text != "" {
		t.Errorf("the details still say %q", text)
	}
}

// largeNode has 600 files in 40 classes. Their titles are long, and differ only at the end.
func largeNode() (code string) {
	for i := range 40 {
		code += fmt.Sprintf(`
			class site%[1]d {
				Integer[1, 15].each |$i| { file { "%[2]s/%[1]d-${i}.conf": path => "${dir}/%[1]d-${i}", ensure => absent } }
			}
			include site%[1]d`, i, longFolder)
	}
	return code
}

const longFolder = "/srv/www/customers/shop.example.com/releases/current/config/environments/production"

func TestALargeNodeOnAPhone(t *testing.T) {
	t.Parallel()
	daemon := serve(harness.NewScratch(t, largeNode()))
	daemon.Wait()
	page := openTab(t, daemon.Site(), phone)
	page.waitForText("#counts", "600 in sync")

	ref := "File[" + longFolder + "/20-15.conf]"
	page.do(chromedp.Tap(chromedp.CSS(drawn("Class[Site20]") + " > button")))
	page.do(chromedp.Tap(chromedp.CSS("#detail [data-action=close]")))
	page.do(chromedp.Tap(chromedp.CSS(drawn(ref))))
	page.waitForText("#detail h3", `/20-15\.conf\]$`)
	if !page.isInView("#detail h3") || !page.isInView(drawn(ref)) {
		t.Error("the tapped resource and its details are not both on the screen")
	}

	harness.WantMatch(t, page.text(drawn(ref)), `^File\[`+longFolder+`/20-15\.conf\]$`)
	isCut := `[document.documentElement, ...document.querySelectorAll(` + strconv.Quote(".chip, .chip span, #detail") + `)]
		.some((shown) => shown.scrollWidth > Math.min(shown.clientWidth, 390))`
	if evaluate[bool](page, isCut) {
		t.Error("a path is cut, or the page is wider than the screen")
	}
}

func TestAFilterSaysWhenNothingMatchesAndHidesNoLinksTarget(t *testing.T) {
	t.Parallel()
	daemon := serve(harness.NewScratch(t, largeNode()+"\nclass last { exec { 'false': } } include last"))
	daemon.WaitForFault("Exec[false]")
	page := openTab(t, daemon.Site(), desktop)
	page.waitFor(drawn("Class[Last]"))

	page.filter("nonesuch")
	page.waitForText("#lanes", "No resource or state matches “nonesuch”")
	page.click("#events " + linkTo("Exec[false]"))
	if !page.isInView(drawn("Exec[false]")) {
		t.Error("the filter hides what the link leads to")
	}
	page.click("#lanes [data-action=filter]")
	page.wantCount("#lanes .box", 41)

	page.click("#counts [data-key=failed]")
	page.wantCount("#lanes .chip", 1)
}

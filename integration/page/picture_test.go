package page

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

var picture = flag.String("picture", "", "write the README's picture of the page to this `file`, given in full")

// TestTakeThePicture renews docs/page.png. Run pngquant on what it writes, which makes it a quarter of the size.
func TestTakeThePicture(t *testing.T) {
	if *picture == "" {
		t.Skip("only with -picture")
	}
	if !testenv.InHost(t, "--bind", filepath.Dir(*picture)) {
		return
	}
	fleet := harness.NewFleet(t)
	fleet.Broker()
	fleet.Node("db01.example.com", "production", "").Wait()
	fleet.Node("web02.example.com", "production", "").Wait()
	daemon := fleet.Node("web01.example.com", "production", harness.ContentOf("testdata/shop.pp"), withPage...)
	daemon.WaitForFault("Exec[migrate]")
	harness.WriteFile(t, "/etc/motd", "edited")

	page := openTab(t, daemon.Site(), chromedp.EmulateViewport(1000, 570, chromedp.EmulateScale(1.5)))
	page.waitForText("#events", `\(drift\)`)
	page.waitForText("#fleet", "web01.example.com failed")
	page.eventually("the flash of a new event to end", func() bool { return evaluate[int](page, "document.getAnimations().length") == 0 })
	image, err := chromedp.Run(page.ctx, chromedp.CaptureScreenshot())
	page.check(err)
	page.check(os.WriteFile(*picture, image, 0o644))
}

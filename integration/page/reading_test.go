package page

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

func TestTimesHaveTheirDateAndZone(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `notify { 'up': }`)
	harness.WriteFile(t, s.Vardir+"/history.jsonl",
		`{"version": 1, "time": "2021-03-04T20:30:00Z", "event": "changed", "resource": "File[/old]", "property": "mode"}`)
	daemon := serve(s)
	daemon.Wait()
	daemon.Must("pause", "--for", "48h", "--reason", "moving house")
	page := openTab(t, daemon.Site(), desktop)

	page.waitForText("#events", `^`+datePattern+`, GMT\+9 .* Mar 5, 2021, GMT\+9 05:30:00 File\[/old\] mode changed$`)
	notice := page.text("#notices")
	harness.WantMatch(t, notice, `^The node is paused until `+timePattern+`: moving house \(holds 1 resource\)$`)
	until, err := time.ParseInLocation("Jan 2, 2006, 15:04:05 GMT+9", regexp.MustCompile(timePattern).FindString(notice), tokyo)
	if err != nil || (time.Until(until)-48*time.Hour).Abs() > time.Hour {
		t.Errorf("a pause of 48 hours ends at %v (%v)", until, err)
	}

	page.click("#events " + linkTo("File[/old]"))
	page.waitForText("#detail", "It is not in the catalog")
}

func TestStatesAndEventsDifferByShapeAndWord(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `
		file { 'failed': path => "${dir}/no/folder", content => '' } -> notify { 'blocked': }
		file { 'drifted': path => "${dir}/missing", content => '', noop => true }
		file { 'paused': path => "${dir}/paused", content => '' }
		file { 'fine': path => "${dir}/fine", content => 'right' }`)
	daemon := serve(s)
	daemon.WaitForFault("File[failed]")
	daemon.Must("pause", "File[paused]")
	page := openTab(t, daemon.Site(), desktop)

	shapeOf := func(selector string) string {
		page.waitFor(selector)
		return evaluate[string](page, fmt.Sprintf("document.querySelector(%q).getAttribute('d')", selector+" .mark path"))
	}
	shapes := map[string]bool{shapeOf(drawn("File[fine]")): true}
	for ref, word := range map[string]string{"File[failed]": "failed", "Notify[blocked]": "blocked", "File[drifted]": "drifted", "File[paused]": "paused"} {
		page.waitForText(drawn(ref), `\] `+word+`$`)
		shapes[shapeOf(drawn(ref))] = true
	}
	if len(shapes) != 5 {
		t.Errorf("five states have %d shapes", len(shapes))
	}

	harness.WriteFile(t, s.Path("fine"), "edited")
	page.waitForText("#events", `File\[fine\] content changed \(drift\)`)
	page.waitForText("#events", `File\[failed\] failed [3-9] times, last at \d\d:\d\d:\d\d`)
	page.wantCount("#events [data-event=failed]", 1)
	if shapeOf("#events [data-event=failed]") == shapeOf("#events [data-event=changed]") {
		t.Error("a failure looks like a repair")
	}
}

func TestATrialAndStackedPausesAreShown(t *testing.T) {
	t.Parallel()
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"production/manifests/site.pp": `notify { 'up': }`,
		"hotfix/manifests/site.pp":     `notify { ['up', 'new']: }`,
	})
	daemon := harness.StartDaemon(t, t.TempDir(), "--environmentpath", dir, "--environment", "production", "--http", "127.0.0.1:0")
	daemon.Wait()
	daemon.Must("reload", "--environment", "hotfix", "--for", "1h")
	daemon.Must("pause", "Notify[up]", "--for", "2h", "--reason", "long")
	daemon.Must("pause", "Notify[up]", "--for", "10m", "--reason", "short")

	page := openTab(t, daemon.Site(), desktop)
	page.waitForText("#notices", "The node is trying the environment hotfix in place of production until "+timePattern)
	for _, reason := range []string{"long", "short"} {
		page.waitForText("#notices", `Notify\[up\] is paused until `+timePattern+": "+reason)
	}
}

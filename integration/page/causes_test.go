package page

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestRootCausesLeadWithAllThatTheyBlock(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `
		define vhost { file { "vhost ${title}": path => "${dir}/${title}", content => '' } }
		class tools { exec { 'lonely': command => 'false' } }
		class db { exec { 'migrate': command => 'test -e mended' } }
		class web { vhost { Integer[1, 20].map |$i| { "site${i}" }: } }
		class cache { notify { 'warm': } }
		include tools, db, web, cache
		Class[db] -> Class[web] -> Class[cache]`)
	daemon := serve(s)
	daemon.WaitForFault("Exec[migrate]")
	page := openTab(t, daemon.Site(), desktop)

	page.waitForText("#causes", `^2 root causes failed Exec\[migrate\] blocks 21 resources .* failed Exec\[lonely\]`)
	if !page.isInView("#causes") {
		t.Error("the root causes are not on the first screen")
	}
	page.click("#causes .cause button")
	page.wantCount("#causes .chip"+in("blocked"), 21)

	page.click("#causes " + linkTo("Notify[warm]"))
	page.waitForText("#detail", `^Notify\[warm\] .*blocked Blocked by Exec\[migrate\] failed Comes after Class\[Web\]`)
	page.click("#detail " + linkTo("Exec[migrate]"))
	page.waitForText("#detail", `taut why 'Exec\[migrate\]' Blocks File\[vhost site1\].* Show all 21`)

	harness.WriteFile(t, s.Path("mended"), "")
	daemon.Ask("retry", "Exec[migrate]")
	page.waitForText("#causes", `^Root cause failed Exec\[lonely\]`)
}

func TestAPauseThatBlocksOthersIsARootCause(t *testing.T) {
	t.Parallel()
	const code = `file { 'conf': path => "${dir}/conf", content => 'old' }`
	s := harness.NewScratch(t, code)
	daemon := serve(s)
	daemon.Wait()
	daemon.Must("pause", "File[conf]")
	s.Edit(`file { 'conf': path => "${dir}/conf", content => 'new' } -> notify { 'after': }`)
	openTab(t, daemon.Site(), desktop).waitForText("#causes", `paused File\[conf\] blocks 1 resource Notify\[after\]`)
}

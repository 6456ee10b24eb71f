package deploy

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

func newScratch(t *testing.T, code string) harness.Scratch {
	t.Parallel()
	return harness.NewScratch(t, code)
}

func TestDataThatReplacesALinkToDevNullIsNoticed(t *testing.T) {
	s := newScratch(t, `file { "${dir}/conf": content => lookup('text', undef, undef, 'default') }`)
	harness.WriteFile(t, s.Path("code/hiera.yaml"), "version: 5\n")
	harness.Shell(t, "mkdir "+s.Path("code/data")+"; ln -s /dev/null $_/common.yaml")
	s.Run(s.Offline()...).Wait()
	harness.WantContent(t, s.Path("conf"), "default")
	harness.WriteFile(t, s.Path("code/data/common.yaml"), "text: saved\n")
	harness.WaitForContent(t, s.Path("conf"), "saved")
}

func TestAFactProgramThatFailsKeepsItsLastValues(t *testing.T) {
	code := func(edition string) string {
		return `file { "${dir}/conf": content => "` + edition + ` ${facts['role']}" }`
	}
	s := newScratch(t, code("first"))
	testenv.WriteFiles(t, s.Dir, map[string]string{
		"code/modules/site/facts.d/role.sh": "#!/bin/sh\nexec cat " + s.Path("answer") + "\n",
		"answer":                            "role=db\n",
	})
	daemon := s.Run("--config", os.DevNull)
	daemon.Wait()

	harness.Must(t, "rm", s.Path("answer"))
	daemon.Signal(syscall.SIGHUP)
	daemon.WaitUntilFault("role.sh")
	harness.WantContent(t, s.Path("conf"), "first db")
	s.Edit(code("second"))
	harness.WaitForContent(t, s.Path("conf"), "second db")

	daemon.Kill()
	s.Edit(code("third"))
	daemon = s.Run("--config", os.DevNull)
	daemon.WaitForFault("role.sh")
	harness.WantMatch(t, harness.ContentOf(s.Path("conf")), ` db$`)

	harness.WriteFile(t, s.Path("answer"), "role=web\n")
	daemon.Signal(syscall.SIGHUP)
	harness.WaitForContent(t, s.Path("conf"), "third web")
	daemon.WaitUntilHealthy()
}

func TestAMountWhoseFolderIsGoneIsAFault(t *testing.T) {
	s := newScratch(t, `file { "${dir}/conf": source => ['puppet:///live/conf', 'puppet:///trial/conf'] }`)
	testenv.WriteFiles(t, s.Dir, map[string]string{
		"first/conf":      "live",
		"second/conf":     "trial",
		"fileserver.conf": "[live]\npath " + s.Path("first") + "\n[trial]\npath " + s.Path("second") + "\n",
	})
	daemon := s.Run(append(s.Offline(), "--fileserverconfig", s.Path("fileserver.conf"))...)
	daemon.Wait()

	harness.Must(t, "mv", s.Path("first"), s.Path("away"))
	daemon.WaitUntilFault("mount", "live")
	harness.WantContent(t, s.Path("conf"), "live")

	harness.WriteFile(t, s.Path("away/conf"), "back")
	harness.Must(t, "mv", s.Path("away"), s.Path("first"))
	harness.WaitForContent(t, s.Path("conf"), "back")
	daemon.WaitUntilHealthy()
}

func TestPuppetConfIsFollowed(t *testing.T) {
	s := newSite(t)
	conf := s.path("out/conf")
	testenv.WriteFiles(t, s.dir, map[string]string{
		"environments/production/manifests/site.pp": "file { '" + conf + "': content => 'production' }",
		"environments/next/manifests/site.pp": "file { '" + conf + "': content => 'next', tag => main }\n" +
			"file { '" + conf + ".more': content => 'more', tag => more }",
		"elsewhere/next/manifests/site.pp": "file { '" + conf + "': content => 'elsewhere' }",
	})
	set := func(lines ...string) {
		harness.WriteFile(t, s.path("puppet.conf"), "[main]\nenvironmentpath = "+s.path("environments")+"\n[agent]\n"+strings.Join(lines, "\n"))
	}
	start := func() *harness.Process {
		return harness.StartDaemon(t, s.path("vardir"), "--config", s.path("puppet.conf"), "--facts", s.path("facts.json"), "--settle", "20ms")
	}
	set()
	daemon := start()
	daemon.Wait()

	set("noop = true")
	testenv.Eventually(t, "noop to take effect", func() bool { return daemon.Status().Noop })
	harness.WriteFile(t, conf, "a hotfix")
	daemon.WaitForLog("content would change")
	harness.WantContent(t, conf, "a hotfix")
	set()
	harness.WaitForContent(t, conf, "production")

	set("environment = next", "skip_tags = more")
	harness.WaitForContent(t, conf, "next")
	daemon.WaitUntilHealthy()
	harness.WantContent(t, conf+".more", "")
	set("environment = next")
	harness.WaitForContent(t, conf+".more", "more")

	moved := []string{"environment = next", "environmentpath = " + s.path("elsewhere")}
	set(moved...)
	harness.WaitForContent(t, conf, "elsewhere")
	daemon.WaitUntilHealthy()

	set(append(moved, "certname = renamed")...)
	daemon.WaitUntilFault("certname", "restart")
	waitForState(t, daemon, "stale")
	daemon.Stop()
	start().Wait()
}

func TestReloadsThatCauseReloadsBackOff(t *testing.T) {
	s := newScratch(t, `
		file { "${dir}/code/modules/site/facts.d/stamp.txt": content => "stamp=${Timestamp().strftime('%s.%N')}\n" }
		~> exec { 'echo >>refreshes': refreshonly => true }`)
	harness.WriteFile(t, s.Path("code/modules/site/facts.d/stamp.txt"), "stamp=0\n")
	daemon := s.Run("--config", os.DevNull, "--settle", "500ms")
	refreshes := func() int { return len(harness.ContentOf(s.Path("refreshes"))) }
	testenv.Eventually(t, "the loop to be shown", func() bool {
		if refreshes() > 20 {
			t.Fatal("the loop goes on at full speed")
		}
		status := daemon.Status()
		return refreshes() > 1 && strings.Contains(status.DeferredReload+strings.Join(status.Faults, "\n"), "reload")
	})
	s.Edit(`file { "${dir}/conf": content => 'mended' }`)
	harness.WaitForContent(t, s.Path("conf"), "mended")
}

func TestANewerEditCancelsACompile(t *testing.T) {
	s := newScratch(t, `file { "${dir}/conf": content => 'first' }`)
	daemon := s.Run(s.Offline()...)
	daemon.Wait()
	hang := newGate(t)
	s.Edit("notice(generate('" + hang.program + "'))")
	hang.waitUntilReached()

	harness.WriteFile(t, s.Path("conf"), "drifted")
	harness.WaitForContent(t, s.Path("conf"), "first")
	s.Edit(`file { "${dir}/conf": content => 'second' }`)
	harness.WaitForContent(t, s.Path("conf"), "second")
	daemon.Wait()

	status := "/proc/" + strings.TrimSpace(harness.ContentOf(hang.program+".reached")) + "/status"
	testenv.Eventually(t, "the cancelled compile's program to end", func() bool {
		text := harness.ContentOf(status)
		return text == "" || strings.Contains(text, "zombie")
	})
}

func TestASlowRubyResourceDelaysNoReload(t *testing.T) {
	testenv.Programs(t, "puppet")
	code := func(content string) string {
		return `file { "${dir}/conf": content => '` + content + `' } slow { "${dir}/target": text => 'right' }`
	}
	s := newScratch(t, code("first"))
	repair := newGate(t)
	testenv.WriteFiles(t, s.Dir, map[string]string{
		"target": "right",
		"code/modules/slow/lib/puppet/type/slow.rb": `Puppet::Type.newtype(:slow) do
			newparam(:path, namevar: true)
			newproperty(:text) do
				def retrieve = File.read(resource[:path])
				def sync = system('` + repair.program + `') && File.write(resource[:path], should)
			end
		end`,
	})
	daemon := s.Run(s.Offline()...)
	daemon.Wait()
	harness.WriteFile(t, s.Path("target"), "drifted")
	repair.waitUntilReached()

	s.Edit(code("second"))
	harness.WaitForContent(t, s.Path("conf"), "second")
	repair.open()
	harness.WaitForContent(t, s.Path("target"), "right")
	daemon.Wait()
}

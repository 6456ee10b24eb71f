package deploy

import (
	"os"
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// configure writes the site's puppet.conf.
func (s site) configure(lines ...string) {
	harness.WriteFile(s.t, s.path("puppet.conf"), "[main]\n"+strings.Join(lines, "\n"))
}

func (s site) startConfigured() *harness.Process { return s.start("--config", s.path("puppet.conf")) }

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

func TestWhatWasOnlyWatchedUnderNoopIsNeverEnforced(t *testing.T) {
	s := newSite(t)
	s.place(s.release(1))
	testenv.WriteFiles(t, s.path("environments/trial"), s.release(2))
	s.configure("environment = trial", "noop = true")
	daemon := s.startConfigured()
	daemon.Wait()

	s.edit("manifests/site.pp", "broken {")
	s.configure("environment = production")
	daemon.WaitUntilFault("site.pp")
	if !daemon.Status().Noop {
		t.Error("the trial's catalog is being enforced")
	}
	s.place(s.release(1))
	s.waitFor(1)
	s.wantNeverWritten(2)
}

func TestNoopTakesEffectDuringAHungCompile(t *testing.T) {
	s := newSite(t)
	s.place(s.release(1))
	s.configure()
	daemon := s.startConfigured()
	daemon.Wait()
	hang := newGate(t)
	s.edit("manifests/site.pp", "notice(generate('"+hang.program+"'))")
	hang.waitUntilReached()

	s.configure("noop = true")
	testenv.Eventually(t, "noop to take effect", func() bool { return daemon.Status().Noop })
}

func TestARevertOutlastsAVisitToAnotherEnvironment(t *testing.T) {
	s := newSite(t)
	s.place(s.release(1))
	testenv.WriteFiles(t, s.path("environments/trial"), s.release(3))
	s.configure()
	daemon := s.startConfigured()
	daemon.Wait()
	s.place(s.release(2))
	s.waitFor(2)
	daemon.Must("revert")

	s.configure("environment = trial")
	s.waitFor(3)
	s.configure()
	s.waitFor(1)
	if err := os.Remove(s.path("puppet.conf")); err != nil {
		t.Fatal(err)
	}
	daemon.WaitForLog("cannot read Puppet's settings")
	s.wantInForce(1)
}

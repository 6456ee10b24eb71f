package deploy

import (
	"os"
	"os/exec"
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

func TestABusyFileBesideTheManifestsDelaysNoReload(t *testing.T) {
	s := newSite(t)
	s.place(s.release(1))
	s.edit("manifests/out.log", "")
	daemon := s.start("--settle", "500ms")
	daemon.Wait()
	// Past this, the daemon would go ahead in spite of the writer.
	writer := exec.CommandContext(t.Context(), "timeout", "9", "sh", "-c", "while :; do echo >>manifests/out.log; sleep 0.05; done")
	writer.Dir = s.code
	if err := writer.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{}, 1)
	go func() {
		_ = writer.Wait()
		ended <- struct{}{}
	}()

	s.edit("manifests/site.pp", "file { '"+s.path("out/new")+"': content => 'new' }")
	harness.WaitForContent(t, s.path("out/new"), "new")
	if len(ended) > 0 {
		t.Error("the edit waited for the writer to stop")
	}
	_ = writer.Process.Signal(syscall.SIGTERM)
	<-ended
}

func TestANodeThatIsBehindFollowsItsFacts(t *testing.T) {
	s := newSite(t)
	s.place(map[string]string{"manifests/site.pp": "file { '" + s.path("out/role") + "': content => $facts['role'] }"})
	harness.WriteFile(t, s.path("facts.json"), `{"role": "web"}`)
	daemon := s.start("--facts", s.path("facts.json"))
	daemon.Wait()
	s.edit("manifests/site.pp", "broken {")
	daemon.WaitUntilFault("site.pp")
	harness.WriteFile(t, s.path("facts.json"), `{"role": "db"}`)
	harness.WaitForContent(t, s.path("out/role"), "db")
}

func TestAFactThatTheFirstApplyMakesTrueNeedsNoSecondRun(t *testing.T) {
	s := newSite(t)
	s.place(map[string]string{
		"modules/app/facts.d/version.sh": "#!/bin/sh\necho app_version=$(cat " + s.path("out/installed") + " 2>/dev/null || echo none)\n",
		"manifests/site.pp": "file { '" + s.path("out/installed") + "': content => 'two' }\n" +
			"file { '" + s.path("out/conf") + "': content => $facts['app_version'] }",
	})
	s.shell("chmod +x " + s.code + "/modules/app/facts.d/version.sh")
	s.start().Wait()
	harness.WantContent(t, s.path("out/conf"), "two")
}

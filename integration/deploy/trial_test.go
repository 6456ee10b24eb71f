package deploy

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// branch deploys files as the environment "branch".
func (s site) branch(files map[string]string) {
	s.t.Helper()
	testenv.WriteFiles(s.t, s.path("environments/branch"), files)
}

func TestATrialReturnsToTheNodesOwnFilesThoughItsCodeHasGone(t *testing.T) {
	s := newSite(t)
	s.place(s.release(1))
	s.branch(s.release(2))
	daemon := s.start()
	daemon.Wait()
	daemon.Must("reload", "--environment", "branch", "--for", "1h")
	s.wantInForce(2)
	daemon.Kill()

	// After a restart, a branch that has broken leaves the trial's last revision in force.
	s.place(s.brokenRelease(3))
	s.branch(s.brokenRelease(4))
	daemon = s.start()
	s.wantInForce(2)
	if ended := daemon.Ask("reload", "--end-trial"); ended.Status != 1 {
		t.Errorf("got %v", ended)
	}
	s.wantInForce(1)
	s.place(s.release(5))
	s.waitFor(5)
	s.wantNeverWritten(3)
	s.wantNeverWritten(4)
}

func TestATrialThatIsInterruptedNeverBegins(t *testing.T) {
	s := newSite(t)
	s.place(s.release(1))
	slow := s.release(2)
	slow["environment.conf"] = "config_version = /bin/sh " + s.path("hang") + "\n"
	harness.WriteFile(t, s.path("hang"), "touch "+s.path("compiling")+"; sleep 50")
	s.branch(slow)
	daemon := s.start()
	daemon.Wait()

	asker := harness.Start(t, s.path("vardir"), exec.Command(harness.Taut, "reload", "--environment", "branch", "--for", "1h", "--vardir", s.path("vardir")))
	testenv.Eventually(t, "the branch to be compiling", func() bool {
		_, err := os.Stat(s.path("compiling"))
		return err == nil
	})
	s.wantInForce(1)
	harness.WantMatch(t, daemon.Ask("reload", "--environment", "branch", "--for", "1h").Stderr, "another trial is being started")
	s.place(s.release(3))
	asker.Signal(syscall.SIGINT)
	s.waitFor(3)
	s.wantNeverWritten(2)
}

func TestPuppetConfIsFollowedDuringATrial(t *testing.T) {
	s := newSite(t)
	s.place(s.release(1))
	s.branch(s.release(2))
	harness.WriteFile(t, s.path("puppet.conf"), "")
	daemon := s.start("--config", s.path("puppet.conf"))
	daemon.Wait()
	daemon.Must("reload", "--environment", "branch", "--for", "1h")
	s.waitFor(2)

	harness.WriteFile(t, s.path("puppet.conf"), "noop = true\n")
	daemon.WaitForLog("following the changes")
	if reloaded := daemon.Must("reload"); !strings.Contains(reloaded, "trying the environment branch") {
		t.Errorf("got %q", reloaded)
	}
	daemon.Must("reload", "--end-trial")
	waitForState(t, daemon, "drifted")
	s.waitFor(2)
	harness.WriteFile(t, s.path("puppet.conf"), "")
	s.waitFor(1)
}

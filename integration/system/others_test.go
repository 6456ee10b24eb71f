package system

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

const guardedFile = `file { '/opt/kept': content => 'good' }`

// holdDpkgLock takes the lock as apt does.
func holdDpkgLock(t *testing.T) (release func()) {
	t.Helper()
	file, err := os.OpenFile("/var/lib/dpkg/lock-frontend", os.O_RDWR|os.O_CREATE, 0o640)
	if err == nil {
		err = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	if err != nil {
		t.Fatal(err)
	}
	return func() { _ = file.Close() }
}

// holdRunLock leaves the file behind on release, as a Puppet that was killed does.
func holdRunLock(t *testing.T) (release func()) {
	t.Helper()
	holder := exec.CommandContext(t.Context(), "sleep", "600")
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	harness.WriteFile(t, "/var/cache/puppet/state/agent_catalog_run.lock", fmt.Sprint(holder.Process.Pid))
	return func() { _ = holder.Process.Kill(); _ = holder.Wait() }
}

func disablePuppet(t *testing.T) (release func()) {
	t.Helper()
	const lock = "/var/cache/puppet/state/agent_disabled.lock"
	harness.WriteFile(t, lock, `{"disabled_message":"disk swap"}`)
	return func() { _ = os.Remove(lock) }
}

func TestRepairsWaitForOthers(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", guardedFile)
	daemon.Wait()
	for reason, hold := range map[string]func(*testing.T) func(){
		"package manager's lock": holdDpkgLock, "Puppet's run lock": holdRunLock, "disk swap": disablePuppet,
	} {
		release := hold(t)
		harness.WriteFile(t, "/opt/kept", "bad")
		daemon.WaitForLog(reason)
		time.Sleep(harness.QuietSpell)
		harness.WantContent(t, "/opt/kept", "bad")
		release()
		harness.WaitForContent(t, "/opt/kept", "good")
		daemon.Wait()
	}
}

func TestAPackageOperationHoldsBackOnlyWhatPackagesTouch(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	daemon := harness.StartDaemon(t, t.TempDir(), "--grace", "0", "-e", `
		file { '/srv/site': ensure => directory, recurse => true, purge => true }
		file { '/srv/site/page': content => 'good' }`)
	daemon.Wait()
	release := holdDpkgLock(t)
	harness.WriteFile(t, "/srv/site/page", "bad")
	harness.WaitForContent(t, "/srv/site/page", "good")
	harness.WriteFile(t, "/srv/site/stray", "stray")
	daemon.WaitForLog("nothing is purged during a package operation")
	harness.WantContent(t, "/srv/site/stray", "stray")
	release()
	harness.WaitForContent(t, "/srv/site/stray", "")
}

func TestOurOwnLockHoldsNothingBack(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	testenv.Programs(t, "python3")
	harness.WriteFile(t, "/srv/hold.py", `import fcntl, time
lock = open("/var/lib/dpkg/lock-frontend", "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
open("/srv/held", "w").write("yes")
time.sleep(600)`)
	harness.StartDaemon(t, t.TempDir(), "-e", guardedFile+` exec { 'python3 /srv/hold.py; true': path => '/usr/bin' }`)
	harness.WaitForContent(t, "/srv/held", "yes")
	harness.WriteFile(t, "/opt/kept", "bad")
	harness.WaitForContent(t, "/opt/kept", "good")
}

func TestApplyNamesTheHolderOfThePackageLock(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	defer holdDpkgLock(t)()
	result := harness.Run(t, harness.Taut, "apply", "--vardir", t.TempDir(), "--detailed-exitcodes", "-e", `package { 'tt-any': } `+guardedFile)
	if want := fmt.Sprintf("(process %d) holds the package manager's lock", os.Getpid()); result.Status != 6 || !strings.Contains(result.Stderr, want) {
		t.Errorf("want %q, got %v", want, result)
	}
}

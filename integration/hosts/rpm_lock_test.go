package hosts

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

const keptBesideRpm = `file { '/opt/kept': content => 'good' }`

func wantRepairHeld(t *testing.T, daemon *harness.Process, holder int) {
	t.Helper()
	harness.WriteFile(t, "/opt/kept", "bad")
	daemon.WaitForLog(fmt.Sprintf("(process %d) holds the package manager's lock", holder))
	time.Sleep(harness.QuietSpell)
	harness.WantContent(t, "/opt/kept", "bad")
}

func wantRepairMade(t *testing.T) {
	t.Helper()
	harness.WriteFile(t, "/opt/kept", "bad")
	harness.WaitForContent(t, "/opt/kept", "good")
}

func TestRepairsWaitForAnRpmTransaction(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	pausing := rpmSpec{"tt-pausing", pausingScriptlet}
	serveRpms(t, pausing)
	harness.Shell(t, "rm -rf ~root/.rpmdb /var/lib/rpm")
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", keptBesideRpm)
	daemon.Wait()

	// Each database is made only after the daemon has started.
	for _, macros := range []string{"", "%_dbpath /usr/lib/sysimage/rpm\n", "%_dbpath /srv/database\n%_rpmlock_path /srv/lock\n"} {
		harness.WriteFile(t, "/etc/rpm/macros.site", macros)
		harness.Shell(t, "rm -f /srv/began /srv/go-on")
		rpm := exec.CommandContext(t.Context(), "rpm", "--install", "--force-debian", pausing.file())
		if err := rpm.Start(); err != nil {
			t.Fatal(err)
		}
		harness.WaitForContent(t, "/srv/began", "yes")
		wantRepairHeld(t, daemon, rpm.Process.Pid)
		harness.WriteFile(t, "/srv/go-on", "")
		if err := rpm.Wait(); err != nil {
			t.Fatalf("with the macros %q, rpm failed: %v", macros, err)
		}
		harness.WaitForContent(t, "/opt/kept", "good")
		daemon.Wait()
	}
}

func TestOnlyAWriterOfRpmsDatabaseHoldsRepairs(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, `rm -rf /var/lib/rpm; mkdir -p /usr/lib/sysimage/rpm; ln -s ../../usr/lib/sysimage/rpm /var/lib/rpm
		echo old >/var/lib/rpm/Packages.db; touch -d yesterday /var/lib/rpm/Packages.db /var/lib/rpm/.rpm.lock`)
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", keptBesideRpm)
	daemon.Wait()

	lock, err := os.Open("/var/lib/rpm/.rpm.lock")
	if err == nil {
		err = unix.FcntlFlock(lock.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_RDLCK})
	}
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	wantRepairMade(t)

	// zypper takes its lock for a search too. It holds no other between the packages that it installs.
	harness.WriteFile(t, "/run/zypp.pid", fmt.Sprintln(os.Getpid()))
	wantRepairMade(t)
	time.Sleep(20 * time.Millisecond) // Files' times come from a coarse clock.
	harness.WriteFile(t, "/var/lib/rpm/Packages.db", "new")
	wantRepairHeld(t, daemon, os.Getpid())
	harness.WriteFile(t, "/run/zypp.pid", "")
	harness.WaitForContent(t, "/opt/kept", "good")

	// A dnf that is killed leaves its lock behind.
	dnf := exec.CommandContext(t.Context(), "sleep", "600")
	if err := dnf.Start(); err != nil {
		t.Fatal(err)
	}
	harness.WriteFile(t, "/var/lib/dnf/rpmdb_lock.pid", fmt.Sprint(dnf.Process.Pid))
	wantRepairHeld(t, daemon, dnf.Process.Pid)
	_ = dnf.Process.Kill()
	_ = dnf.Wait()
	harness.WaitForContent(t, "/opt/kept", "good")
}

func TestOurOwnRpmTransactionHoldsBackOnlyPurges(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	testenv.Programs(t, "puppet")
	pausing := rpmSpec{"tt-pausing", pausingScriptlet}
	serveRpms(t, pausing)
	for i, operation := range []string{
		`package { 'tt-pausing': provider => dnf }`,
		`exec { '/usr/bin/rpm --install --force --force-debian ` + pausing.file() + `': }`,
	} {
		harness.Shell(t, "rm -f /srv/began /srv/go-on")
		purged := fmt.Sprint("/opt/purged", i)
		daemon := harness.StartDaemon(t, t.TempDir(), "--grace", "0", "-e",
			keptBesideRpm+` file { '`+purged+`': ensure => directory, recurse => true, purge => true } `+operation)
		harness.WaitForContent(t, "/srv/began", "yes")
		harness.WriteFile(t, purged+"/stray", "stray")
		wantRepairMade(t)
		daemon.WaitForLog("package operation")
		harness.WantContent(t, purged+"/stray", "stray")
		harness.WriteFile(t, "/srv/go-on", "")
		harness.WaitForContent(t, purged+"/stray", "")
		daemon.Wait()
		daemon.Stop()
	}
}

package system

import (
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestServiceThatIsSkippedOrUnneededIsNoFight(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t) {
		return
	}
	// systemd forgets an inactive unit that nothing refers to, and why it ended. It keeps one that a target names.
	for _, name := range []string{"forgotten", "kept"} {
		countedUnit(t, name, "ExecCondition=/bin/sh -c 'echo >>/srv/"+name+".starts; exit 1'")
	}
	countedUnit(t, "unneeded", "[Unit]", "StopWhenUnneeded=yes")
	harness.WriteFile(t, "/etc/systemd/system/holder.target", "[Unit]\nAfter=kept.service\n")
	harness.Shell(t, "systemctl start holder.target")
	daemon := harness.StartDaemon(t, t.TempDir(), "--grace", "10ms", "-e", `
		service { ['forgotten', 'kept', 'unneeded']: ensure => running }
		~> exec { '/usr/bin/touch /srv/after': refreshonly => true }`)
	daemon.WaitForLog("unneeded.service has StopWhenUnneeded")
	wantStarts(t, daemon, "forgotten", 1)
	if kept, unneeded := startsOf("kept"), startsOf("unneeded"); kept != 1 || unneeded > 2 {
		t.Errorf("kept was started %d times, and unneeded %d", kept, unneeded)
	}
	harness.Shell(t, "test -e /srv/after")
}

func TestServiceRepairDoesNotReloadSystemd(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t) {
		return
	}
	countedUnit(t, "app")
	countedUnit(t, "broken", "ExecStartPre=/bin/false")
	harness.WriteFile(t, "/etc/systemd/system-generators/count", "#!/bin/sh\necho >>/run/reloads\n")
	harness.Shell(t, "chmod +x /etc/systemd/system-generators/count")
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", `service { ['app', 'broken']: ensure => running }`)
	testenv.Eventually(t, "a retry", func() bool { return startsOf("broken") >= 2 })
	crash(t, "app")
	if reloads := len(harness.ContentOf("/run/reloads")); reloads != 2 {
		t.Errorf("systemd was reloaded %d times, want once for each first start\n%s", reloads, daemon.Log())
	}
}

func TestServiceWithItsOwnStatusSaysHowItIsWatched(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t) {
		return
	}
	daemon := harness.StartDaemon(t, t.TempDir(), "--grace", "10ms", "-e", `
		service { 'own': ensure => running, status => 'false', start => 'echo >>/srv/own.starts' }`)
	daemon.Wait()
	time.Sleep(harness.QuietSpell)
	why := daemon.Must("why", "Service[own]")
	if !strings.Contains(why, "the processes that match own") || !strings.Contains(why, "what its status command finds") {
		t.Errorf("why says:\n%s", why)
	}
	wantStarts(t, daemon, "own", 1)
}

// A policy may let a user start a unit, but not reload systemd.
func TestServiceIsStartedThoughAPrecautionaryReloadIsRefused(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t) {
		return
	}
	countedUnit(t, "app")
	harness.WriteFile(t, "/etc/dbus-1/system.d/deny.conf", `<busconfig><policy context="mandatory">
		<deny send_interface="org.freedesktop.systemd1.Manager" send_member="Reload"/>
	</policy></busconfig>`)
	// Without the private socket, root too goes through the bus and its policy.
	harness.Shell(t, "systemctl reload dbus; rm /run/systemd/private")
	harness.Must(t, harness.Taut, "apply", "--vardir", t.TempDir(), "-e", `service { 'app': ensure => running }`)
	if starts := startsOf("app"); starts != 1 {
		t.Errorf("it was started %d times", starts)
	}
}

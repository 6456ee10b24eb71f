package hosts

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// An image is built, and a system rescued, in a chroot that borrows /proc and often /run from a machine that
// has services of its own.
func TestServicesInAChrootLeaveTheMachineAlone(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "puppet")
	if !testenv.InHost(t) {
		return
	}
	harness.WriteFile(t, "/etc/init.d/legacyd", initScript)
	harness.WriteFile(t, "/etc/systemd/system/app.service", "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n")
	harness.Shell(t, `
		chmod +x /etc/init.d/legacyd
		systemctl start app
		mkdir -p /mnt/image
		mount -t tmpfs image /mnt/image
		for entry in /*; do
			case $entry in /mnt) continue ;; esac
			if [ -L $entry ]; then cp -a $entry /mnt/image
			elif [ -d $entry ]; then mkdir /mnt/image$entry; mount --rbind --make-rslave $entry /mnt/image$entry
			fi
		done`)
	const code = `service { 'app': ensure => stopped, enable => true } service { 'legacyd': ensure => running }`
	for _, test := range []struct{ borrowed, prepare string }{
		{"/proc and /run", "true"},
		{"/proc", "mount -t tmpfs empty /mnt/image/run"},
	} {
		harness.Shell(t, "systemctl disable app; "+test.prepare)
		result := harness.Run(t, "chroot", "/mnt/image", harness.Taut, "apply",
			"--vardir", "/srv/vardir", "--modulepath", "/srv/modules", "-e", code)
		states := strings.Fields(harness.Shell(t, "systemctl is-active app || true; systemctl is-enabled app || true"))
		if got := strings.Join(states, " and "); got != "active and enabled" {
			t.Errorf("with %s, the machine's service is %s\n%v", test.borrowed, got, result)
		}
		if calls := harness.ContentOf("/srv/calls"); calls != "" {
			t.Errorf("with %s, the init script was asked to %s", test.borrowed, calls)
		}
	}
}

func TestSystemdIsNotTakenForAbsentWhenItsRuntimeUnitsAreRemoved(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t) {
		return
	}
	harness.WriteFile(t, "/etc/systemd/system/app.service", "[Service]\nExecStart=/bin/sleep infinity\n")
	harness.Shell(t, "systemctl start app; rm -r /run/systemd/system")
	applyCode(t, 0, `service { 'app': ensure => running }`)
}

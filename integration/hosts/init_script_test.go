package hosts

import (
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// initScript notes each change that it is asked for in /srv/calls.
const initScript = `#!/bin/sh
### BEGIN INIT INFO
# Provides: legacyd
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
[ "$1" = status ] || echo "$1" >>/srv/calls
case $1 in
  start) touch /run/legacyd.up ;;
  stop) rm /run/legacyd.up ;;
  status) test -e /run/legacyd.up ;;
esac
`

const installScript = `file { '/etc/init.d/legacyd': source => '/srv/legacyd', mode => '0755' }`

func TestInitScriptOnDebianWithoutSystemd(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	harness.WriteFile(t, "/srv/legacyd", initScript)
	const running = installScript + ` -> service { 'legacyd': ensure => running, enable => true }`
	applyCode(t, 2, running)
	applyCode(t, 0, running+` service { 'missing': ensure => stopped, enable => false }`)
	harness.Shell(t, "test -e /etc/rc2.d/S??legacyd")
	applyCode(t, 2, `notify { 'a': } ~> service { 'legacyd': }`)
	applyCode(t, 2, `notify { 'a': } ~> service { 'legacyd': hasrestart => true }`)
	const stopped = `service { 'legacyd': ensure => stopped, enable => false }`
	applyCode(t, 2, stopped)
	applyCode(t, 0, stopped)
	harness.Shell(t, "test -e /etc/rc2.d/K??legacyd")
	harness.WantContent(t, "/srv/calls", "start\nstop\nstart\nrestart\nstop\n")
}

func TestInitScriptOnRedHatWithoutSystemd(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	harness.WriteFile(t, "/srv/legacyd", initScript)
	harness.WriteFile(t, "/usr/sbin/chkconfig", `#!/bin/sh
[ $# = 1 ] || echo chkconfig "$@" >>/srv/calls
case $* in
  *' on') touch /run/enabled ;;
  *' off') rm /run/enabled ;;
  legacyd) test -e /run/enabled ;;
esac
`)
	harness.Shell(t, "chmod +x /usr/sbin/chkconfig; rm /usr/sbin/update-rc.d")
	const running = installScript + ` -> service { 'legacyd': ensure => running, enable => true }`
	applyCode(t, 2, running)
	applyCode(t, 0, running)
	applyCode(t, 2, `service { 'legacyd': enable => false }`)
	harness.WantContent(t, "/srv/calls", "start\nchkconfig --add legacyd\nchkconfig legacyd on\nchkconfig --level 0123456 legacyd off\n")
}

func TestInitScriptsLinksAreWatched(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t) {
		return
	}
	harness.WriteFile(t, "/srv/legacyd", initScript)
	daemon := harness.StartDaemon(t, t.TempDir(), "--grace", "100ms", "-e", installScript+` -> service { 'legacyd': enable => true }`)
	daemon.Wait()
	harness.Shell(t, "for level in 2 3 4 5; do mv /etc/rc$level.d/{S??,K01}legacyd; done")
	testenv.Eventually(t, "the links to be back", func() bool {
		return harness.Run(t, "systemctl", "is-enabled", "legacyd").Stdout == "enabled\n"
	})
}

package system

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestPausesFindKeysAndCrontabsAndFollowAccountsAndServices(t *testing.T) {
	testenv.Programs(t, "crontab")
	if !testenv.InHost(t) {
		return
	}
	harness.WriteFile(t, "/etc/systemd/system/idler.service", "[Service]\nExecStart=/bin/sleep infinity\n")
	harness.Shell(t, "systemctl daemon-reload")
	const entries = `
		ssh_authorized_key { 'laptop': user => 'pat', type => 'ssh-ed25519', key => 'AAAA' }
		cron { 'nightly': user => 'pat', command => '/bin/true', hour => 1 }
		resources { 'cron': purge => true }`
	const account = `ensure => present, home => '/home/pat', managehome => true, shell => '/bin/sh', purge_ssh_keys => true }`
	s := harness.NewScratch(t, `service { 'idler': ensure => running } user { 'pat': `+account+entries)
	daemon := s.Run("--grace", "0")
	daemon.Wait()

	harness.WantMatch(t, daemon.Must("why", "/home/pat/.ssh/authorized_keys"), `written by: User\[pat\], Ssh_authorized_key\[laptop\]`)
	harness.WantMatch(t, daemon.Must("pause", "/var/spool/cron/crontabs/pat"), "holds 2 resources")
	daemon.Must("pause", "Service[idler]")
	daemon.Must("pause", "User[pat]")
	harness.Shell(t, "systemctl stop idler; usermod -s /bin/bash pat; echo '0 2 * * * /bin/false' | crontab -u pat -")
	s.Edit(`service { 'the idler': name => 'idler.service', ensure => running } user { 'the admin': name => 'pat', ` + account + entries)
	daemon.Wait()
	const look = "systemctl is-active idler || true; getent passwd pat | cut -d: -f7; crontab -u pat -l | grep -o '/bin/[a-z]*'"
	if got := strings.Fields(harness.Shell(t, look)); strings.Join(got, " ") != "inactive /bin/bash /bin/false" {
		t.Errorf("under the pauses: %v", got)
	}

	for _, ref := range []string{"Service[the idler]", "User[the admin]", "/var/spool/cron/crontabs/pat"} {
		harness.WantMatch(t, daemon.Must("resume", ref), "^resumed: ")
	}
	daemon.Wait()
	if got := strings.Fields(harness.Shell(t, look)); strings.Join(got, " ") != "active /bin/sh /bin/true" {
		t.Errorf("after the resumes: %v", got)
	}
}

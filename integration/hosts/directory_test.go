package hosts

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// inHostWithDirectory is testenv.InHost, with systemd's user database in the place of LDAP. It has the user ann,
// and the group deploy, which /etc/group has too.
func inHostWithDirectory(t *testing.T) bool {
	t.Helper()
	if modules, _ := filepath.Glob("/usr/lib/*/libnss_systemd.so.2"); len(modules) == 0 {
		testenv.Skip(t, "needs libnss-systemd")
	}
	if !testenv.InHost(t, "--no-systemd") {
		return false
	}
	harness.Shell(t, "groupadd --gid 4700 deploy; mkdir -m 777 /srv/out")
	harness.WriteFile(t, "/etc/nsswitch.conf", "passwd: files systemd\ngroup: files [SUCCESS=merge] systemd\n")
	for _, key := range []string{"ann", "47001"} {
		harness.WriteFile(t, "/etc/userdb/"+key+".user", `{"userName": "ann", "uid": 47001, "gid": 47001, "homeDirectory": "/srv/ann"}`)
	}
	addDirectoryGroup(t, "ann", 47001)
	addDirectoryGroup(t, "deploy", 4700, "ann")
	return true
}

func addDirectoryGroup(t *testing.T, name string, gid int, members ...string) {
	t.Helper()
	for _, key := range []string{name, fmt.Sprint(gid)} {
		harness.WriteFile(t, "/etc/userdb/"+key+".group", fmt.Sprintf(`{"groupName": %q, "gid": %d}`, name, gid))
	}
	for _, member := range members {
		harness.WriteFile(t, "/etc/userdb/"+member+":"+name+".membership", "{}")
	}
}

// applyCode applies a manifest, and wants the detailed exit status.
func applyCode(t *testing.T, status int, code string) harness.Result {
	t.Helper()
	result := harness.Run(t, harness.Taut, "apply", "--vardir", t.TempDir(), "--detailed-exitcodes", "-e", code)
	if result.Status != status {
		t.Fatalf("want exit %d, got %v", status, result)
	}
	return result
}

func TestDirectoryAccountsKeepTheirGroups(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "crontab")
	if !inHostWithDirectory(t) {
		return
	}
	harness.Shell(t, "useradd bob; install -d -g deploy -m 770 /srv/keys")
	addDirectoryGroup(t, "remote", 47002, "bob")
	applyCode(t, 2, `
		exec { '/usr/bin/id -Gn >/srv/out/ann': user => 'ann' }
		exec { '/usr/bin/id -Gn >/srv/out/bob': user => 'bob' }
		file { '/srv/out/owned': ensure => file, owner => 'ann', group => 'remote' }
		cron { 'job': user => 'ann', command => '/bin/true' }
		ssh_authorized_key { 'key': user => 'ann', target => '/srv/keys/ann', type => 'ssh-rsa', key => 'AAAA' }`)
	harness.WantContent(t, "/srv/out/ann", "ann deploy\n")
	harness.WantContent(t, "/srv/out/bob", "bob remote\n")
	harness.WantMatch(t, harness.Shell(t, "stat -c %U:%G /srv/out/owned /srv/keys/ann; crontab -u ann -l"), `(?s)\Aann:remote\nann:ann\n.*/bin/true`)
	// The directory has made them members already.
	applyCode(t, 0, `user { 'ann': groups => ['deploy'] } user { 'bob': groups => ['remote'] }`)
}

func TestDaemonReadsAUsersGroupsAgain(t *testing.T) {
	t.Parallel()
	if !inHostWithDirectory(t) {
		return
	}
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", `
		user { 'ann': ensure => present }
		file { '/srv/out/conf': content => 'right' }
		~> exec { '/usr/bin/id -Gn >/srv/out/groups': user => 'ann', refreshonly => true }`)
	daemon.Wait()
	harness.WantContent(t, "/srv/out/groups", "ann deploy\n")
	harness.WantMatch(t, daemon.Must("why", "User[ann]"), "the directory service")
	harness.Shell(t, "rm /etc/userdb/ann:deploy.membership")
	addDirectoryGroup(t, "later", 47003, "ann")
	harness.WriteFile(t, "/srv/out/conf", "wrong")
	harness.WaitForContent(t, "/srv/out/groups", "ann later\n")
}

func TestPurgeRunsNoToolForADirectorysUser(t *testing.T) {
	t.Parallel()
	if !inHostWithDirectory(t) {
		return
	}
	harness.Shell(t, "useradd --uid 47100 stray; useradd --system --uid 450 app")
	// Puppet passes over this line, for its trailing space, and so spares the uids below 500.
	harness.WriteFile(t, "/etc/login.defs", "UID_MIN 400 \n")
	harness.WriteFile(t, "/usr/local/bin/userdel", "#!/bin/sh\necho \"$@\" >>/srv/out/deleted\nexec /usr/sbin/userdel \"$@\"\n")
	harness.Shell(t, "chmod +x /usr/local/bin/userdel")
	result := harness.Run(t, "env", "PATH=/usr/local/bin:/usr/bin", harness.Taut, "apply", "--vardir", t.TempDir(), "-e", `resources { 'user': purge => true }`)
	harness.WantMatch(t, result.Stderr, `User\[ann\]: it belongs to a directory service`)
	deleted := harness.ContentOf("/srv/out/deleted")
	if !strings.Contains(deleted, "-- stray\n") || strings.Contains(deleted, "-- ann\n") || strings.Contains(deleted, "-- app\n") {
		t.Errorf("userdel was run for:\n%s", deleted)
	}
}

// Red Hat 8 asks sssd first, which answers for local accounts too, and learns of an edit a moment after taut does.
func TestAccountIsCheckedAgainOnceACacheHasCaughtUp(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, "useradd --shell /bin/sh app; cp /etc/passwd /srv/cache")
	harness.WriteFile(t, "/etc/nsswitch.conf", "passwd: sss files\ngroup: files\n")
	harness.WriteFile(t, "/usr/bin/getent", "#!/bin/sh\necho >>/srv/asked\ngrep \"^$3:\" /srv/cache || exit 2\n")
	harness.Shell(t, "chmod +x /usr/bin/getent")
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", `user { 'app': shell => '/bin/sh' }`)
	daemon.Wait()
	harness.Shell(t, "rm /srv/asked; sed -i '/^app:/s|/bin/sh|/bin/false|' /etc/passwd")
	testenv.Eventually(t, "the check", func() bool { return harness.ContentOf("/srv/asked") != "" })
	daemon.Wait()
	harness.Shell(t, "cp /etc/passwd /srv/cache")
	daemon.WaitForLog("shell would change from /bin/false to /bin/sh")
}

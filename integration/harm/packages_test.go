package harm

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// withDebTools runs a script that has two functions. `deb NAME VERSION [CONTROL_LINE]` builds a package from
// /srv/build/NAME_VERSION into /srv/repo, with the file /opt/NAME/version. `publish` makes that apt's only source.
func withDebTools(t *testing.T, script string) {
	t.Helper()
	testenv.Programs(t, "apt-get", "dpkg-deb")
	setup := harness.ContentOf(testenv.Path("integration", "conformance", "apply", "package-apt-states", "setup.sh"))
	functions, _, _ := strings.Cut(setup, "mkdir /srv/t")
	harness.Shell(t, functions+script)
}

// installSlowPackage holds dpkg's lock for long enough to be noticed, so that everything is checked afterwards.
func installSlowPackage(t *testing.T) {
	t.Helper()
	withDebTools(t, "deb tt-other 1; dpkg --post-invoke='sleep 0.3' --install /srv/repo/tt-other_1.deb")
}

func TestVirtualPackageIsInstalledAgainOnlyForRealDrift(t *testing.T) {
	if !inOwnHost(t, "--no-systemd") {
		return
	}
	withDebTools(t, "deb tt-real 1 'Provides: tt-virtual'; publish")
	daemon := enforceSite(t, `package { 'tt-virtual': ensure => installed } ~> exec { '/bin/echo >>/srv/app.starts': refreshonly => true }`)
	daemon.Wait()
	installSlowPackage(t)
	outlastGrace()
	daemon.Wait()
	if restarts := timesStarted("app"); restarts != 1 {
		t.Fatalf("the subscriber was refreshed %d times, want 1", restarts)
	}
	harness.Shell(t, "dpkg --remove tt-real")
	harness.WaitForContent(t, "/opt/tt-real/version", "1\n")
}

func TestDeployUpdatesTheListsBeforeItsNewVersion(t *testing.T) {
	if !inOwnHost(t, "--no-systemd") {
		return
	}
	// With file:, apt would read the repository's own list, and need no update.
	withDebTools(t, "deb tt-app 1; publish; sed -i s/file:/copy:/ /etc/apt/sources.list")
	const site = `exec { '/usr/bin/apt-get update && echo >>/srv/update.starts': } -> package { 'tt-app': ensure => '1' }`
	daemon := enforceSite(t, site)
	daemon.Wait()
	// apt takes a list with the same time, to the second, for unchanged.
	withDebTools(t, "deb tt-app 2; touch --date='1 minute' /srv/repo/Packages")
	harness.WriteFile(t, "/srv/site.pp", strings.Replace(site, "'1'", "'2'", 1))
	daemon.Wait()
	harness.WantContent(t, "/opt/tt-app/version", "2\n")
	if updates := timesStarted("update"); updates != 2 {
		t.Errorf("the lists were updated %d times, want once for each revision", updates)
	}
}

func TestConflictingPackagesAreLeftAsPuppetLeavesThem(t *testing.T) {
	if !inOwnHost(t, "--no-systemd") {
		return
	}
	withDebTools(t, "deb tt-a 1 'Conflicts: tt-b'; deb tt-b 1 'Conflicts: tt-a'; publish; : >/var/log/apt/history.log")
	daemon := enforceSite(t, `package { ['tt-a', 'tt-b']: ensure => installed }`)
	testenv.Eventually(t, "a warning that names both", func() bool {
		for line := range strings.Lines(daemon.Log()) {
			if strings.Contains(line, "Package[tt-a]") && strings.Contains(line, "Package[tt-b]") {
				return true
			}
		}
		return false
	})
	daemon.Wait()
	history := harness.ContentOf("/var/log/apt/history.log")
	outlastGrace()
	daemon.Wait()
	if now := harness.ContentOf("/var/log/apt/history.log"); now != history || strings.Count(now, "Commandline:") > 4 {
		t.Errorf("apt was kept at work:\n%s", now)
	}
	harness.WantContent(t, "/opt/tt-b/version", "1\n")
}

func TestNothingIsPurgedDuringOurOwnPackageOperation(t *testing.T) {
	if !inOwnHost(t, "--no-systemd") {
		return
	}
	// The postinst needs a file of its own in the purged directory for longer than the grace.
	withDebTools(t, `mkdir -p /etc/app.d /srv/build/tt-app_1/{DEBIAN,etc/app.d}
		cd /srv/build/tt-app_1
		echo shipped >etc/app.d/main
		printf '#!/bin/sh -e\ntouch /etc/app.d/work\nsleep 1.5\ntest -e /etc/app.d/work\n' >DEBIAN/postinst
		chmod +x DEBIAN/postinst
		deb tt-app 1`)
	const purge = "file { '/etc/app.d': ensure => directory, recurse => true, purge => true }\n"
	daemon := enforceSite(t, purge)
	daemon.Wait()
	harness.WriteFile(t, "/srv/site.pp", purge+
		`package { 'tt-app': provider => dpkg, source => '/srv/repo/tt-app_1.deb' } -> file { '/etc/app.d/main': mode => '0644' }`)
	daemon.Wait()
	harness.WantContent(t, "/etc/app.d/main", "shipped\n")
	testenv.Eventually(t, "the purge to follow the operation", func() bool { return harness.Shell(t, "ls /etc/app.d") == "main\n" })
}

func TestServiceIsNotStartedInsideOurOwnPackageOperation(t *testing.T) {
	if !inOwnHost(t) {
		return
	}
	installService(t, "db")
	withDebTools(t, `mkdir -p /srv/build/tt-plugin_1/DEBIAN
		cd /srv/build/tt-plugin_1
		printf '#!/bin/sh\nsystemctl stop db\nsleep 1\nsystemctl is-active db >>/srv/seen\ntrue\n' >DEBIAN/postinst
		chmod +x DEBIAN/postinst
		deb tt-plugin 1`)
	// No edge joins the service to either of the two that run dpkg. The second waits for the repair that follows
	// the first, since a start that is already under way when dpkg takes its lock cannot be held back.
	daemon := enforceSite(t, `service { 'db': ensure => running }
		package { 'tt-plugin': provider => dpkg, source => '/srv/repo/tt-plugin_1.deb' }
		exec { 'until systemctl is-active db; do sleep 0.05; done; dpkg --install /srv/repo/tt-plugin_1.deb':
			provider => shell, path => '/usr/sbin:/usr/bin:/sbin:/bin',
		}`)
	daemon.Wait()
	harness.WantContent(t, "/srv/seen", "inactive\ninactive\n")
	waitForSystemd(t, "is-active", "db", "active")
}

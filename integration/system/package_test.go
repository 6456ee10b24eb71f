package system

import (
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// samplePackages makes apt's only source a repository of tt-a, tt-b, tt-c and tt-bad, whose postinst
// adds a line to /srv/bad.starts and fails. It returns the shell functions deb and publish, to add more.
func samplePackages(t *testing.T) string {
	t.Helper()
	testenv.Programs(t, "apt-get", "dpkg-deb")
	setup := harness.ContentOf(testenv.Path("integration", "conformance", "apply", "package-apt-states", "setup.sh"))
	functions, _, _ := strings.Cut(setup, "mkdir /srv/t")
	harness.Shell(t, functions+`
		mkdir -p /srv/build/tt-bad_1.0/DEBIAN
		printf '#!/bin/sh\necho >>/srv/bad.starts\nexit 1\n' >$_/postinst
		chmod +x /srv/build/tt-bad_1.0/DEBIAN/postinst
		for p in a b c bad; do deb tt-$p 1.0; done
		publish
		: >/var/log/apt/history.log`)
	return functions
}

func TestPackagesShareOneCallAndAreKept(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	functions := samplePackages(t)
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", `package { ['tt-a', 'tt-b']: } package { 'tt-c': ensure => latest }`)
	daemon.Wait()
	if history := harness.ContentOf("/var/log/apt/history.log"); strings.Count(history, "Commandline:") != 1 || !strings.Contains(history, "install tt-a tt-b tt-c") {
		t.Errorf("want one call for all three, got:\n%s", history)
	}
	harness.Shell(t, "dpkg --remove tt-b")
	harness.WaitForContent(t, "/opt/tt-b/version", "1.0\n")
	daemon.Wait()
	harness.Shell(t, functions+"deb tt-a 2.0; deb tt-c 2.0; apt-get update")
	harness.WaitForContent(t, "/opt/tt-c/version", "2.0\n")
	daemon.Wait()
	harness.WantContent(t, "/opt/tt-a/version", "1.0\n")
}

func TestFailingPackageIsNotRetriedAtOnce(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	samplePackages(t)
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", `package { 'tt-bad': }`)
	daemon.WaitForFault("apt-get returned 100")
	time.Sleep(2 * harness.QuietSpell)
	if tries := startsOf("bad"); tries != 1 {
		t.Errorf("its postinst ran %d times", tries)
	}
}

func TestPasswordIsOnNoCommandLineAndInNoLog(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, `for tool in useradd usermod chpasswd; do
		mv /usr/sbin/$tool /srv/$tool
		printf '#!/bin/sh\necho "$0 $*" >>/srv/calls\nexec /srv/%s "$@"\n' $tool >/usr/sbin/$tool
		chmod +x /usr/sbin/$tool
	done`)
	harness.WriteFile(t, "/srv/site.pp", `user { 'tt-user': password => 'hunter2' }`)
	daemon := harness.StartDaemon(t, t.TempDir(), "/srv/site.pp")
	daemon.Wait()
	harness.Shell(t, "/srv/usermod --password other-secret tt-user")
	testenv.Eventually(t, "the password to be restored", func() bool { return strings.Contains(harness.ContentOf("/etc/shadow"), "tt-user:hunter2:") })
	daemon.Wait()
	seen := harness.ContentOf("/srv/calls") + daemon.Log()
	if strings.Count(seen, "chpasswd") != 2 || strings.Contains(seen, "hunter2") || strings.Contains(seen, "other-secret") {
		t.Errorf("the calls and the log are:\n%s", seen)
	}
}

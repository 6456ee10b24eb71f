package hosts

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// contextQuery is where the kernel is asked whether a context is valid, and how it spells it.
const contextQuery = "/sys/fs/selinux/context"

// imitateRespelling answers each context that is written to contextQuery with its canonical form. A terminal
// is the one kind of file that can answer a write. It takes one question at a time.
func imitateRespelling(t *testing.T, canonical *strings.Replacer) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	kernel, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	must(unix.IoctlSetPointerInt(int(kernel.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(kernel.Fd()), unix.TIOCGPTN)
	must(err)
	must(os.Symlink(fmt.Sprint("/dev/pts/", number), contextQuery))
	// While this is open, the terminal does not hang up between questions.
	held, err := os.OpenFile(contextQuery, os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	t.Cleanup(func() { held.Close() })
	harness.Shell(t, "stty -F "+contextQuery+" raw -echo")
	go func() {
		defer kernel.Close()
		questions := bufio.NewReader(kernel)
		for {
			context, err := questions.ReadString(0)
			if err != nil {
				return
			}
			_, _ = kernel.WriteString(canonical.Replace(context))
		}
	}()
}

func TestAnotherSpellingOfAContextIsNoDrift(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	imitateSELinux(t)
	imitateRespelling(t, strings.NewReplacer("alias_t", "real_t", "s0-s0", "s0"))
	harness.WriteFile(t, fileContexts+".local", "/srv/by-default system_u:object_r:alias_t:s0\n")
	const stored = "system_u:object_r:real_t:s0"
	for path, attributes := range map[string]string{
		"/srv/by-default": "",
		"/srv/declared":   "seltype => 'alias_t', selrange => 's0-s0'",
	} {
		harness.WriteFile(t, path, "x")
		chcon(t, stored, path)
		result := harness.Run(t, harness.Taut, "apply", "--vardir", t.TempDir(), "--detailed-exitcodes", "-e", "file { '"+path+"': "+attributes+" }")
		if result.Status != 0 || labelOf(path) != stored {
			t.Errorf("%s was relabelled %s: %v", path, labelOf(path), result)
		}
	}
}

// semodule installs a module's file contexts before it loads the module.
func TestADefaultThatTheLoadedPolicyLacksIsNotSet(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	imitateSELinux(t)
	// This file takes only numbers, so it answers every context with EINVAL.
	harness.Shell(t, "ln -s /proc/self/oom_score_adj "+contextQuery+"; touch /srv/conf /srv/hosts")
	const old = "system_u:object_r:old_t:s0"
	chcon(t, old, "/srv/conf", "/srv/hosts")
	result := harness.Run(t, harness.Taut, "apply", "--vardir", t.TempDir(), "-e",
		`file { '/srv/conf': content => 'x' } host { 'a': ip => '192.0.2.1', target => '/srv/hosts' }`)
	harness.WantContent(t, "/srv/conf", "x")
	for _, path := range []string{"/srv/conf", "/srv/hosts"} {
		if got := labelOf(path); got != old {
			t.Errorf("%s was relabelled %s", path, got)
		}
	}
	harness.WantMatch(t, result.Stdout+result.Stderr, "the loaded policy does not allow system_u:object_r:file_t:s0")
}

// A policy without MLS refuses every range. This kernel refuses only one that is too long for an attribute.
func TestARefusedPartOfAContextLeavesTheOthersSet(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	imitateSELinux(t)
	harness.Shell(t, "touch /srv/kept /srv/rewritten")
	chcon(t, "system_u:object_r:old_t:s0", "/srv/kept", "/srv/rewritten")
	harness.WriteFile(t, "/opt/site.pp", `
		File { seltype => 'own_t', selrange => '`+strings.Repeat("s", 1<<16)+`' }
		file { '/srv/kept': notify => Exec['restart']; '/srv/rewritten': content => 'x' }
		exec { 'restart': command => '/bin/sh -c "echo restarted >>/opt/restarts"', refreshonly => true }`)
	daemon := harness.StartDaemon(t, t.TempDir(), "--grace", "0", "/opt/site.pp")
	daemon.Wait()
	for _, path := range []string{"/srv/kept", "/srv/rewritten"} {
		if got := labelOf(path); got != "system_u:object_r:own_t:s0" {
			t.Errorf("%s has the label %s", path, got)
		}
	}
	// The part that is refused again at each check is no change.
	harness.Shell(t, "touch /srv/kept")
	time.Sleep(harness.QuietSpell)
	daemon.Wait()
	harness.WantContent(t, "/opt/restarts", "restarted\n")
}

func TestAnEditThroughALinkKeepsTheContext(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	imitateSELinux(t)
	harness.Shell(t, "useradd ann; cd /srv; mkdir .ssh; touch keys; ln -s ../keys .ssh/authorized_keys")
	const forSshd = "system_u:object_r:ssh_home_t:s0"
	chcon(t, forSshd, "/srv/keys")
	harness.Must(t, harness.Taut, "apply", "--vardir", t.TempDir(), "-e", `ssh_authorized_key { 'a':
		user => 'ann', type => 'ssh-rsa', key => 'AAAA', target => '/srv/.ssh/authorized_keys', drop_privileges => false }`)
	harness.WantMatch(t, harness.ContentOf("/srv/keys"), "AAAA")
	if got := labelOf("/srv/keys"); got != forSshd {
		t.Errorf("the keys were relabelled %s", got)
	}
}

// An upgrade of the policy's package first installs file contexts that lack the site's modules, and then rebuilds them.
func TestNothingIsRelabelledDuringAPackageOperation(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	imitateSELinux(t)
	daemon := harness.StartDaemon(t, t.TempDir(), "--grace", "0", "-e", `file { '/srv/conf': content => 'good' }`)
	daemon.Wait()
	before := labelOf("/srv/conf")

	lock, err := os.OpenFile("/var/lib/dpkg/lock", os.O_RDWR|os.O_CREATE, 0o640)
	if err == nil {
		err = unix.FcntlFlock(lock.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	if err != nil {
		t.Fatal(err)
	}
	const next = "system_u:object_r:next_t:s0"
	harness.WriteFile(t, fileContexts, "/.* "+next+"\n")
	daemon.WaitForLog("package operation")
	if got := labelOf("/srv/conf"); got != before {
		t.Errorf("the file was relabelled %s", got)
	}
	lock.Close()
	waitForLabel(t, "/srv/conf", next)
}

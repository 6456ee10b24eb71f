package watch

import (
	"encoding/json"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// runWithoutInotify starts a daemon with one of inotify's limits at zero. The limit belongs to its own user namespace.
func runWithoutInotify(t *testing.T, s harness.Scratch, limit string, args ...string) *harness.Process {
	testenv.Root(t)
	testenv.Programs(t, "unshare")
	script := "echo 0 >/proc/sys/user/" + limit + `; exec "$@"`
	command := exec.Command("unshare", "--user", "--map-root-user", "sh", "-ec", script, "-", harness.Taut, "run", s.Manifest)
	command.Args = append(append(command.Args, s.Offline()...), args...)
	daemon := harness.Start(t, s.Vardir, command)
	daemon.Wait()
	return daemon
}

// runUnprivileged starts a daemon that owns the test's files, but has none of root's privileges.
func runUnprivileged(t *testing.T, s harness.Scratch) *harness.Process {
	testenv.Root(t)
	testenv.Programs(t, "unshare")
	command := exec.Command("unshare", "--user", "--map-user=1000", "--map-group=1000", harness.Taut, "run", s.Manifest)
	command.Args = append(command.Args, s.Offline()...)
	daemon := harness.Start(t, s.Vardir, command)
	daemon.Wait()
	return daemon
}

// This is the one test that waits for a real round of polling.
func TestDriftAndDeploysAreSeenWithoutInotify(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	const code = `
		file { "${dir}/conf": content => 'right' }
		file { "${dir}/made": content => 'right' }
		file { "${dir}/tree": ensure => directory, recurse => true, purge => true, force => true }
		file { "${dir}/spool": ensure => directory }
		tidy { "${dir}/spool": recurse => true, matches => '*.tmp' }
		host { 'db': ip => '10.0.0.1', target => "${dir}/hosts" }
		exec { 'touch marker': creates => "${dir}/marker" }
	`
	drifting, deployed := harness.NewScratch(t, code), harness.NewScratch(t, "")
	daemon := runWithoutInotify(t, drifting, "max_inotify_watches", "--http", "127.0.0.1:0")
	other := runWithoutInotify(t, deployed, "max_inotify_instances")

	status := daemon.Must("status")
	harness.WantMatch(t, status, `^converged: 7 in sync\n`)
	harness.WantMatch(t, status, `(?m)^polling: 7 resources, every 30 s$`)
	harness.WantMatch(t, status, `(?m)^notice: 7 resources polled every 30 s.*max_user_watches$`)
	harness.WantMatch(t, daemon.Must("why", drifting.Path("conf")), `(?s)no events: .*max_user_watches.*polls: the file \S+/conf, every 30 s`)
	_, metrics := harness.Fetch(t, daemon.Site()+"/metrics", "")
	for _, line := range []string{`taut_resources_watched{by="polling"} 7`, "taut_resources_unwatched 7", "taut_resources_polled 0", "taut_faults 0"} {
		harness.WantMatch(t, metrics, "(?m)^"+line+"$")
	}
	harness.WantMatch(t, other.Must("status"), `(?m)^notice: some of the code, data or locks are polled every 30 s.*max_user_instances`)

	harness.Shell(t, "cd "+drifting.Dir+"; echo -n wrong >conf; rm made marker; : >hosts; mkdir tree/stray; touch spool/a.tmp")
	deployed.Edit(`file { "${dir}/new": content => 'deployed' }`)
	isRepaired := func() bool {
		const check = `test "$(cat conf made)" = rightright -a -e marker -a ! -e tree/stray -a ! -e spool/a.tmp && grep -q db hosts`
		return harness.Run(t, "sh", "-c", "cd "+drifting.Dir+"; "+check).Status == 0 && harness.ContentOf(deployed.Path("new")) == "deployed"
	}
	for deadline := time.Now().Add(2 * time.Minute); !isRepaired(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("not all was repaired:\n%s\n%s", daemon.Log(), other.Log())
		}
	}
	harness.WantMatch(t, other.Log(), `polled every 30 s: no inotify instance is left`)
}

func TestAPolledFileGetsItsGraceAgainAtEachChange(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := harness.NewScratch(t, `file { "${dir}/app/conf": content => 'right' }`)
	harness.WriteFile(t, s.Path("app/conf"), "right")
	daemon := runWithoutInotify(t, s, "max_inotify_watches", "--grace", "3s", "--runinterval", "1s")

	// No single look can tell this from a file that is simply missing.
	for i, began := 0, time.Now(); time.Since(began) < 5*time.Second; i++ {
		harness.Shell(t, "cd "+s.Dir+"; mv app old"+strconv.Itoa(i)+"; mkdir app")
		time.Sleep(200 * time.Millisecond)
		if harness.ContentOf(s.Path("app/conf")) == "right" {
			t.Fatalf("it was made while its folder was being replaced:\n%s", daemon.Log())
		}
	}
	harness.WaitForContent(t, s.Path("app/conf"), "right")
}

func TestPollingRunsNoCommandAgain(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `exec { 'once': command => "/bin/sh -c 'echo -n ran >>${dir}/runs'", creates => "${dir}/never" }`)
	daemon := runWithoutInotify(t, s, "max_inotify_watches", "--grace", "0")
	daemon.Wait()
	harness.WantContent(t, s.Path("runs"), "ran")
}

func TestAFileInAnUnreadableDirectoryIsPolled(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := harness.NewScratch(t, `file { "${dir}/app/conf": content => 'right' }`)
	harness.WriteFile(t, s.Path("app/conf"), "right")
	harness.Shell(t, "chmod 311 "+s.Path("app"))
	daemon := runUnprivileged(t, s)
	harness.WantMatch(t, daemon.Must("status"), `(?m)^notice: 1 resource polled every 30 s.*/app: permission denied$`)

	harness.Shell(t, "cd "+s.Dir+"; echo -n wrong >app/conf; chmod 711 app")
	harness.WaitForContent(t, s.Path("app/conf"), "right")
	testenv.Eventually(t, "the notice to go", func() bool { return !strings.Contains(daemon.Ask("status").Stdout, "notice") })
}

// An ordinary user cannot enter the directory that holds Puppet's locks.
func TestADirectoryThatCannotBeEnteredIsNoNotice(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `$found = find_file("${dir}/closed/file")`)
	harness.Shell(t, "mkdir -m 000 "+s.Path("closed"))
	daemon := runUnprivileged(t, s)
	if status := daemon.Must("status"); strings.Contains(status, "notice") {
		t.Error(status)
	}
}

func TestHalfADeployOfPolledCodeIsNotCompiled(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := harness.NewScratch(t, `
		$parts = range(0, 14).filter |$i| { find_file("app/${i}") }
		file { "${dir}/count": content => String($parts.length) }`)
	for i := range 15 {
		harness.WriteFile(t, s.Path("code/modules/app/files/"+strconv.Itoa(i)), "")
	}
	daemon := runWithoutInotify(t, s, "max_inotify_watches", "--settle", "1500ms", "--runinterval", "1s")
	for i := range 15 {
		if err := os.Remove(s.Path("code/modules/app/files/" + strconv.Itoa(i))); err != nil {
			t.Fatal(err)
		}
		time.Sleep(200 * time.Millisecond)
		if count := harness.ContentOf(s.Path("count")); count != "15" {
			t.Fatalf("a deploy was enforced with %s parts left:\n%s", count, daemon.Log())
		}
	}
	harness.WaitForContent(t, s.Path("count"), "0")
}

func TestBindMountedFilesAreWatched(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	s := harness.NewScratch(t, `
		host { 'db': ip => '10.0.0.1', target => "${dir}/hosts" }
		file { "${dir}/conf": mode => '0600' }
		file { "${dir}/volume": ensure => directory, mode => '0750' }`)
	shell := func(script string) string { return strings.TrimSpace(harness.Shell(t, "cd "+s.Dir+"; "+script)) }
	shell("mkdir from volume; touch hosts conf from/hosts from/conf; mount --bind from/hosts hosts; mount -t tmpfs none volume")
	defer shell("umount hosts conf volume")
	daemon := s.Run("--grace", "0")
	daemon.Wait()
	isRepaired := func() bool {
		return shell("stat -c %a from/conf volume; grep -c db from/hosts || true") == "600\n750\n1"
	}

	shell("mount --bind from/conf conf")
	testenv.Eventually(t, "a file that is mounted later to be repaired", isRepaired)
	daemon.Wait()
	shell(": >hosts; chmod 666 conf; chmod 777 volume")
	testenv.Eventually(t, "drift at the mount points to be repaired", isRepaired)
}

func TestWhySaysHowEachPartIsWatched(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `
		file { "${dir}/conf": content => 'right' }
		file { "${dir}/tree": ensure => directory, recurse => true, purge => true }
		exec { 'kernel': command => 'false', creates => '/proc/sys/kernel/ostype' }
		exec { 'guarded': command => 'false', unless => 'true' }
		exec { 'both': command => 'false', creates => "${dir}/code", onlyif => 'false' }
		exec { 'secret': command => 'false', creates => Sensitive("${dir}/code/../code") }
		exec { 'notified': command => 'false', refreshonly => true }`)
	daemon := s.Run()
	daemon.Wait()
	for ref, want := range map[string]string{
		s.Path("conf"):       `watches: the file \S+/conf\n`,
		s.Path("tree/stray"): `watches: the tree \S+/tree\n`,
		"Exec[kernel]":       `polls: the file /proc/sys/kernel/ostype, every 30 s\n`,
		"Exec[guarded]":      `checks: what its unless command finds, only each run interval\n`,
		"Exec[both]":         `watches: the file \S+/code\n  checks: what its onlyif command finds, only each run interval\n`,
		"Exec[secret]":       `watches: the file \[redacted\]\n`,
	} {
		harness.WantMatch(t, daemon.Must("why", ref), want)
	}
	var status struct {
		Polled  int
		Watched map[string]int
		Notices []string
	}
	if err := json.Unmarshal([]byte(daemon.Must("status", "--json")), &status); err != nil {
		t.Fatal(err)
	}
	counts := status.Watched
	if status.Polled != 1 || counts["events"] != 4 || counts["polling"] != 1 || counts["run_interval"] != 1 || counts["partly"] != 1 || len(status.Notices) > 0 {
		t.Errorf("%+v", status)
	}
}

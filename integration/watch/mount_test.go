package watch

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

const (
	mountGrace = 300 * time.Millisecond
	// scratchMount is the declaration that most of these tests keep mounted.
	scratchMount = `mount { '/srv/data': ensure => mounted, device => 'tmpfs', fstype => 'tmpfs' }` + "\n"
)

// inMountHost runs a test in a host of its own, which has an empty fstab and the directory /srv/data.
func inMountHost(t *testing.T, options ...string) bool {
	t.Helper()
	t.Parallel()
	if !testenv.InHost(t, options...) {
		return false
	}
	harness.Shell(t, ": >/etc/fstab; mkdir /srv/data")
	return true
}

func mountSiteArguments(tb testing.TB, code string) []string {
	tb.Helper()
	harness.WriteFile(tb, "/srv/site.pp", code)
	harness.WriteFile(tb, "/srv/facts.json", "{}")
	return []string{"/srv/site.pp", "--facts", "/srv/facts.json"}
}

// enforceMounts starts a daemon, with a brief grace unless the arguments give another.
func enforceMounts(t *testing.T, code string, args ...string) *harness.Process {
	t.Helper()
	if !slices.Contains(args, "--grace") {
		args = append(args, "--grace", mountGrace.String())
	}
	return harness.StartDaemon(t, "/srv/vardir", append(mountSiteArguments(t, code), args...)...)
}

func applyMounts(t *testing.T, code string) harness.Result {
	t.Helper()
	args := []string{"apply", "--detailed-exitcodes", "--vardir", "/srv/vardir"}
	return harness.Run(t, harness.Taut, append(args, mountSiteArguments(t, code)...)...)
}

// mountsOn counts what is stacked on a directory.
func mountsOn(point string) int {
	count := 0
	for line := range strings.Lines(harness.ContentOf("/proc/self/mountinfo")) {
		if strings.Fields(line)[4] == point {
			count++
		}
	}
	return count
}

func wantMounts(t *testing.T, point string, want int) {
	t.Helper()
	if got := mountsOn(point); got != want {
		t.Fatalf("%s has %d mounts, want %d", point, got, want)
	}
}

func waitForMounts(t *testing.T, point string, want int) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprint(point, " to have ", want, " mounts"), func() bool { return mountsOn(point) == want })
}

// outlastMountGrace gives the daemon time to do what it should not.
func outlastMountGrace() { time.Sleep(2*mountGrace + harness.QuietSpell) }

// interceptMount has a script run before each mount command that the daemon or the test gives.
func interceptMount(t *testing.T, script string) {
	t.Helper()
	real, err := exec.LookPath("mount")
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteFiles(t, "/srv/bin", map[string]string{"mount": "#!/bin/sh\n" + script + "\nexec " + real + " \"$@\"\n"})
	// The host is the test's own, and t.Setenv refuses a parallel test.
	if err := os.Setenv("PATH", "/srv/bin:"+os.Getenv("PATH")); err != nil { //nolint:usetesting // see above
		t.Fatal(err)
	}
}

func TestAnUnmountIsRepairedWithoutRuby(t *testing.T) {
	if !inMountHost(t) {
		return
	}
	harness.Shell(t, `rm -rf /usr/bin/ruby* /opt/puppetlabs
		mkdir /srv/volume /srv/bound /srv/real; ln -s real /srv/link; echo kept >/srv/volume/f`)
	daemon := enforceMounts(t, scratchMount+`
		mount { '/srv/bound': ensure => mounted, device => '/srv/volume', fstype => 'none', options => 'bind' }
		mount { '/srv/link': ensure => mounted, device => 'tmpfs', fstype => 'tmpfs' }`)
	daemon.Wait()
	fstab := harness.ContentOf("/etc/fstab")
	inode := harness.Shell(t, "stat -c %i /etc/fstab")
	for _, point := range []string{"/srv/data", "/srv/bound", "/srv/real"} {
		harness.Must(t, "umount", point)
		waitForMounts(t, point, 1)
		daemon.Wait()
	}
	harness.WantContent(t, "/srv/bound/f", "kept\n")

	// The entry alone is put back in the same file, and what the file system holds is not lost.
	harness.Shell(t, `echo kept >/srv/data/f; text=$(sed '1s/defaults/noexec/' /etc/fstab); echo "$text" >/etc/fstab`)
	harness.Shell(t, `text=$(sed '3d' /etc/fstab); echo "$text" >/etc/fstab; echo kept >/srv/real/f`)
	harness.WaitForContent(t, "/etc/fstab", strings.Replace(fstab, "defaults", "noexec", 1))
	daemon.Wait()
	harness.WantContent(t, "/srv/real/f", "kept\n")
	wantMounts(t, "/srv/real", 1)
	if now := harness.Shell(t, "stat -c %i /etc/fstab"); now != inode {
		t.Errorf("fstab's inode was %s and is %s", inode, now)
	}
	harness.WantMatch(t, daemon.Must("why", "Mount[/srv/data]"), `the mount table(?s:.*)/etc/fstab`)
}

func TestNothingIsRepairedInTheBareDirectory(t *testing.T) {
	if !inMountHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, "mkdir /srv/volume; chmod 755 /srv/data; echo bare >/srv/data/conf")
	daemon := enforceMounts(t, `
		mount { '/srv/data': ensure => ['mounted'], device => '/srv/volume', fstype => 'none', options => 'bind' }
		-> file { '/srv/data': ensure => directory, mode => '0777' }
		file { ['/srv/data/conf', '/srv/data/new', '/srv/elsewhere']: content => 'right', require => Mount['/srv/data'] }`)
	daemon.Wait()
	harness.Shell(t, "mv /srv/volume /srv/unplugged; umount /srv/data")
	daemon.WaitUntilFault("Mount[/srv/data]")
	harness.WriteFile(t, "/srv/elsewhere", "edited")
	harness.WaitForContent(t, "/srv/elsewhere", "right")
	outlastMountGrace()
	if got := harness.Shell(t, "cd /srv/data; stat -c %a .; ls; cat conf"); got != "755\nconf\nbare\n" {
		t.Errorf("the bare directory was changed:\n%s", got)
	}

	harness.Shell(t, "mv /srv/unplugged /srv/volume")
	daemon.Must("retry")
	daemon.WaitUntilHealthy()
	harness.WriteFile(t, "/srv/data/conf", "edited")
	harness.WaitForContent(t, "/srv/volume/conf", "right")
}

func TestAnAdministratorWhoMountsAgainGetsTheGrace(t *testing.T) {
	if !inMountHost(t, "--no-systemd") {
		return
	}
	daemon := enforceMounts(t, scratchMount, "--grace", "1m")
	daemon.Wait()
	harness.Must(t, "umount", "/srv/data")
	daemon.WaitForLog("left alone")
	wantMounts(t, "/srv/data", 0)
	harness.Must(t, "mount", "/srv/data")
	daemon.Wait()
	wantMounts(t, "/srv/data", 1)
}

func TestARepairWaitsForSomeoneElsesTools(t *testing.T) {
	if !inMountHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, "mkdir /srv/volume")
	const untilGoOn = "echo yes >/srv/begun; until test -e /srv/go-on; do sleep 0.02; done; rm /srv/go-on /srv/begun"
	testenv.WriteFiles(t, "/srv/bin", map[string]string{"fsck.ext4": "#!/bin/sh\n" + untilGoOn})
	interceptMount(t, `test -z "$SLOW" || { `+untilGoOn+`; }`)
	daemon := enforceMounts(t, `mount { '/srv/data': ensure => mounted, device => '/srv/volume', fstype => 'none', options => 'bind' }`)
	daemon.Wait()
	for tool, script := range map[string]string{"fsck.ext4": "fsck.ext4 -f /srv/volume", "mount": "cd /srv; SLOW=1 mount data/"} {
		work := exec.CommandContext(t.Context(), "sh", "-ec", script)
		if err := work.Start(); err != nil {
			t.Fatal(err)
		}
		// The tool starts first, since a busy machine could take longer than the grace to start it.
		harness.WaitForContent(t, "/srv/begun", "yes\n")
		harness.Must(t, "umount", "/srv/data")
		daemon.WaitForLog(tool + " is at work on it")
		wantMounts(t, "/srv/data", 0)
		harness.WriteFile(t, "/srv/go-on", "")
		if err := work.Wait(); err != nil {
			t.Fatal(err)
		}
		waitForMounts(t, "/srv/data", 1)
		daemon.Wait()
		wantMounts(t, "/srv/data", 1)
	}
}

// holdUnit is a service that is slow to start and to stop, so that the jobs ordered after it stay queued.
const holdUnit = `[Unit]
DefaultDependencies=no
Before=srv-data.mount shutdown.target
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'until test -e /srv/go-on; do sleep 0.02; done'
`

func TestARepairLeavesSystemdToFinish(t *testing.T) {
	if !inMountHost(t) {
		return
	}
	daemon := enforceMounts(t, scratchMount)
	daemon.Wait()
	harness.WriteFile(t, "/etc/systemd/system/hold.service", holdUnit)
	harness.WriteFile(t, "/etc/systemd/system/srv-data.mount", "[Mount]\nWhat=tmpfs\nWhere=/srv/data\nType=tmpfs\n")
	// On a busy machine these commands take longer than the grace.
	daemon.Must("pause", "Mount[/srv/data]")
	harness.Shell(t, `systemctl daemon-reload; systemctl start --no-block hold
		systemctl stop srv-data.mount; systemctl start --no-block srv-data.mount`)
	daemon.Must("resume", "Mount[/srv/data]")
	daemon.WaitForLog("systemd has a start job for srv-data.mount")
	wantMounts(t, "/srv/data", 0)
	harness.WriteFile(t, "/srv/go-on", "")
	waitForMounts(t, "/srv/data", 1)
	daemon.Wait()
	wantMounts(t, "/srv/data", 1)
}

func TestNothingIsMountedWhileTheHostShutsDown(t *testing.T) {
	if !inMountHost(t) {
		return
	}
	daemon := enforceMounts(t, scratchMount)
	daemon.Wait()
	// systemd says that it is stopping while shutdown.target has a job.
	harness.WriteFile(t, "/etc/systemd/system/hold.service", holdUnit)
	harness.WriteFile(t, "/etc/systemd/system/down.target", "[Unit]\nDefaultDependencies=no\nWants=shutdown.target hold.service\n")
	harness.Shell(t, "systemctl daemon-reload; systemctl start --no-block down.target; umount /srv/data || true")
	daemon.WaitForLog("the machine is shutting down")
	wantMounts(t, "/srv/data", 0)
}

func TestAMountThatHangsDelaysNothingElseAndCanBeCancelled(t *testing.T) {
	if !inMountHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, "mkdir /srv/other")
	interceptMount(t, `if test -e /srv/hang -a "$1" = /srv/data; then mv /srv/hang /srv/hanging; sleep 600; fi`)
	daemon := enforceMounts(t, scratchMount+`mount { '/srv/other': ensure => mounted, device => 'tmpfs', fstype => 'tmpfs' }`)
	daemon.Wait()
	harness.Shell(t, "echo yes >/srv/hang; umount /srv/data")
	harness.WaitForContent(t, "/srv/hanging", "yes\n")
	harness.Shell(t, "umount /srv/other; sed -i /other/d /etc/fstab")
	waitForMounts(t, "/srv/other", 1)
	daemon.Must("cancel", "Mount[/srv/data]")
	daemon.WaitForLog("cancelled")
	daemon.Ask("retry")
	waitForMounts(t, "/srv/data", 1)
}

func TestADeadServerHangsNoCheck(t *testing.T) {
	testenv.FUSE(t)
	if !inMountHost(t, "--no-systemd") {
		return
	}
	// Nothing serves this file system, so whatever touches it waits until the device is closed.
	harness.Shell(t, "mkdir /srv/dead; echo 'filer /srv/dead fuse defaults 0 0' >/etc/fstab")
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", device.Fd())
	if err := syscall.Mount("filer", "/srv/dead", "fuse", 0, options); err != nil {
		t.Fatal(err)
	}
	daemon := enforceMounts(t, scratchMount+`
		mount { '/srv/dead': ensure => mounted }
		mount { '/srv/dead/a/b': ensure => mounted, device => 'tmpfs', fstype => 'tmpfs', noop => true }`)
	daemon.WaitForLog("Mount[/srv/dead/a/b]: ensure would change from absent to mounted")
	harness.Must(t, "umount", "/srv/data")
	waitForMounts(t, "/srv/data", 1)
	daemon.Must("check", "Mount[/srv/dead]")
	daemon.Must("why", "Mount[/srv/dead]")
	daemon.Must("pause", "Mount[/srv/dead]")
	daemon.Must("resume", "Mount[/srv/dead]")
	daemon.Stop()
}

func TestPauseAndWhyTakeTheMountPointAndFstab(t *testing.T) {
	if !inMountHost(t, "--no-systemd") {
		return
	}
	daemon := enforceMounts(t, scratchMount)
	daemon.Wait()
	for _, path := range []string{"/srv/data", "/etc/fstab"} {
		harness.WantMatch(t, daemon.Must("why", path), `Mount\[/srv/data\]`)
		daemon.Must("pause", path)
		harness.Must(t, "umount", "/srv/data")
		outlastMountGrace()
		wantMounts(t, "/srv/data", 0)
		daemon.Must("resume", path)
		waitForMounts(t, "/srv/data", 1)
		daemon.Wait()
	}
	daemon.Ask("pause", "/srv/data/file")
	harness.Must(t, "umount", "/srv/data")
	waitForMounts(t, "/srv/data", 1)
}

func TestSensitiveMountOptionsStayHidden(t *testing.T) {
	if !inMountHost(t, "--no-systemd") {
		return
	}
	interceptMount(t, `cat /etc/fstab; exit 32`)
	harness.WriteFile(t, "/etc/fstab", "//filer/a /srv/data cifs password=secret1 0 0\n")
	for _, options := range []string{"Sensitive('password=secret2')", "Sensitive('password=secret3 and more')", "'guest'"} {
		result := applyMounts(t, `mount { '/srv/data': ensure => mounted, options => `+options+` }`)
		// An error in a manifest shows the line, which no real secret is written in.
		shown := strings.ReplaceAll(result.String(), "Sensitive('password=secret3 and more')", "")
		if result.Status == 0 || result.Status == 2 || strings.Contains(shown, "secret") {
			t.Errorf("%s: %v", options, result)
		}
	}
}

func TestAReadOnlyBindMountLeavesItsSourceWritable(t *testing.T) {
	if !inMountHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, "mkdir /srv/volume; mount -t tmpfs tmpfs /srv/volume")
	for _, c := range []struct{ options, want string }{{"bind,ro", "ro,relatime\n"}, {"bind,ro,noexec", "ro,noexec,relatime\n"}} {
		code := `mount { '/srv/data': ensure => mounted, device => '/srv/volume', fstype => 'none', options => '` + c.options + `' }`
		if result := applyMounts(t, code); result.Status != 2 {
			t.Fatal(result)
		}
		if got := harness.Must(t, "findmnt", "-no", "VFS-OPTIONS", "/srv/data"); got != c.want {
			t.Errorf("%s gave %s", c.options, got)
		}
		harness.WriteFile(t, "/srv/volume/f", "written")
	}
}

func TestPurgingMounts(t *testing.T) {
	if !inMountHost(t, "--no-systemd") {
		return
	}
	const purge = scratchMount + "resources { 'mount': purge => true }\n"
	own := strings.Fields(harness.Shell(t, `awk '$5 != "/" { print $5 }' /proc/self/mountinfo | sort -u`))
	ownMounts := "mount { ['" + strings.Join(own, "', '") + "']: }\n"
	harness.Shell(t, `mkdir /srv/listed /srv/ghost; mount -t tmpfs tmpfs /srv/ghost
		printf '# a comment\ntmpfs /srv/listed tmpfs\ntmpfs /srv/idle tmpfs\n' >/etc/fstab; mount /srv/listed`)

	// As in Puppet, an undeclared root file system stays, and so does all that is beneath it.
	result := applyMounts(t, purge+ownMounts)
	harness.WantMatch(t, result.String(), `(?s)^exit 6.*Mount\[/\]: the root file system cannot be unmounted`)
	wantMounts(t, "/srv/listed", 1)
	wantMounts(t, "/srv/ghost", 1)

	daemon := enforceMounts(t, purge+ownMounts+"mount { '/': }")
	daemon.Wait()
	harness.WantContent(t, "/etc/fstab", "# a comment\ntmpfs\t/srv/data\ttmpfs\tdefaults\t0\t0\n")
	wantMounts(t, "/srv/listed", 0)
	wantMounts(t, "/srv/ghost", 0)
	harness.Shell(t, "mount -t tmpfs tmpfs /srv/ghost")
	waitForMounts(t, "/srv/ghost", 0)
	wantMounts(t, "/srv/data", 1)
}

func TestAnotherSpellingUnmountsNothing(t *testing.T) {
	if !inMountHost(t, "--no-systemd") {
		return
	}
	own := strings.Fields(harness.Shell(t, `awk '{ print $5 }' /proc/self/mountinfo | sort -u`))
	harness.Shell(t, `printf 'tmpfs /srv/%s tmpfs defaults 0 0\n' /data data >/etc/fstab; mount -t tmpfs tmpfs /srv/data`)
	result := applyMounts(t, scratchMount+`
		mount { ['`+strings.Join(own, "', '")+`']: }
		mount { '/srv/./data': ensure => absent }
		resources { 'mount': purge => true }`)
	if result.Status != 2 {
		t.Error(result)
	}
	wantMounts(t, "/srv/data", 1)
	harness.WantContent(t, "/etc/fstab", "tmpfs\t/srv/data\ttmpfs\tdefaults\t0\t0\n")
}

func TestAnEntryThatDidNotTakeEffectStaysAFault(t *testing.T) {
	if !inMountHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, "echo 'tmpfs /srv/data tmpfs defaults 0 0' >/etc/fstab; mount /srv/data")
	use := func() *os.File {
		directory, err := os.Open("/srv/data")
		if err != nil {
			t.Fatal(err)
		}
		return directory
	}
	const code = `
		mount { '/srv/data': ensure => mounted, options => 'noexec', remounts => false }
		file { '/srv/data/conf': content => 'right' }`
	inUse := use()
	daemon := enforceMounts(t, code)
	harness.WaitForContent(t, "/srv/data/conf", "right")
	daemon.WaitUntilFault("Mount[/srv/data]", "its refresh failed")

	_ = inUse.Close()
	outlastMountGrace()
	harness.WantMatch(t, daemon.Must("why", "Mount[/srv/data]"), "state: failed")
	daemon.Must("retry")
	daemon.WaitUntilHealthy()
	harness.WantMatch(t, harness.Must(t, "findmnt", "-no", "VFS-OPTIONS", "/srv/data"), "noexec")

	// A restart ends the fault, since it may be the reboot that mounted the new entry.
	defer use().Close()
	harness.Shell(t, "sed -i s/noexec/defaults/ /etc/fstab")
	daemon.WaitUntilFault("Mount[/srv/data]", "its refresh failed")
	daemon.Stop()
	enforceMounts(t, code).Wait()
}

func TestAMountThatGoesToPuppetIsStillWatched(t *testing.T) {
	testenv.Programs(t, "puppet")
	testenv.Modules(t, "mount_core")
	testenv.MachineFacts(t)
	if !inMountHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, `mkdir /srv/modules; cp -rL `+testenv.SystemModules+`/mount_core /srv/modules
		echo '# patched' >>/srv/modules/mount_core/lib/puppet/provider/mount.rb`)
	daemon := enforceMounts(t, scratchMount, "--modulepath", "/srv/modules", "--debug")
	daemon.WaitForLog("the type mount runs in Ruby")
	daemon.Wait()
	harness.Must(t, "umount", "/srv/data")
	waitForMounts(t, "/srv/data", 1)
}

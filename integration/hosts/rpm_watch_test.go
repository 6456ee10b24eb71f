package hosts

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

const callLog = "/srv/calls"

// logCalls puts a script before a program on the PATH, which notes the time and arguments of each call.
func logCalls(tb testing.TB, program string) {
	tb.Helper()
	testenv.WriteFiles(tb, "/usr/local/bin", map[string]string{
		program: "#!/bin/bash\necho \"$EPOCHREALTIME " + program + " $*\" >>" + callLog + "\nexec /usr/bin/" + program + " \"$@\"\n",
	})
}

// checksOfRpms counts the batches of checks, each of which lists the packages once.
func checksOfRpms() int { return strings.Count(harness.ContentOf(callLog), " rpm -qa ") }

// afterReviews waits for longer than it takes a change in a database to reach Ruby.
func afterReviews(daemon *harness.Process) {
	time.Sleep(harness.QuietSpell)
	daemon.Wait()
}

func TestARemovedRpmIsPutBack(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	testenv.Programs(t, "puppet")
	pausing := rpmSpec{"tt-pausing", pausingScriptlet}
	serveRpms(t, rpmSpec{name: "tt-one"}, rpmSpec{name: "tt-two"}, pausing)
	logCalls(t, "rpm")
	// Puppet's default provider is dnf on a host that says this.
	harness.Shell(t, `rm /etc/debian_version /etc/os-release; echo 'Rocky Linux release 9.3 (Blue Onyx)' >/etc/redhat-release
		printf 'NAME="Rocky Linux"\nID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.3"\n' >/etc/os-release`)
	daemon := harness.StartDaemon(t, t.TempDir(), "--grace", "0", "-e", `package { ['tt-one', 'tt-two']: ensure => installed }`)
	harness.WaitForContent(t, "/opt/tt-two", "installed")
	afterReviews(daemon)
	harness.WantMatch(t, daemon.Must("why", "Package[tt-one]"), "rpm's database")

	checks := checksOfRpms()
	harness.Shell(t, "/usr/bin/rpm --query --all; /usr/bin/rpm --verify tt-one; dnf --quiet list --installed")
	afterReviews(daemon)
	if more := checksOfRpms() - checks; more != 0 {
		t.Errorf("queries led to %d checks", more)
	}

	rpm := exec.CommandContext(t.Context(), "/usr/bin/rpm", "--install", "--force-debian", pausing.file())
	if err := rpm.Start(); err != nil {
		t.Fatal(err)
	}
	harness.WaitForContent(t, "/srv/began", "yes")
	time.Sleep(harness.QuietSpell)
	if more := checksOfRpms() - checks; more != 0 {
		t.Errorf("there were %d checks during a transaction", more)
	}
	harness.WriteFile(t, "/srv/go-on", "")
	if err := rpm.Wait(); err != nil {
		t.Fatal(err)
	}
	afterReviews(daemon)
	// There is one batch, and a second only if this machine stalled rpm as it was closing its database.
	if more := checksOfRpms() - checks; more < 1 || more > 2 {
		t.Errorf("one transaction led to %d checks:\n%s", more, harness.ContentOf(callLog))
	}

	for _, removal := range []string{"/usr/bin/rpm --erase tt-one", "dnf --quiet --assumeyes remove tt-one"} {
		harness.Shell(t, removal)
		harness.WaitForContent(t, "/opt/tt-one", "installed")
		afterReviews(daemon)
	}
}

func TestOtherPackageManagersAreFollowed(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	testenv.Programs(t, "puppet", "gem", "dpkg-deb")
	testenv.WriteFiles(t, "/srv", map[string]string{
		"deb/DEBIAN/control": "Package: tt-deb\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: A package for a test\n",
		"tt-gem.gemspec":     `Gem::Specification.new { |s| s.name, s.version, s.summary, s.authors = "tt-gem", "1", "A gem for a test", ["nobody"] }`,
		// It lists what is in one directory, as pip does.
		"venv/pip": `#!/srv/venv/python
import os, sys
if "--version" in sys.argv: print("pip 23.0.1 from /srv/venv (python 3)")
if "freeze" in sys.argv: print("".join(name + "==1\n" for name in os.listdir("/srv/venv/site")))
if "uninstall" in sys.argv: os.rmdir("/srv/venv/site/tt-python")
`,
	})
	harness.Shell(t, `cd /srv; dpkg-deb --build deb tt-deb.deb; gem build --silent tt-gem.gemspec; mkdir venv/site; ln -s /usr/bin/python3 venv/python`)
	harness.WriteFile(t, "/usr/lib/python3/dist-packages/tt.pth", "/srv/venv/site\n")
	// A list in ensure sends a package of dpkg's to Puppet.
	daemon := harness.StartDaemon(t, t.TempDir(), "--grace", "0", "-e", `package {
		'tt-deb':    provider => dpkg, ensure => [present, present], source => '/srv/tt-deb.deb';
		'tt-gem':    provider => gem, source => '/srv/tt-gem-1.gem';
		'tt-python': provider => pip, ensure => absent, command => '/srv/venv/pip';
	}`)
	daemon.Wait()
	for name, c := range map[string]struct{ watched, drift, isRepaired string }{
		"tt-deb":    {"dpkg's database", "dpkg --purge tt-deb", "dpkg --status tt-deb"},
		"tt-gem":    {"the gems that gem lists", "gem uninstall tt-gem", "ls /var/lib/gems/*/specifications/tt-gem-1.gemspec"},
		"tt-python": {"the Python packages that /srv/venv/pip lists", "mkdir /srv/venv/site/tt-python", "test ! -e /srv/venv/site/tt-python"},
	} {
		harness.WantMatch(t, daemon.Must("why", "Package["+name+"]"), c.watched)
		harness.Shell(t, c.drift)
		testenv.Eventually(t, name+" to be repaired", func() bool { return harness.Run(t, "sh", "-c", c.isRepaired).Status == 0 })
		daemon.Wait()
	}
}

// BenchmarkRemovedRpm measures the time from the end of a removal until the daemon starts `dnf install`, with
// the default grace of 2 s.
func BenchmarkRemovedRpm(b *testing.B) {
	if !testenv.InHost(b, "--no-systemd") {
		return
	}
	testenv.Programs(b, "puppet")
	serveRpms(b, rpmSpec{name: "tt-one"})
	logCalls(b, "dnf")
	daemon := harness.StartDaemon(b, b.TempDir(), "-e", `package { 'tt-one': provider => dnf }`)
	harness.WaitForContent(b, "/opt/tt-one", "installed")
	for name, removal := range map[string]string{"rpm": "rpm --erase tt-one", "dnf": "/usr/bin/dnf --quiet --assumeyes remove tt-one"} {
		var delays []time.Duration
		for range 4 {
			afterReviews(daemon)
			_ = os.Remove(callLog)
			harness.Shell(b, removal)
			removed := time.Now()
			harness.WaitForContent(b, "/opt/tt-one", "installed")
			delays = append(delays, installBegan(b).Sub(removed))
		}
		b.ReportMetric(slices.Min(delays).Seconds(), name+"-least-s")
		b.ReportMetric(slices.Max(delays).Seconds(), name+"-most-s")
	}
	b.ReportMetric(0, "ns/op")
}

func installBegan(tb testing.TB) time.Time {
	tb.Helper()
	for call := range strings.Lines(harness.ContentOf(callLog)) {
		seconds, arguments, _ := strings.Cut(call, " ")
		if sinceEpoch, err := time.ParseDuration(seconds + "s"); err == nil && strings.Contains(arguments, " install ") {
			return time.Unix(0, 0).Add(sinceEpoch)
		}
	}
	tb.Fatal("dnf was never asked to install")
	return time.Time{}
}

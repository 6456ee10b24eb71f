package hosts

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// zypper fails if another has its lock, so a check that took it between a script's calls would break the script.
func TestTheCheckAfterATransactionLeavesZyppersLockAlone(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	testenv.Programs(t, "puppet")
	kept, other := rpmSpec{name: "tt-kept"}, rpmSpec{name: "tt-other"}
	serveRpms(t, kept, other)
	testenv.WriteFiles(t, "/usr/bin", map[string]string{
		"zypper": "#!/bin/sh\necho \"unlocked=$ZYPP_READONLY_HACK $*\" >>" + callLog + "\n",
	})
	harness.Shell(t, `rpm --install --force-debian `+kept.file()+`; rm /etc/debian_version /etc/os-release
		printf 'NAME="SLES"\nID="sles"\nID_LIKE="suse"\nVERSION_ID="15.5"\n' >/etc/os-release`)
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", `package { 'tt-kept': ensure => latest }`)
	afterReviews(daemon)
	const locking, unlocked = "unlocked= list-updates\n", "unlocked=1 --no-refresh list-updates\n"
	if calls := harness.ContentOf(callLog); !strings.HasPrefix(calls, locking) {
		t.Errorf("the first check did not refresh the repositories:\n%s", calls)
	}

	harness.WriteFile(t, callLog, "")
	harness.Shell(t, "rpm --install --force-debian "+other.file())
	testenv.Eventually(t, "a check", func() bool { return harness.ContentOf(callLog) != "" })
	afterReviews(daemon)
	if calls := harness.ContentOf(callLog); strings.ReplaceAll(calls, unlocked, "") != "" {
		t.Errorf("a check after a transaction took the lock:\n%s", calls)
	}

	harness.Shell(t, "touch -d '1 hour ago' ~root/.rpmdb/*")
	testenv.Eventually(t, "a later check to refresh", func() bool { return strings.Contains(harness.ContentOf(callLog), locking) })
}

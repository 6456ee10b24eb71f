package harm

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestAccountsAreMadeAndPurgedOnlyAfterTheGrace(t *testing.T) {
	if !inOwnHost(t, "--no-systemd") {
		return
	}
	daemon := enforceSite(t, `group { 'tt-group': }
		user { 'tt-user': ensure => present }
		resources { 'user': purge => true, unless_system_user => 70000 }`, "--grace", "1h")
	daemon.Wait()
	harness.Shell(t, "userdel tt-user; groupdel tt-group; useradd --no-log-init --uid 70001 tt-guest")
	for _, name := range []string{"Group[tt-group]", "User[tt-guest]"} {
		daemon.WaitForLog(name)
	}
	outlastGrace()
	accounts := func() string { return harness.ContentOf("/etc/passwd") + harness.ContentOf("/etc/group") }
	if now := accounts(); strings.Contains(now, "tt-user:") || strings.Contains(now, "tt-group:") || !strings.Contains(now, "tt-guest:") {
		t.Fatalf("accounts were changed during the grace:\n%s", now)
	}
	daemon.Stop()

	daemon = enforceSite(t, harness.ContentOf("/srv/site.pp"))
	daemon.Wait()
	harness.Shell(t, "userdel tt-user; groupdel tt-group; useradd --no-log-init --uid 70001 tt-guest")
	testenv.Eventually(t, "the repairs that follow the grace", func() bool {
		now := accounts()
		return strings.Contains(now, "tt-user:") && strings.Contains(now, "tt-group:") && !strings.Contains(now, "tt-guest:")
	})
}

package converge

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// TestApplyCases compares what taut does to a machine with what Puppet did: from the manifest and from
// Puppet's own catalog, once and as a daemon.
func TestApplyCases(t *testing.T) {
	testenv.Root(t)
	testenv.Programs(t, "python3", "puppet", "systemctl", "dbus-daemon", "crontab")
	cases, _ := filepath.Glob(testenv.Path("integration", "conformance", "apply", "*"))
	// All but these must do without Ruby, so they run where it cannot be found.
	needsRuby := func(dir string) bool {
		name := filepath.Base(dir)
		return strings.HasPrefix(name, "augeas-") || strings.HasPrefix(name, "custom-type-") || name == "file-with-puppet-server"
	}
	native := slices.DeleteFunc(slices.Clone(cases), needsRuby)
	withRuby := slices.DeleteFunc(cases, func(dir string) bool { return !needsRuby(dir) })
	withoutRuby := filepath.Join(t.TempDir(), "taut")
	script := "#!/bin/sh\nls /run/throwaway-host.* >/dev/null && rm -rf /usr/bin/ruby* /opt/puppetlabs && exec '" + harness.Taut + "' \"$@\"\n"
	if err := os.WriteFile(withoutRuby, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	// Commands in the cases see the environment, so the tests' own variables stay out of it.
	// A file of race reports would vanish with the case's host, so a race ends taut instead.
	converge := []string{
		"-i", "PATH=" + os.Getenv("PATH"), "DEBIAN_FRONTEND=noninteractive", "GORACE=halt_on_error=1 atexit_sleep_ms=0",
		testenv.Path("integration", "tools", "converge"),
	}
	for name, modes := range map[string][]string{
		"once": nil, "live": {"--live"}, "catalog": {"--catalog"}, "catalog live": {"--catalog", "--live"},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Must(t, "env", slices.Concat(converge, modes, []string{"--jobs", "4", withoutRuby}, native)...)
			harness.Must(t, "env", slices.Concat(converge, modes, []string{"--jobs", "2", harness.Taut}, withRuby)...)
		})
	}
}

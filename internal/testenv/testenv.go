// Package testenv lets a test say what it needs of the machine. Where that is missing the test skips
// with the reason, or fails if TAUT_TEST_NO_SKIP is set, as it is in CI. With -short, every test that
// needs more than Go skips.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// MaySkip is false where every test has to run.
func MaySkip() bool { return os.Getenv("TAUT_TEST_NO_SKIP") == "" }

// Skip ends a test that cannot run on this machine.
func Skip(tb testing.TB, reason string) {
	tb.Helper()
	if !MaySkip() {
		tb.Fatalf("cannot run, and skipping is not allowed: %s", reason)
	}
	tb.Skip(reason)
}

// Long marks a test that takes seconds, or that needs more than Go. It skips with -short.
func Long(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("too slow for -short, or needs more than Go")
	}
}

// Root needs the test to run as root.
func Root(tb testing.TB) {
	tb.Helper()
	Long(tb)
	if os.Geteuid() != 0 {
		Skip(tb, "needs root")
	}
}

// Programs needs each program on the PATH.
func Programs(tb testing.TB, names ...string) {
	tb.Helper()
	Long(tb)
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			Skip(tb, "needs "+name+" on the PATH")
		}
		switch {
		case name == "puppet" && !cloudFactsBlocked("/"):
			// Puppet looks for a metadata service on machines that taut would not take for a cloud's.
			Skip(tb, NeedsBlocklist)
		case name == "ruby":
			MachineFacts(tb)
		}
	}
}

// SystemModules is where Debian's puppet-module-* packages put their modules.
const SystemModules = "/usr/share/puppet/modules"

// Modules needs each of Debian's Puppet modules, named as on the module path.
func Modules(tb testing.TB, names ...string) {
	tb.Helper()
	Long(tb)
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(SystemModules, name)); err != nil {
			Skip(tb, "needs the Puppet module "+name+" in "+SystemModules)
		}
	}
}

// The folder that a test starts in is inside the project; a test may leave it later.
var startDir, _ = os.Getwd()

// Path returns the absolute path of a file given relative to the project's root.
func Path(elements ...string) string {
	root := startDir
	for root != filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		root = filepath.Dir(root)
	}
	return filepath.Join(append([]string{root}, elements...)...)
}

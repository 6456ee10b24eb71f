package testenv

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const insideHost = "TAUT_TEST_INSIDE_HOST"

// FUSE skips unless the kernel has that loaded already. Opening the device would otherwise load it.
func FUSE(tb testing.TB) {
	tb.Helper()
	known, _ := os.ReadFile("/proc/filesystems")
	if _, err := os.Stat("/dev/fuse"); err != nil || !strings.Contains(string(known), "\tfuse\n") {
		Skip(tb, "needs /dev/fuse, and a kernel that has FUSE loaded")
	}
}

// InHost moves a top-level test or benchmark into a throwaway host: a disposable copy of this machine
// with its own systemd and only a loopback network. It runs the test again in there, reports the
// result, and returns false; in there it returns true. The options are those of throwaway-host.
//
//	if !testenv.InHost(t) {
//		return
//	}
func InHost(tb testing.TB, options ...string) bool {
	tb.Helper()
	if os.Getenv(insideHost) != "" {
		return true
	}
	Root(tb)
	Programs(tb, "unshare", "nsenter", "ip", "busctl", "dbus-daemon")
	self, err := os.Executable()
	if err != nil {
		tb.Fatal(err)
	}
	args := slices.Concat(options, []string{self, "-test.v"})
	name := "^" + regexp.QuoteMeta(tb.Name()) + "$"
	if _, isBenchmark := tb.(*testing.B); isBenchmark {
		args = append(args, "-test.run=^$", "-test.benchtime=1x", "-test.bench="+name)
	} else {
		args = append(args, "-test.run="+name)
	}
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	host := exec.CommandContext(tb.Context(), Path("integration", "tools", "throwaway-host"), args...)
	host.Dir = startDir
	host.Env = append(os.Environ(), insideHost+"=1")
	output, err := host.CombinedOutput()
	switch {
	case err != nil:
		tb.Fatalf("in a throwaway host: %v\n%s", err, output)
	case strings.Contains(string(output), "--- SKIP: "+tb.Name()+" "):
		Skip(tb, string(output))
	default:
		tb.Logf("in a throwaway host:\n%s", output)
	}
	return false
}

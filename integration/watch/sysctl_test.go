package watch

import (
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// ownNetwork runs a command in a network namespace of its own, whose parameters alone it may set. The rest of
// /proc/sys is the whole machine's, and stays read-only as it is everywhere in a throwaway host.
const ownNetwork = `
	test "$(readlink /proc/self/ns/net)" != "$(readlink /proc/1/ns/net)"
	mount -o bind /proc/sys/net /proc/sys/net
	mount -o remount,bind,rw /proc/sys/net
	exec "$@"`

func TestAChangedKernelParameterIsRepaired(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	testenv.Programs(t, "puppet", "sysctl")
	// The exec has the guard of thias-sysctl, which has no type.
	dir := writeSite(t, `
		sysctl::value { 'net.ipv4.ip_forward': value => 1 }
		exec { '/sbin/sysctl -w net.ipv4.ip_default_ttl=99':
		  unless => '/usr/bin/test "$(/sbin/sysctl -n net.ipv4.ip_default_ttl)" = 99',
		}`, "sysctl")
	daemon := harness.Start(t, dir+"/var", exec.Command("unshare", "--net", "--mount", "sh", "-ec", ownNetwork, "sh",
		harness.Taut, "run", "--vardir", dir+"/var", "--modulepath", dir+"/modules", dir+"/site.pp"))
	daemon.Wait()
	harness.WantMatch(t, daemon.Must("why", "Sysctl_runtime[net.ipv4.ip_forward]"), `the kernel parameter net\.ipv4\.ip_forward`)

	pid := strconv.Itoa(daemon.PID())
	ours, _ := os.Readlink("/proc/" + pid + "/ns/net")
	if hosts, _ := os.Readlink("/proc/1/ns/net"); ours == hosts {
		t.Fatal("the daemon has no network namespace of its own")
	}
	sysctl := func(args ...string) string {
		return harness.Must(t, "nsenter", append([]string{"--target", pid, "--net", "--mount", "sysctl"}, args...)...)
	}
	sysctl("-w", "net.ipv4.ip_forward=0", "net.ipv4.ip_default_ttl=64")
	testenv.Eventually(t, "both parameters to be back", func() bool {
		return sysctl("-n", "net.ipv4.ip_forward", "net.ipv4.ip_default_ttl") == "1\n99\n"
	})
}

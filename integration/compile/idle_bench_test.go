package compile

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/watchers"

	"github.com/tautcm/taut/integration/internal/harness"
)

// The target is under 0.1% of a core. The daemon has a cgroup of its own, so every child is counted.
func BenchmarkIdleLamp(b *testing.B) {
	if !testenv.InHost(b) {
		return
	}
	testenv.Programs(b, "ruby", "puppet")
	testenv.Modules(b, "stdlib", "apache", "mysql")
	const cgroup = "/sys/fs/cgroup/taut"
	if err := os.Mkdir(cgroup, 0o755); err != nil {
		b.Fatal(err)
	}
	used := func() (microseconds float64) {
		if _, err := fmt.Sscanf(harness.ContentOf(cgroup+"/cpu.stat"), "usage_usec %f", &microseconds); err != nil {
			b.Fatal(err)
		}
		return microseconds
	}
	site, vardir := testenv.Path("integration/conformance/modules/node-lamp"), b.TempDir()
	daemon := harness.Start(b, vardir, exec.Command("sh", "-ec", `echo 0 >`+cgroup+`/cgroup.procs; exec "$@"`, "sh",
		harness.Taut, "run", "--noop", "--vardir", vardir, "--certname", "web01.example.com",
		"--modulepath", site+"/modules:"+testenv.SystemModules, site+"/site.pp"))
	b.Log(daemon.Ask("wait", "--timeout", "10m"))
	time.Sleep(watchers.PollInterval) // for the start's last work, such as a spare Ruby process leaving

	b.Log(daemon.Ask("status"))
	before, began := used(), time.Now()
	time.Sleep(3 * watchers.PollInterval)
	b.ReportMetric(100*(used()-before)/float64(time.Since(began).Microseconds()), "%-of-a-core")
}

package compile

import (
	"encoding/json"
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
	daemon.Ask("wait", "--timeout", "10m")

	const span = 3 * watchers.PollInterval
	for triesAgainWithin(b, daemon, span+5*time.Second) {
		time.Sleep(2 * time.Second)
	}
	before := used()
	time.Sleep(span)
	between := 100 * (used() - before) / float64(span.Microseconds())
	b.ReportMetric(between, "%-between-runs")

	// Each run interval adds a compile and a check of everything.
	const runInterval = 30 * time.Minute
	before = used()
	daemon.Ask("reload")
	compile := used() - before
	daemon.Ask("check")
	run := used() - before
	b.ReportMetric(compile/1e6, "reload-cpu-s")
	b.ReportMetric((run-compile)/1e6, "check-all-cpu-s")
	b.ReportMetric(between+100*run/float64(runInterval.Microseconds()), "%-with-runs")
}

// triesAgainWithin reports whether the daemon has work coming. The node's software is not installed, so a
// few checks fail, such as MySQL's, and the daemon is idle only once those have backed off.
func triesAgainWithin(b *testing.B, daemon *harness.Process, span time.Duration) bool {
	var status struct {
		Resources []struct {
			State   string    `json:"state"`
			RetryAt time.Time `json:"retry_at"`
		} `json:"resources"`
	}
	if err := json.Unmarshal([]byte(daemon.Ask("status", "--json").Stdout), &status); err != nil {
		b.Fatal(err)
	}
	for _, resource := range status.Resources {
		if resource.State == "failed" && time.Until(resource.RetryAt) < span {
			return true
		}
	}
	return false
}

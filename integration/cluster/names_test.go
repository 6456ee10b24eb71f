package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// ask runs a command about the bus that may fail.
func ask(f *harness.Fleet, args ...string) harness.Result {
	return harness.Run(f, harness.Taut, append(args, "--bus", f.URL, "--config", os.DevNull, "--vardir", f.Path("nobody"))...)
}

// waitForNodes waits until `taut nodes --json` lists just these, each as its name, its state and its marks.
func waitForNodes(f *harness.Fleet, want string) {
	f.Helper()
	got := ""
	defer func() {
		if got != want {
			f.Logf("the nodes are %q", got)
		}
	}()
	testenv.Eventually(f, "the nodes to be "+want, func() bool {
		var nodes []struct {
			Name, State  string
			Silent, Noop bool
		}
		if err := json.Unmarshal([]byte(ask(f, "nodes", "--json").Stdout), &nodes); err != nil {
			return false
		}
		var listed []string
		for _, node := range nodes {
			marks := map[bool]string{true: " noop"}[node.Noop] + map[bool]string{true: " silent"}[node.Silent]
			listed = append(listed, node.Name+" "+node.State+marks)
		}
		got = strings.Join(listed, ", ")
		return got == want
	})
}

// runAs starts a daemon from one node's folder under another's name.
func runAs(f *harness.Fleet, folder, certname, code string, args ...string) *harness.Process {
	return f.Node(folder, "production", code, append([]string{"--certname", certname}, args...)...)
}

func TestClusterACloneWaitsUntilTheOriginalIsGone(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	original := f.Node("web", "production", harness.Member("original"))
	f.Node("lb", "production", harness.Pool(""))
	f.WaitForPool("lb", "original\n")
	f.GuardPool("lb", `(original|clone)\n`)
	original.Wait()

	// A restart after kill -9 is no clash.
	original.Kill()
	f.Write("clone", "")
	harness.Must(t, "cp", "-a", f.Path("web", "state"), f.Path("clone", "state"))
	original = f.Restart("web", "production")
	original.Wait()

	clone := runAs(f, "clone", "web", harness.Member("clone"))
	clone.WaitUntilFault(fmt.Sprintf("the name web is in use by a daemon with pid %d", original.PID()))
	original.WaitUntilFault(fmt.Sprintf("the name web is also used by a daemon with pid %d", clone.PID()))
	waitForNodes(f, "lb converged, web failed")
	harness.WantMatch(t, ask(f, "nodes", "--check").String(), `(?s)^exit 2.*web +production +failed.*also used by`)
	harness.WantContent(t, f.Path("lb", "pool"), "original\n")

	original.Signal(syscall.SIGSTOP)
	f.WaitForPool("lb", "clone\n")
	f.GuardPool("lb", `clone\n`)
	f.Write("web", harness.Member("thawed"))
	original.Signal(syscall.SIGCONT)
	original.WaitUntilFault(fmt.Sprintf("in use by a daemon with pid %d", clone.PID()))
	original.Stop()
	clone.WaitUntilHealthy()
	waitForNodes(f, "lb converged, web converged")
}

func TestClusterNeitherAnApplyNorANoopDaemonDisturbsADaemonOfItsName(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	web := f.Node("web", "production", harness.Member("web"))
	f.Node("lb", "production", harness.Pool(""))
	f.WaitForPool("lb", "web\n")
	f.GuardPool("lb", `web\n`)

	f.Write("other", `file { "${dir}/made": content => 'all the same' }`)
	applied := f.Once("apply", "other", "production", "--certname", "web", "--bus", f.URL, "--detailed-exitcodes")
	harness.WantMatch(t, applied.String(), `(?s)^exit 6.*the name web is in use by a daemon`)
	harness.WantContent(t, f.Path("other", "made"), "all the same")
	web.WaitForLog("also used by an apply")
	web.WaitUntilHealthy()

	watcher := runAs(f, "watcher", "web", `class watched {} include watched `+harness.Member("never"), "--noop")
	waitForNodes(f, "lb converged, web converged, web converged noop")
	harness.WantMatch(t, ask(f, "nodes", "--class", "watched").Stdout, `^NODE.*\nweb +production +converged \(noop\).*\n$`)
	watcher.Stop()
	waitForNodes(f, "lb converged, web converged, web stopped noop")
	web.Wait()
}

func TestClusterNodesCheck(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	f.Write("cron", "")
	harness.WantMatch(t, f.Once("apply", "cron", "production", "--bus", f.URL).String(), `^exit 0`)
	web := f.Node("web", "production", "", "--bus-heartbeat", "1s")
	tester := f.Node("tester", "test", "")
	waitForNodes(f, "cron applied, tester converged, web converged")
	harness.WantMatch(t, ask(f, "nodes", "--check").String(), `^exit 0`)

	web.Kill()
	waitForNodes(f, "cron applied, tester converged, web converged silent")
	harness.WantMatch(t, ask(f, "nodes").String(), `(?s)^exit 0.*web +production +silent, was converged`)
	harness.WantMatch(t, ask(f, "nodes", "--check").String(), `^exit 2`)
	harness.WantMatch(t, ask(f, "nodes", "--check", "--environment", "test").String(), `^exit 0`)

	f.Write("tester", "does not compile {")
	tester.WaitUntilFault("site.pp")
	waitForNodes(f, "cron applied, tester stale, web converged silent")
	harness.WantMatch(t, ask(f, "nodes", "--check", "--json", "--environment", "test").String(), `^exit 2`)
}

func TestClusterAFilterThatMatchesNothingSuggestsTheNearMiss(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	f.Write("web1", "class role::web {} include role::web @@host { 'web1': ip => '192.0.2.1', tag => 'backend' }")
	f.Write("quiet", "")
	harness.WantMatch(t, f.Once("apply", "web1", "production", "--bus", f.URL).String(), `^exit 0`)
	harness.WantMatch(t, f.Once("apply", "quiet", "staging", "--bus", f.URL).String(), `^exit 0`)
	for command, want := range map[string]string{
		"nodes --environment prodution":         `^exit 0.*environment 'prodution'; did you mean 'production'\?`,
		"nodes --environment staging,prodution": `^exit 0.*quiet.*did you mean 'production'\?`,
		"nodes --environment prodution --check": `^exit 1.*did you mean 'production'\?`,
		"nodes --class role::wbe":               `^exit 0.*did you mean 'role::web'\?`,
		"nodes --class role::wbe --check":       `^exit 1.*did you mean 'role::web'\?`,
		"nodes retire wbe1":                     `^exit 1.*did you mean 'web1'\?`,
		"exports --environment prodution":       `^exit 0.*did you mean 'production'\?`,
		"exports --type Hots":                   `^exit 0.*did you mean 'host'\?`,
		"exports --node wbe1":                   `^exit 0.*did you mean 'web1'\?`,
		"exports --tag bakend":                  `^exit 0.*did you mean 'backend'\?`,
	} {
		harness.WantMatch(t, ask(f, strings.Fields(command)...).String(), "(?s)"+want)
	}
	for _, command := range []string{
		"nodes --environment PRODUCTION --class ::Role::Web --check", "nodes --environment *",
		"exports --type ::HOST --node WEB1 --tag env_production", "exports --environment staging", "exports --node quiet",
	} {
		if result := ask(f, strings.Fields(command)...); result.Status != 0 || result.Stderr != "" {
			t.Errorf("%s: %v", command, result)
		}
	}
}

func TestClusterListingsShowOtherNodesTextAsText(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	const name, line = "web\x1b[2J", "\x1b]0;title\a\nforged"
	node := simulate(f, name)
	catalog := memberCatalog(line, "production", "")
	catalog.Version, catalog.Classes = line, []string{"role\x1b"}
	node.Publish(catalog)
	node.Report("", line, []string{line})
	if err := node.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"nodes"}, {"exports"}, {"nodes", "--class", "role"}, {"exports", "--node", "web\x1b[2"}, {"nodes", "retire", "web\x1b[2"},
	} {
		result := ask(f, args...)
		if output := result.Stdout + result.Stderr; strings.ContainsAny(output, "\x1b\a") || strings.Contains(output, "\nforged") || !strings.Contains(output, "x1b") {
			t.Errorf("%q: %q", args, output)
		}
	}
}

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestATrialMovesTheExportsAndEscapesNoPause(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	f.Node("lb", "production", harness.Pool(harness.OwnEnvironment))
	f.Node("web1", "production", harness.Member("web1"))
	conf := f.Path("conf")
	code := harness.Member("web2") + fmt.Sprintf("file { '%s': content => $environment }", conf)
	testenv.WriteFiles(t, f.Path("environments"), map[string]string{"production/manifests/site.pp": code, "branch/manifests/site.pp": code})
	start := func() *harness.Process {
		return f.Spawn("web2", nil, "run", "--bus", f.URL, "--certname", "web2", "--facts", f.Path("facts.json"), "--environmentpath", f.Path("environments"))
	}
	web2 := start()
	f.WaitForPool("lb", "web1\nweb2\n")

	f.Admin("pause", "--environment", "production", "--reason", "a freeze")
	testenv.Eventually(t, "web2 to be paused", func() bool { return web2.Status().State == "paused" })
	tried := web2.Ask("reload", "--environment", "branch", "--for", "1h")
	harness.WantMatch(t, tried.Stderr, "queries that are confined to production lose its 1 export")
	web2.Wait()
	harness.WantContent(t, conf, "production")
	web2.Stop()
	web2 = start()
	web2.Wait()
	harness.WantContent(t, conf, "production")

	f.Admin("resume", "--environment", "production")
	harness.WaitForContent(t, conf, "branch")
	f.WaitForPool("lb", "web1\n")

	// A pause that comes during the trial holds it too.
	f.Admin("pause", "--environment", "production", "--reason", "another freeze")
	testenv.Eventually(t, "web2 to be paused again", func() bool { return strings.Contains(web2.Ask("status").Stdout, "another freeze") })
	f.Admin("resume", "--environment", "production")

	web2.Must("reload", "--end-trial")
	harness.WaitForContent(t, conf, "production")
	f.WaitForPool("lb", "web1\nweb2\n")
}

func TestATrialThatFailsLeavesNoFaultOnTheBus(t *testing.T) {
	f := harness.NewFleet(t)
	harness.Must(t, harness.Taut, "bus", "cert", "--dir", f.Path("certs"), "broker", "--alt-names", harness.Loopback)
	harness.Must(t, harness.Taut, "bus", "cert", "--dir", f.Path("certs"), "web1")
	testenv.WriteFiles(t, f.Dir, map[string]string{
		"facts.json":  "{}",
		"policy.yaml": "{version: 1, nodes: [{names: [web1], publish: [production], read: [production]}]}",
		"environments/production/manifests/site.pp": "",
		// The policy refuses the query, and the compile fails only after it has been made.
		"environments/branch/manifests/site.pp": "$nodes = taut::nodes(environment => 'branch')\nfail('broken')",
	})
	f.Broker("--certname", "broker", "--ssldir", f.Path("certs", "broker"), "--policy", f.Path("policy.yaml"))
	web1 := f.Spawn("web1", nil, "run", "--bus", f.URL, "--certname", "web1", "--ssldir", f.Path("certs", "web1"),
		"--facts", f.Path("facts.json"), "--environmentpath", f.Path("environments"))
	web1.Wait()
	harness.WantMatch(t, web1.Ask("reload", "--environment", "branch", "--for", "1h").Stderr, "stays as it was")
	web1.Wait()
}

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

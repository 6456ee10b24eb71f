package page

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tautcm/taut/integration/internal/harness"
)

var withPage = []string{"--http", "127.0.0.1:0"}

func TestTheFleetFollowsTheBrokerAndItsNodes(t *testing.T) {
	fleet := harness.NewFleet(t)
	page := openTab(t, fleet.Node("web01", "production", "", withPage...).Site(), desktop)
	page.waitForText("#fleet", "The bus cannot be read. Unknown since "+timePattern)

	broker := fleet.Broker()
	doomed := fleet.Node("web02", "production", "", "--bus-heartbeat", "1s")
	fleet.Node("monitor", "staging", "", "--noop")
	page.waitForText("#fleet", "^production web01 converged web02 converged staging monitor noop converged$")

	doomed.Kill()
	page.waitForText("#fleet", "^production web02 silent last heard "+timePattern+" web01 converged")
	page.wantCount("#fleet "+in("converged"), 2)

	broker.Kill()
	page.waitForText("#fleet", "Unknown since "+timePattern+" production web01 unknown web02 unknown")
	page.wantCount("#fleet "+in("converged"), 0)
}

func TestTheFleetUnderTLSAndAPolicy(t *testing.T) {
	fleet := harness.NewFleet(t)
	certs := fleet.Path("certs")
	harness.Must(t, harness.Taut, "bus", "cert", "--dir", certs, "hub", "--alt-names", harness.Loopback)
	harness.Must(t, harness.Taut, "bus", "cert", "--dir", certs, "web01", "stage01", "vault01")
	harness.WriteFile(t, fleet.Path("policy.yaml"), `
version: 1
nodes:
  - {names: [hub], publish: [production], read: ["*"]}
  - {names: [web01], publish: [production], read: [production, staging]}
  - {names: [stage01], publish: [staging], read: [production, staging]}
  - {names: [vault01], publish: [secrets], read: []}
`)
	as := func(name string, more ...string) []string {
		return slices.Concat([]string{"--ssldir", fleet.Path("certs", name)}, withPage, more)
	}
	fleet.Write("hub", "")
	hub := fleet.Spawn("hub", nil, slices.Concat(
		[]string{"run", "--bus-listen", fleet.URL, "--bus-policy", fleet.Path("policy.yaml")}, as("hub"), fleet.Input("hub", "production"))...)
	hub.WaitUntilHealthy()
	web := fleet.Node("web01", "production", "", as("web01")...)
	stage := fleet.Node("stage01", "staging", "", as("stage01", "--collect-from", "staging")...)
	vault := fleet.Node("vault01", "secrets", "", as("vault01")...)
	for _, node := range []*harness.Process{web, stage, vault} {
		node.WaitUntilHealthy()
	}

	const confined = "Only the environments that this node may read are listed."
	page := openTab(t, "about:blank", desktop)
	for node, want := range map[*harness.Process][]string{
		hub:   {"production hub converged web01 converged", "secrets vault01 converged", "staging stage01 converged"},
		web:   {"production hub converged web01 converged", "staging stage01 converged", confined},
		stage: {"staging stage01 converged"},
		vault: {confined},
	} {
		page.do(chromedp.Navigate(node.Site()))
		page.waitForText("#fleet", "^"+strings.Join(want, " ")+"$")
	}
}

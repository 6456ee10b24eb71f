package cluster

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

func TestExportsAreWithdrawnThoughTheBrokersDiskIsFull(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	const spare = `@@concat_fragment { 'spare': target => 'pool', content => "a spare member\n", order => 99 }`
	b := newBrokers(t, 1)
	b.smallDisks()
	b.startReady(0)
	b.export("cron", "cron")
	b.Node("web", "production", harness.Member("web")+spare)
	restarted := b.Node("db", "production", harness.Member("db"))
	b.Node("lb", "production", harness.Pool(""))
	b.WaitForPool("lb", "cron\ndb\nweb\na spare member\n")
	b.fillDisks(0)

	b.Write("web", harness.Member("web"))
	b.WaitForPool("lb", "cron\ndb\nweb\n")

	b.Write("cron", "")
	harness.WantMatch(t, b.Once("apply", "cron", "production", "--bus", b.URL).String(), "disk is full")
	b.WaitForPool("lb", "db\nweb\n")

	restarted.Stop()
	b.Write("db", "")
	b.Restart("db", "production")
	b.WaitForPool("lb", "web\n")
}

package upgrade

import (
	"os"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestAPolicyIsDraftedFromAStoredBroker(t *testing.T) {
	t.Parallel()
	f := &harness.Fleet{TB: t, Dir: t.TempDir(), URL: harness.UnusedAddress(t)}
	harness.Must(t, "tar", "-xf", "testdata/version-1.tar.gz", "-C", f.Dir, "./broker")
	policy := harness.Must(t, harness.Taut, "bus", "policy", "--vardir", f.Path("broker", "state"), "--certname", "bus", "--config", os.DevNull)
	harness.WantMatch(t, harness.Must(t, "find", f.Path("broker"), "-newer", f.Dir), `^$`)
	harness.WantMatch(t, policy, `- once\n +publish: \[test\]\n +read: \[test, unknown\]\n +publish_types: \[concat_fragment\]`)
	harness.WantMatch(t, policy, `"imported" is left out: its environment is not known`)

	harness.WriteFile(t, f.Path("policy.yaml"), policy)
	harness.Must(t, harness.Taut, "bus", "cert", "--dir", f.Path("certs"), "bus", "--alt-names", harness.Loopback)
	harness.Must(t, harness.Taut, "bus", "cert", "--dir", f.Path("certs"), "once", "gone")
	as := func(name string, args ...string) []string {
		return append(args, "--certname", name, "--ssldir", f.Path("certs", name), "--config", os.DevNull)
	}
	exports := func(name, environment string) string {
		return harness.Run(t, harness.Taut, as(name, "exports", "--bus", f.URL, "--environment", environment)...).String()
	}
	f.Broker(as("bus", "--policy", f.Path("policy.yaml"))...)
	harness.WantMatch(t, exports("bus", "production"), `(?s)^exit 0.*web1`)
	harness.WantMatch(t, exports("once", "test"), `(?s)^exit 0.*once`)
	harness.WantMatch(t, exports("once", "production"), `(?s)^exit 1.*does not let once read`)
	harness.WantMatch(t, exports("gone", "production"), `(?s)^exit 1.*refuses gone`)
}

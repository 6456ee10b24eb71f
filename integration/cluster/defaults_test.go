package cluster

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

// issueCertificates makes one for the broker, named bus, and for each name. It returns the flags of an identity.
func issueCertificates(f *harness.Fleet, names ...string) (as func(name string, args ...string) []string) {
	harness.Must(f, harness.Taut, "bus", "cert", "--dir", f.Path("certs"), "bus", "--alt-names", harness.Loopback)
	harness.Must(f, harness.Taut, slices.Concat([]string{"bus", "cert", "--dir", f.Path("certs")}, names)...)
	return func(name string, args ...string) []string {
		return append(args, "--certname", name, "--ssldir", f.Path("certs", name))
	}
}

func TestABrokerWithTLSDoesNotStartWithoutAPolicy(t *testing.T) {
	f := harness.NewFleet(t)
	as := issueCertificates(f, "web")
	f.Write("bus", "")
	for _, command := range [][]string{
		{"bus", "serve", "--listen", f.URL},
		{"run", f.Path("bus", "code", "site.pp"), "--facts", f.Path("facts.json"), "--bus-listen", f.URL},
	} {
		args := as("bus", append(command, "--vardir", f.Path("bus", "state"), "--config", os.DevNull)...)
		harness.WantMatch(t, harness.Run(t, harness.Taut, args...).String(), "(?s)^exit 1.*needs a policy.*`taut bus policy ")
	}
}

func TestAnEmptyListOfEnvironmentsIsNotTakenForAll(t *testing.T) {
	f := harness.NewFleet(t)
	f.Write("lb", harness.Pool(""))
	harness.WantMatch(t, f.Once("apply", "lb", "production", "--bus", f.URL, "--collect-from", "").String(), `(?s)^exit 1.*names no environment`)

	apply := exec.Command(harness.Taut, slices.Concat(
		[]string{"apply", "--bus", f.URL, "--vardir", f.Path("lb", "state"), "--config", os.DevNull}, f.Input("lb", "production"))...)
	apply.Env = append(os.Environ(), "TAUT_COLLECT_FROM=")
	if output, err := apply.CombinedOutput(); err == nil || !strings.Contains(string(output), "TAUT_COLLECT_FROM is empty") {
		t.Errorf("with an empty variable, apply gave %v:\n%s", err, output)
	}
}

// The policy is the one that taut drafts, unedited.
func TestTheDraftedPolicyKeepsProductionFromATestNode(t *testing.T) {
	f := harness.NewFleet(t)
	f.Write("vault1", harness.Member("member")+`@@notify { 'key': message => Sensitive('hunter2') }`)
	f.Write("lb", harness.Pool(harness.OwnEnvironment)+"Notify <<| |>>")
	f.Write("tester", harness.Member("tester"))
	plain := f.Broker()
	for name, environment := range map[string]string{"vault1": "production", "tester": "test"} {
		harness.WantMatch(t, f.Once("apply", name, environment, "--bus", f.URL).String(), `^exit 0`)
	}
	harness.WantMatch(t, f.Once("apply", "lb", "production", "--bus", f.URL).String(), `^exit 0`)
	f.Admin("pause", "--node", "vault1", "--reason", "a secret reason")
	plain.Stop()
	draft := harness.Must(t, harness.Taut, "bus", "policy", "--vardir", plain.Vardir, "--certname", "bus", "--config", os.DevNull)
	harness.WriteFile(t, f.Path("policy.yaml"), draft)
	as := issueCertificates(f, "lb", "tester")
	f.Broker(as("bus", "--policy", f.Path("policy.yaml"))...)

	// Its tag does not put it in production's pool.
	tester := f.Node("tester", "test", `@@concat_fragment { 'tester': target => 'pool', content => "tagged\n", tag => 'env_production' }`+
		harness.Pool("")+"Notify <<| |>>", as("tester", "--collect-from", "test")...)
	tester.WaitUntilHealthy()
	lb := f.Restart("lb", "production", as("lb", "--collect-from", "production")...)
	lb.WaitUntilHealthy()
	harness.WantContent(t, f.Path("lb", "pool"), "member\n")

	learnt := tester.Ask("status", "--json").String() + tester.Log()
	for _, command := range []string{
		"nodes", "nodes --environment test --json", "nodes --environment production", "exports --json", "exports --environment production",
		"exports --environment test --node vault2", "nodes retire vault2", "resume --fleet", "bus policy",
	} {
		learnt += harness.Run(t, harness.Taut, as("tester", append(strings.Fields(command), "--bus", f.URL, "--config", os.DevNull)...)...).String()
	}
	tester.Stop()
	learnt += harness.ContentOf(f.Path("tester", "state", "bus-view"))
	harness.WantMatch(t, learnt, `"name": *"tester"`)
	for _, secret := range []string{"vault1", "hunter2", "secret reason", `"lb"`} {
		if strings.Contains(learnt, secret) {
			t.Errorf("the test node has learnt of %s:\n%s", secret, learnt)
		}
	}

	// Those that hold the Sensitive value keep it from other users.
	lb.Stop()
	for _, path := range []string{f.Path("broker", "state", "broker"), f.Path("lb", "state", "bus-view"), f.Path("lb", "state", "bus-accepted")} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
	}
}

func TestAPauseDoesNotClaimANodeThatThePolicyKeepsFromSeeingIt(t *testing.T) {
	f := harness.NewFleet(t)
	as := issueCertificates(f, "web", "stray")
	harness.WriteFile(t, f.Path("policy.yaml"), `{version: 1, admins: [bus], nodes: [{names: [web], publish: [production]}, {names: [stray], publish: [test]}]}`)
	f.Broker(as("bus", "--policy", f.Path("policy.yaml"))...)
	for _, name := range []string{"web", "stray"} {
		f.Write(name, harness.Member(name))
		f.Once("apply", name, "production", as(name, "--bus", f.URL)...)
	}
	pause := func(scope ...string) string {
		return harness.Run(t, harness.Taut, as("bus", append([]string{"pause", "--bus", f.URL, "--config", os.DevNull}, scope...)...)...).String()
	}
	answer := pause("--environment", "production")
	harness.WantMatch(t, answer, `(?s)^exit 0.*holds 1 node\b`)
	harness.WantMatch(t, answer, `may not hold stray,.*--node`)
	harness.WantMatch(t, pause("--fleet"), `(?s)^exit 0.*holds 2 nodes`)
}

package cluster

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// asNobody runs what follows it as another user.
var asNobody = []string{"env", "HOME=/nonexistent", "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}

// sharedFleet is a fleet in whose folder every user may write.
func sharedFleet(t *testing.T) *harness.Fleet {
	testenv.Root(t)
	testenv.Programs(t, "setpriv")
	f := harness.NewFleet(t)
	harness.Must(t, "chmod", "a+rwx", f.Path(".."), f.Dir)
	return f
}

// commandBehind runs a command against the fleet's bus behind a wrapper, such as asNobody.
func commandBehind(f *harness.Fleet, wrapper []string, args ...string) string {
	own := []string{"--bus", f.URL, "--certname", "other", "--vardir", f.Path("other"), "--config", os.DevNull}
	return harness.Run(f, wrapper[0], slices.Concat(wrapper[1:], []string{harness.Taut}, args, own)...).String()
}

func TestAPlainBrokerLetsInNoOtherUser(t *testing.T) {
	f := sharedFleet(t)
	broker := f.Broker()
	f.Node("web", "production", harness.Member("web"))
	f.Node("lb", "production", harness.Pool(""))
	f.WaitForPool("lb", "web\n")
	f.GuardPool("lb", "web\n")
	harness.WantMatch(t, commandBehind(f, asNobody, "exports"), `(?s)^exit 1.*runs as root, and this one as nobody.*--bus-insecure`)

	// The other user's own check is no defence, since they can turn it off.
	for _, command := range [][]string{
		{"exports"},
		{"pause", "--fleet"},
		{"apply", "--facts", f.Path("facts.json"), "-e", harness.Member("other")},
	} {
		harness.WantMatch(t, commandBehind(f, asNobody, append(command, "--bus-insecure")...), `it refuses this user.*--bus-insecure`)
	}
	broker.WaitForLog("the other end runs as nobody")
}

func TestANodeTrustsAnotherUsersBrokerOnlyIfToldTo(t *testing.T) {
	f := sharedFleet(t)
	f.Spawn("broker", asNobody, "bus", "serve", "--listen", f.URL, "--bus-insecure").WaitForLog("the bus is ready")
	wary := f.Node("wary", "production", harness.Member("wary"))
	wary.WaitUntilFault("runs as nobody, and this one as root", "--bus-insecure")

	f.Node("web", "production", harness.Member("web"), "--bus-insecure")
	f.Node("lb", "production", harness.Pool(""), "--bus-insecure")
	f.WaitForPool("lb", "web\n")
}

func TestPlainTextLeavesLoopbackOnlyIfToldTo(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	f := &harness.Fleet{TB: t, Dir: t.TempDir(), URL: "10.9.0.1:4222"}
	harness.Shell(t, `ip netns add far
		ip link add near type veth peer name eth0 netns far
		ip address add 10.9.0.1/24 dev near; ip link set near up
		ip -n far address add 10.9.0.2/24 dev eth0; ip -n far link set eth0 up`)
	far := []string{"ip", "netns", "exec", "far"}
	f.Broker("--bus-insecure")
	harness.WantMatch(t, commandBehind(f, far, "nodes"), `(?s)^exit 1.*--ssldir`)
	harness.WantMatch(t, commandBehind(f, far, "nodes", "--bus-insecure"), `^exit 0`)
}

func TestAPlainClusterTakesNoOtherUsersBrokerForAMember(t *testing.T) {
	f := sharedFleet(t)
	routes := []string{harness.UnusedAddress(t), harness.UnusedAddress(t), harness.UnusedAddress(t)}
	member := func(i int, wrapper []string, listen string, args ...string) *harness.Process {
		name := fmt.Sprint("bus", i)
		return f.Spawn(name, wrapper, append([]string{"bus", "serve", "--certname", name, "--listen", listen,
			"--peer-listen", routes[i], "--peers", routes[(i+1)%3] + "," + routes[(i+2)%3]}, args...)...)
	}
	// The stranger holds a member's address, dials the others, and checks nobody.
	stranger := member(2, asNobody, harness.UnusedAddress(t), "--bus-insecure")
	stranger.WaitForLog("the bus is listening")
	own := []*harness.Process{member(0, nil, f.URL), member(1, nil, harness.UnusedAddress(t))}
	for _, broker := range own {
		for _, direction := range []string{"from", "at"} {
			refusal := regexp.MustCompile(`refused a peer.*\b` + direction + `\b\W+127\..*runs as nobody`)
			testenv.Eventually(t, "a peer to be refused "+direction, func() bool { return refusal.MatchString(broker.Log()) })
		}
	}
	if strings.Contains(stranger.Log(), "the bus is ready") {
		t.Error("the stranger has joined")
	}

	stranger.Stop()
	harness.Must(t, "rm", "-r", f.Path("bus2"))
	for _, broker := range append(own, member(2, nil, harness.UnusedAddress(t))) {
		broker.WaitForLog("the bus is ready")
	}
}

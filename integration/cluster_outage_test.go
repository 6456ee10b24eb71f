package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/internal/testenv"
)

// guardedPool starts a collector and two exporters, and fails the test if the pool ever lacks either.
// The second exporter stops for good, so nothing ever publishes its line again.
func (f *fleet) guardedPool() (collector, web *process) {
	web = f.node("web1", "production", member("web1 v1"))
	gone := f.node("web2", "production", member("web2"))
	collector = f.node("lb", "production", pool(ownEnvironment))
	f.waitForPool("lb", "web1 v1\nweb2\n")
	gone.kill()
	f.guardPool("lb", `web1 v\d\nweb2\n`)
	return collector, web
}

func (f *fleet) change(version int) {
	f.Helper()
	f.write("web1", member(fmt.Sprint("web1 v", version)))
	f.waitForPool("lb", fmt.Sprintf("web1 v%d\nweb2\n", version))
}

func TestClusterBrokerKilledThenWiped(t *testing.T) {
	f := newFleet(t)
	broker := f.broker()
	collector, web := f.guardedPool()

	broker.kill()
	collector.waitUntilFault("cannot reach the bus")
	f.write("web1", member("web1 v2"))
	web.waitUntilFault("cannot reach the bus")
	broker = f.broker()
	f.waitForPool("lb", "web1 v2\nweb2\n")
	wantMatch(t, f.admin("exports"), `Concat_fragment\[web2\]`)

	broker.kill()
	if err := os.RemoveAll(broker.vardir); err != nil {
		t.Fatal(err)
	}
	f.broker()
	f.change(3)
	collector.waitUntilHealthy()
	if exports := f.admin("exports"); strings.Contains(exports, "web2") {
		t.Fatalf("the broker was not wiped:\n%s", exports)
	}

	collector.kill()
	f.restart("lb", "production").wait()
	f.change(4)
}

func TestClusterBrokerFrozen(t *testing.T) {
	f := newFleet(t)
	broker := f.broker()
	collector, web := f.guardedPool()

	broker.signal(syscall.SIGSTOP)
	// The first of these writes sits in the frozen broker's socket, and must not win later.
	f.write("web1", member("web1 v2"))
	collector.waitUntilFault("bus")
	f.write("web1", member("web1 v3"))
	web.waitUntilFault("bus")
	collector.stop()
	collector = f.restart("lb", "production")
	collector.waitUntilFault("cannot reach the bus")

	broker.signal(syscall.SIGCONT)
	f.waitForPool("lb", "web1 v3\nweb2\n")
	collector.waitUntilHealthy()
	web.waitUntilHealthy()
	wantContent(t, f.path("lb", "pool"), "web1 v3\nweb2\n")
}

func TestClusterCollectorRestartsWithNoBroker(t *testing.T) {
	f := newFleet(t)
	broker := f.broker()
	f.node("web1", "production", member("web1 v1"))
	f.node("web2", "production", member("web2"))
	collector := f.node("lb", "production", pool(ownEnvironment))
	f.waitForPool("lb", "web1 v1\nweb2\n")
	// Killed at once, it must still not go back to the view before this change.
	f.change(2)
	collector.kill()
	broker.kill()
	f.guardPool("lb", `web1 v2\nweb2\n`)

	f.write("lb", pool(ownEnvironment)+`concat_file { "${dir}/copy": tag => 'copy' }
		concat_fragment { 'new code': target => "${dir}/copy", content => 'compiled offline' }`)
	collector = f.restart("lb", "production")
	waitForContent(t, f.path("lb", "copy"), "compiled offline")
	collector.waitUntilFault("cannot reach the bus")
	collector.stop()

	applied := f.once("apply", "lb", "production", "--bus", f.url, "--detailed-exitcodes")
	wantMatch(t, applied.String(), `(?s)^exit 4.*cannot reach the bus`)
}

func TestClusterNodeChangesEnvironment(t *testing.T) {
	f := newFleet(t)
	f.broker()
	f.node("web1", "production", member("web1"))
	mover := f.node("web2", "production", member("web2 ${environment}"))
	f.node("lb", "production", pool(ownEnvironment))
	f.node("monitor", "operations", pool(""))
	f.waitForPool("lb", "web1\nweb2 production\n")
	f.waitForPool("monitor", "web1\nweb2 production\n")
	f.guardPool("lb", `web1\n(web2 production\n)?`)
	f.guardPool("monitor", `web1\nweb2 \w+\n`)

	for _, environment := range []string{"test", "production", "test"} {
		mover.kill()
		mover = f.restart("web2", environment)
		f.waitForPool("monitor", "web1\nweb2 "+environment+"\n")
		f.waitForPool("lb", map[string]string{"test": "web1\n", "production": "web1\nweb2 production\n"}[environment])
	}
}

// streamLeader returns the name of the broker that leads the stream.
func streamLeader(tb testing.TB, url string) string {
	conn, err := nats.Connect(url)
	if err != nil {
		tb.Fatal(err)
	}
	defer conn.Close()
	var info struct{ Cluster struct{ Leader string } }
	eventually(tb, "a leader", func() bool {
		reply, err := conn.Request("TAUT.API.STREAM.INFO.TAUT", nil, time.Second)
		return err == nil && json.Unmarshal(reply.Data, &info) == nil && info.Cluster.Leader != ""
	})
	return info.Cluster.Leader
}

func TestClusterLeaderOfThreeKilled(t *testing.T) {
	f := newFleet(t)
	var urls, routes []string
	for range 3 {
		urls, routes = append(urls, unusedAddress(t)), append(routes, unusedAddress(t))
	}
	start := func(i int) *process {
		name := fmt.Sprint("bus", i)
		return f.spawn(name, nil, "bus", "serve", "--certname", name, "--listen", urls[i],
			"--peer-listen", routes[i], "--peers", routes[(i+1)%3]+","+routes[(i+2)%3])
	}
	brokers := []*process{start(0), start(1), start(2)}
	f.url = strings.Join(urls, ",")
	collector, _ := f.guardedPool()

	leader := int(streamLeader(t, f.url)[len("bus")] - '0')
	brokers[leader].kill()
	f.change(2)
	collector.waitUntilHealthy()

	// It comes back with an empty disk, and catches up from the others.
	if err := os.RemoveAll(brokers[leader].vardir); err != nil {
		t.Fatal(err)
	}
	start(leader).waitForLog("the bus is ready")
	f.change(3)
	f.url = urls[leader]
	f.node("new", "production", pool(""))
	f.waitForPool("new", "web1 v3\nweb2\n")
}

func TestClusterOfBrokersInsideThreeNodes(t *testing.T) {
	f := newFleet(t)
	names := []string{"n0", "n1", "n2"}
	var urls, routes []string
	for _, name := range names {
		urls, routes = append(urls, unusedAddress(t)), append(routes, unusedAddress(t))
		f.write(name, member(name+" v1")+pool(""))
	}
	start := func(i int) *process {
		return f.spawn(names[i], nil, append([]string{"run", "--bus-listen", urls[i], "--bus-peer-listen", routes[i],
			"--bus-peers", routes[(i+1)%3] + "," + routes[(i+2)%3]}, f.input(names[i], "production")...)...)
	}
	nodes := []*process{start(0), start(1), start(2)}
	for _, name := range names {
		f.waitForPool(name, "n0 v1\nn1 v1\nn2 v1\n")
		f.guardPool(name, `n0 v\d\nn1 v\d\nn2 v\d\n`)
	}

	leader := int(streamLeader(t, urls[0])[1] - '0')
	nodes[leader].kill()
	changed := names[(leader+1)%3]
	f.write(changed, member(changed+" v2")+pool(""))
	want := strings.Replace("n0 v1\nn1 v1\nn2 v1\n", changed+" v1", changed+" v2", 1)
	f.waitForPool(names[(leader+2)%3], want)

	nodes[leader] = start(leader)
	f.waitForPool(names[leader], want)
	for _, node := range nodes {
		node.waitUntilHealthy()
	}
	for _, node := range nodes {
		node.stop()
	}
}

func TestClusterPartition(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "nft")
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	f := &fleet{TB: t, dir: t.TempDir(), url: "10.9.0.1:4222"}
	shell(t, `ip link add switch type bridge; ip address add 10.9.0.1/24 dev switch; ip link set switch up
		host=1
		for node in web1 web2 lb; do
			ip netns add $node
			ip link add $node master switch up type veth peer name eth0 netns $node
			ip -n $node address add 10.9.0.$((++host))/24 dev eth0
			ip -n $node link set eth0 up
		done`)
	must(t, taut, "bus", "cert", "--dir", f.path("certs"), "broker", "--alt-names", "10.9.0.1")
	must(t, taut, "bus", "cert", "--dir", f.path("certs"), "web1", "web2", "lb")
	f.broker("--certname", "broker", "--ssldir", f.path("certs", "broker"))
	nodes := map[string]*process{}
	for name, code := range map[string]string{"web1": member("web1 v1"), "web2": member("web2"), "lb": pool(ownEnvironment)} {
		f.write(name, code)
		nodes[name] = f.spawn(name, []string{"ip", "netns", "exec", name},
			slices.Concat([]string{"run", "--bus", f.url, "--ssldir", f.path("certs", name)}, f.input(name, "production"))...)
	}
	f.waitForPool("lb", "web1 v1\nweb2\n")
	f.guardPool("lb", `web1 v\d\nweb2\n`)

	// Packets vanish, so no connection is told that it has ended.
	shell(t, `nft 'add table ip cut; add chain ip cut in { type filter hook input priority 0; }; add rule ip cut in ip saddr { 10.9.0.3, 10.9.0.4 } drop'
		nft 'add chain ip cut out { type filter hook output priority 0; }; add rule ip cut out ip daddr { 10.9.0.3, 10.9.0.4 } drop'`)
	f.write("web1", member("web1 v2"))
	nodes["web1"].wait()
	nodes["lb"].waitUntilFault("bus")
	nodes["web2"].waitUntilFault("bus")
	wantContent(t, f.path("lb", "pool"), "web1 v1\nweb2\n")

	shell(t, "nft delete table ip cut")
	f.waitForPool("lb", "web1 v2\nweb2\n")
	nodes["lb"].waitUntilHealthy()
	nodes["web2"].waitUntilHealthy()
}

func TestClusterNeverHadAView(t *testing.T) {
	f := newFleet(t)
	writeFile(t, f.path("lb", "pool"), "web1\n")
	writeFile(t, f.path("lb", "conf.d", "web1"), "")
	f.guardPool("lb", `(lb\n)?web1\n`)
	collector := f.node("lb", "production", member("lb")+pool("")+`
		File <<| |>>
		file { "${dir}/conf.d": ensure => directory, recurse => true, purge => true }
		file { "${dir}/dependent": content => 'yes', require => Concat_file['pool'] }
		file { "${dir}/unrelated": content => 'yes' }`)
	f.node("web1", "production", member("web1")+fmt.Sprintf("@@file { '%s': ensure => file }", f.path("lb", "conf.d", "web1")))
	waitForContent(t, f.path("lb", "unrelated"), "yes")
	collector.waitUntilFault("cannot reach the bus", "never had a complete view")
	wantContent(t, f.path("lb", "dependent"), "")

	// Nor does a restart with broken code forget that the last good catalog was incomplete.
	code := contentOf(f.path("lb", "code", "site.pp"))
	collector.kill()
	collector = f.node("lb", "production", "}")
	collector.waitUntilFault("never had a complete view")
	writeFile(t, f.path("lb", "code", "site.pp"), code)

	f.broker()
	f.waitForPool("lb", "lb\nweb1\n")
	collector.waitUntilHealthy()
	wantContent(t, f.path("lb", "dependent"), "yes")
	if strings.Contains(collector.log(), "conf.d/web1]: ensure") {
		t.Errorf("a collected file was purged:\n%s", collector.log())
	}
}

func TestClusterExpiryCountsOnlySilenceThatTheBrokerSaw(t *testing.T) {
	f := newFleet(t)
	broker := f.broker()
	f.node("web1", "production", member("web1"))
	silent := f.node("web2", "production", member("web2"))
	f.node("lb", "production", pool(""), "--expire-after", "4s")
	f.waitForPool("lb", "web1\nweb2\n")
	f.guardPool("lb", `web1\n(web2\n)?`)

	broker.signal(syscall.SIGSTOP)
	silent.kill()
	time.Sleep(5 * time.Second)
	broker.signal(syscall.SIGCONT)
	thawed := time.Now()
	f.waitForPool("lb", "web1\n")
	if waited := time.Since(thawed); waited < 3*time.Second {
		t.Errorf("expired %v after the broker thawed", waited)
	}
	f.restart("web2", "production")
	f.waitForPool("lb", "web1\nweb2\n")
}

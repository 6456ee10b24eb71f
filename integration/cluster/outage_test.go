package cluster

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

	"github.com/tautcm/taut/integration/internal/harness"
)

// guardedPool starts a collector and two exporters, and fails the test if the pool ever lacks either.
// The second exporter stops for good, so nothing ever publishes its line again.
func guardedPool(f *harness.Fleet) (collector, web *harness.Process) {
	web = f.Node("web1", "production", harness.Member("web1 v1"))
	gone := f.Node("web2", "production", harness.Member("web2"))
	collector = f.Node("lb", "production", harness.Pool(harness.OwnEnvironment))
	f.WaitForPool("lb", "web1 v1\nweb2\n")
	gone.Kill()
	f.GuardPool("lb", `web1 v\d\nweb2\n`)
	return collector, web
}

func change(f *harness.Fleet, version int) {
	f.Helper()
	f.Write("web1", harness.Member(fmt.Sprint("web1 v", version)))
	f.WaitForPool("lb", fmt.Sprintf("web1 v%d\nweb2\n", version))
}

func TestClusterBrokerKilledThenWiped(t *testing.T) {
	f := harness.NewFleet(t)
	broker := f.Broker()
	collector, web := guardedPool(f)

	broker.Kill()
	collector.WaitUntilFault("cannot reach the bus")
	f.Write("web1", harness.Member("web1 v2"))
	web.WaitUntilFault("cannot reach the bus")
	broker = f.Broker()
	f.WaitForPool("lb", "web1 v2\nweb2\n")
	harness.WantMatch(t, f.Admin("exports"), `Concat_fragment\[web2\]`)

	broker.Kill()
	if err := os.RemoveAll(broker.Vardir); err != nil {
		t.Fatal(err)
	}
	f.Broker()
	change(f, 3)
	collector.WaitUntilFault("the broker lacks the latest records of web2")
	if exports := f.Admin("exports"); strings.Contains(exports, "web2") {
		t.Fatalf("the broker was not wiped:\n%s", exports)
	}

	collector.Kill()
	collector = f.Restart("lb", "production")
	change(f, 4)
	collector.WaitUntilFault("the broker lacks the latest records of web2")
}

func TestClusterBrokerFrozen(t *testing.T) {
	f := harness.NewFleet(t)
	broker := f.Broker()
	collector, web := guardedPool(f)

	broker.Signal(syscall.SIGSTOP)
	// The first of these writes sits in the frozen broker's socket, and must not win later.
	f.Write("web1", harness.Member("web1 v2"))
	collector.WaitUntilFault("bus")
	f.Write("web1", harness.Member("web1 v3"))
	web.WaitUntilFault("bus")
	collector.Stop()
	collector = f.Restart("lb", "production")
	collector.WaitUntilFault("cannot reach the bus")

	broker.Signal(syscall.SIGCONT)
	f.WaitForPool("lb", "web1 v3\nweb2\n")
	collector.WaitUntilHealthy()
	web.WaitUntilHealthy()
	harness.WantContent(t, f.Path("lb", "pool"), "web1 v3\nweb2\n")
}

func TestClusterCollectorRestartsWithNoBroker(t *testing.T) {
	f := harness.NewFleet(t)
	broker := f.Broker()
	f.Node("web1", "production", harness.Member("web1 v1"))
	f.Node("web2", "production", harness.Member("web2"))
	collector := f.Node("lb", "production", harness.Pool(harness.OwnEnvironment))
	f.WaitForPool("lb", "web1 v1\nweb2\n")
	// Killed at once, it must still not go back to the view before this change.
	change(f, 2)
	collector.Kill()
	broker.Kill()
	f.GuardPool("lb", `web1 v2\nweb2\n`)

	f.Write("lb", harness.Pool(harness.OwnEnvironment)+`concat_file { "${dir}/copy": tag => 'copy' }
		concat_fragment { 'new code': target => "${dir}/copy", content => 'compiled offline' }`)
	collector = f.Restart("lb", "production")
	harness.WaitForContent(t, f.Path("lb", "copy"), "compiled offline")
	collector.WaitUntilFault("cannot reach the bus")
	collector.Stop()

	applied := f.Once("apply", "lb", "production", "--bus", f.URL, "--detailed-exitcodes")
	harness.WantMatch(t, applied.String(), `(?s)^exit 4.*cannot reach the bus`)
}

func TestClusterNodeChangesEnvironment(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	f.Node("web1", "production", harness.Member("web1"))
	mover := f.Node("web2", "production", harness.Member("web2 ${environment}"))
	f.Node("lb", "production", harness.Pool(harness.OwnEnvironment))
	f.Node("monitor", "operations", harness.Pool(""))
	f.WaitForPool("lb", "web1\nweb2 production\n")
	f.WaitForPool("monitor", "web1\nweb2 production\n")
	f.GuardPool("lb", `web1\n(web2 production\n)?`)
	f.GuardPool("monitor", `web1\nweb2 \w+\n`)

	for _, environment := range []string{"test", "production", "test"} {
		mover.Kill()
		mover = f.Restart("web2", environment)
		f.WaitForPool("monitor", "web1\nweb2 "+environment+"\n")
		f.WaitForPool("lb", map[string]string{"test": "web1\n", "production": "web1\nweb2 production\n"}[environment])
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
	testenv.Eventually(tb, "a leader", func() bool {
		reply, err := conn.Request("TAUT.API.STREAM.INFO.TAUT", nil, time.Second)
		return err == nil && json.Unmarshal(reply.Data, &info) == nil && info.Cluster.Leader != ""
	})
	return info.Cluster.Leader
}

func TestClusterLeaderOfThreeKilled(t *testing.T) {
	f := harness.NewFleet(t)
	var urls, routes []string
	for range 3 {
		urls, routes = append(urls, harness.UnusedAddress(t)), append(routes, harness.UnusedAddress(t))
	}
	start := func(i int) *harness.Process {
		name := fmt.Sprint("bus", i)
		return f.Spawn(name, nil, "bus", "serve", "--certname", name, "--listen", urls[i],
			"--peer-listen", routes[i], "--peers", routes[(i+1)%3]+","+routes[(i+2)%3])
	}
	brokers := []*harness.Process{start(0), start(1), start(2)}
	f.URL = strings.Join(urls, ",")
	collector, _ := guardedPool(f)

	leader := int(streamLeader(t, f.URL)[len("bus")] - '0')
	brokers[leader].Kill()
	change(f, 2)
	collector.WaitUntilHealthy()

	// It comes back with an empty disk, and catches up from the others.
	if err := os.RemoveAll(brokers[leader].Vardir); err != nil {
		t.Fatal(err)
	}
	start(leader).WaitForLog("the bus is ready")
	change(f, 3)
	f.URL = urls[leader]
	f.Node("new", "production", harness.Pool(""))
	f.WaitForPool("new", "web1 v3\nweb2\n")
}

func TestClusterOfBrokersInsideThreeNodes(t *testing.T) {
	f := harness.NewFleet(t)
	names := []string{"n0", "n1", "n2"}
	var urls, routes []string
	for _, name := range names {
		urls, routes = append(urls, harness.UnusedAddress(t)), append(routes, harness.UnusedAddress(t))
		f.Write(name, harness.Member(name+" v1")+harness.Pool(""))
	}
	start := func(i int) *harness.Process {
		return f.Spawn(names[i], nil, append([]string{"run", "--bus-listen", urls[i], "--bus-peer-listen", routes[i],
			"--bus-peers", routes[(i+1)%3] + "," + routes[(i+2)%3]}, f.Input(names[i], "production")...)...)
	}
	nodes := []*harness.Process{start(0), start(1), start(2)}
	for _, name := range names {
		f.WaitForPool(name, "n0 v1\nn1 v1\nn2 v1\n")
		f.GuardPool(name, `n0 v\d\nn1 v\d\nn2 v\d\n`)
	}

	leader := int(streamLeader(t, urls[0])[1] - '0')
	nodes[leader].Kill()
	changed := names[(leader+1)%3]
	f.Write(changed, harness.Member(changed+" v2")+harness.Pool(""))
	want := strings.Replace("n0 v1\nn1 v1\nn2 v1\n", changed+" v1", changed+" v2", 1)
	f.WaitForPool(names[(leader+2)%3], want)

	nodes[leader] = start(leader)
	f.WaitForPool(names[leader], want)
	for _, node := range nodes {
		node.WaitUntilHealthy()
	}
	for _, node := range nodes {
		node.Stop()
	}
}

func TestClusterPartition(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "nft")
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	f := &harness.Fleet{TB: t, Dir: t.TempDir(), URL: "10.9.0.1:4222"}
	harness.Shell(t, `ip link add switch type bridge; ip address add 10.9.0.1/24 dev switch; ip link set switch up
		host=1
		for node in web1 web2 lb; do
			ip netns add $node
			ip link add $node master switch up type veth peer name eth0 netns $node
			ip -n $node address add 10.9.0.$((++host))/24 dev eth0
			ip -n $node link set eth0 up
		done`)
	harness.Must(t, harness.Taut, "bus", "cert", "--dir", f.Path("certs"), "broker", "--alt-names", "10.9.0.1")
	harness.Must(t, harness.Taut, "bus", "cert", "--dir", f.Path("certs"), "web1", "web2", "lb")
	f.Broker("--certname", "broker", "--ssldir", f.Path("certs", "broker"), "--policy", f.OpenPolicy())
	nodes := map[string]*harness.Process{}
	for name, code := range map[string]string{"web1": harness.Member("web1 v1"), "web2": harness.Member("web2"), "lb": harness.Pool(harness.OwnEnvironment)} {
		f.Write(name, code)
		nodes[name] = f.Spawn(name, []string{"ip", "netns", "exec", name},
			slices.Concat([]string{"run", "--bus", f.URL, "--ssldir", f.Path("certs", name)}, f.Input(name, "production"))...)
	}
	f.WaitForPool("lb", "web1 v1\nweb2\n")
	f.GuardPool("lb", `web1 v\d\nweb2\n`)

	// Packets vanish, so no connection is told that it has ended.
	harness.Shell(t, `nft 'add table ip cut; add chain ip cut in { type filter hook input priority 0; }; add rule ip cut in ip saddr { 10.9.0.3, 10.9.0.4 } drop'
		nft 'add chain ip cut out { type filter hook output priority 0; }; add rule ip cut out ip daddr { 10.9.0.3, 10.9.0.4 } drop'`)
	f.Write("web1", harness.Member("web1 v2"))
	nodes["web1"].Wait()
	nodes["lb"].WaitUntilFault("bus")
	nodes["web2"].WaitUntilFault("bus")
	harness.WantContent(t, f.Path("lb", "pool"), "web1 v1\nweb2\n")

	harness.Shell(t, "nft delete table ip cut")
	f.WaitForPool("lb", "web1 v2\nweb2\n")
	nodes["lb"].WaitUntilHealthy()
	nodes["web2"].WaitUntilHealthy()
}

func TestClusterNeverHadAView(t *testing.T) {
	f := harness.NewFleet(t)
	harness.WriteFile(t, f.Path("lb", "pool"), "web1\n")
	harness.WriteFile(t, f.Path("lb", "conf.d", "web1"), "")
	f.GuardPool("lb", `(lb\n)?web1\n`)
	collector := f.Node("lb", "production", harness.Member("lb")+harness.Pool("")+`
		File <<| |>>
		file { "${dir}/conf.d": ensure => directory, recurse => true, purge => true }
		file { "${dir}/dependent": content => 'yes', require => Concat_file['pool'] }
		file { "${dir}/unrelated": content => 'yes' }`)
	f.Node("web1", "production", harness.Member("web1")+fmt.Sprintf("@@file { '%s': ensure => file }", f.Path("lb", "conf.d", "web1")))
	harness.WaitForContent(t, f.Path("lb", "unrelated"), "yes")
	collector.WaitUntilFault("cannot reach the bus", "never had a complete view")
	harness.WantContent(t, f.Path("lb", "dependent"), "")

	// Nor does a restart with broken code forget that the last good catalog was incomplete.
	code := harness.ContentOf(f.Path("lb", "code", "site.pp"))
	collector.Kill()
	collector = f.Node("lb", "production", "}")
	collector.WaitUntilFault("never had a complete view")
	harness.WriteFile(t, f.Path("lb", "code", "site.pp"), code)

	f.Broker()
	f.WaitForPool("lb", "lb\nweb1\n")
	collector.WaitUntilHealthy()
	harness.WantContent(t, f.Path("lb", "dependent"), "yes")
	if strings.Contains(collector.Log(), "conf.d/web1]: ensure") {
		t.Errorf("a collected file was purged:\n%s", collector.Log())
	}
}

func TestClusterExpiryCountsOnlySilenceThatTheBrokerSaw(t *testing.T) {
	f := harness.NewFleet(t)
	broker := f.Broker()
	f.Node("web1", "production", harness.Member("web1"))
	silent := f.Node("web2", "production", harness.Member("web2"))
	f.Node("lb", "production", harness.Pool(""), "--expire-after", "4s")
	f.WaitForPool("lb", "web1\nweb2\n")
	f.GuardPool("lb", `web1\n(web2\n)?`)

	broker.Signal(syscall.SIGSTOP)
	silent.Kill()
	time.Sleep(5 * time.Second)
	broker.Signal(syscall.SIGCONT)
	thawed := time.Now()
	f.WaitForPool("lb", "web1\n")
	if waited := time.Since(thawed); waited < 3*time.Second {
		t.Errorf("expired %v after the broker thawed", waited)
	}
	f.Restart("web2", "production")
	f.WaitForPool("lb", "web1\nweb2\n")
}

package cluster

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestClusterQueriesAndEnvironments(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	const web = "class web {}\ninclude web\n"
	f.Node("web1", "production", web+harness.Member("web1"))
	tester := f.Node("web2", "test", web+harness.Member("web2"))
	harness.WriteFile(t, f.Path("puppetdb.json"), `[
		{"certname": "old1", "type": "Concat_fragment", "title": "old1", "exported": true, "environment": null,
		 "tags": [], "parameters": {"target": "pool", "content": "old1\n"}},
		{"certname": "old2", "type": "Concat_fragment", "title": "old2", "exported": true,
		 "tags": ["env_test"], "parameters": {"target": "pool", "content": "old2\n"}}]`)
	harness.WantMatch(t, f.Admin("exports", "import", f.Path("puppetdb.json")), "imported 2 exports of 2 nodes")

	f.Node("all", "production", harness.Pool(""))
	f.Node("own", "production", harness.Pool(harness.OwnEnvironment)+harness.Member("own"))
	f.Node("picked", "production", harness.Pool(`catalog_certname == 'web1' or (catalog_environment == 'test' and catalog_certname != 'old1')`))
	f.Node("confined", "production", harness.Pool(""), "--collect-from", "test")
	f.Node("names", "production", `file { "${dir}/pool": content => join(taut::nodes(class => 'web'), ' ') }`)
	f.WaitForPool("all", "old1\nold2\nown\nweb1\nweb2\n")
	f.WaitForPool("own", "old1\nown\nweb1\n")
	f.WaitForPool("picked", "old2\nweb1\nweb2\n")
	f.WaitForPool("confined", "web2\n")
	f.WaitForPool("names", "web1 web2")

	harness.WantMatch(t, f.Admin("exports", "--environment", "test,unknown", "--tag", "env_test"),
		`^RESOURCE.*\nConcat_fragment\[old2\] +old2 +unknown +\S+ ago, imported\nConcat_fragment\[web2\] +web2 +test +\S+ ago\n$`)
	testenv.Eventually(t, "the nodes to be in sync", func() bool { return strings.Count(f.Admin("nodes", "--class", "web"), "converged") == 2 })

	// A node's own record replaces its import, and a retired node leaves every view.
	f.Node("old1", "test", harness.Member("old1 itself"))
	tester.Stop()
	harness.WantMatch(t, f.Admin("nodes"), `web2 +test +stopped`)
	f.Admin("nodes", "retire", "web2")
	f.WaitForPool("own", "own\nweb1\n")
	f.WaitForPool("confined", "old1 itself\n")
	f.WaitForPool("names", "web1")
	harness.WantMatch(t, f.Admin("exports", "import", f.Path("puppetdb.json")), `publishing for themselves:\s+old1`)

	// A broken manifest withdraws nothing, and shows in the node's record; an empty one withdraws.
	f.Write("web1", "}")
	testenv.Eventually(t, "the fault to be listed", func() bool { return strings.Contains(f.Admin("nodes", "--json"), "site.pp:2") })
	f.WaitForPool("own", "own\nweb1\n")
	f.Write("web1", "")
	f.WaitForPool("own", "own\n")
}

func TestClusterApplyCompileAndNoop(t *testing.T) {
	f := harness.NewFleet(t)
	f.Write("lb", harness.Pool("")+harness.Member("lb"))
	harness.WantMatch(t, f.Once("apply", "lb", "production").String(), `(?s)^exit 1.*--bus none`)
	f.Spawn("lb", nil, append([]string{"run"}, f.Input("lb", "production")...)...).WaitForFault("--bus none")
	harness.WantContent(t, f.Path("lb", "pool"), "")

	f.Write("alone", harness.Pool("")+harness.Member("alone"))
	harness.WantMatch(t, f.Once("compile", "alone", "production").String(), `(?s)^exit 0.*"resources".*"alone\\n".*"exports"`)
	harness.WantMatch(t, f.Once("apply", "alone", "production", "--noop").String(), `^exit 0`)
	harness.WantMatch(t, f.Once("compile", "alone", "production", "--bus", f.URL).String(), `(?s)^exit 1.*cannot reach the bus`)
	harness.WantMatch(t, f.Once("apply", "alone", "production", "--bus", "none").String(), `^exit 0`)
	harness.WantContent(t, f.Path("alone", "pool"), "alone\n")

	f.Broker()
	f.Write("web", harness.Member("web")+"@@file { '/secret': content => Sensitive('hunter2') }")
	harness.WantMatch(t, f.Once("apply", "web", "production", "--bus", f.URL).String(), `^exit 0`)
	harness.WantMatch(t, f.Once("compile", "alone", "production", "--bus", f.URL).String(), `(?s)^exit 0.*"web\\n"`)
	harness.WantMatch(t, f.Once("apply", "alone", "production", "--bus", f.URL, "--noop").String(), `(?s)^exit 0.*1 would change`)
	watcher := f.Restart("alone", "production", "--noop")
	watcher.WaitForLog("Concat_file[pool]")
	watcher.Stop()
	exports := f.Admin("exports", "--json")
	if strings.Contains(exports, "alone") || strings.Contains(exports, "hunter2") || !strings.Contains(exports, "/secret") {
		t.Fatalf("compile or --noop published, or a secret shows:\n%s", exports)
	}

	// What a node collects of its own comes from this compile, and not from what it published before.
	for _, line := range []string{"alone", "changed"} {
		f.Write("alone", harness.Pool("")+harness.Member(line))
		harness.WantMatch(t, f.Once("apply", "alone", "production", "--bus", f.URL, "--detailed-exitcodes").String(), `^exit 2`)
		harness.WantContent(t, f.Path("alone", "pool"), line+"\nweb\n")
	}
}

// simulate joins the bus as a node that has no daemon.
func simulate(f *harness.Fleet, name string) *bus.Client {
	client, err := bus.Join(bus.Options{Access: bus.Access{URLs: []string{f.URL}, Certname: name}})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(client.Close)
	return client
}

// memberCatalog is what member compiles to.
func memberCatalog(name, environment, line string) *graph.Catalog {
	return &graph.Catalog{Environment: environment, Exports: []*graph.Resource{{
		Ref:    graph.NewRef("concat_fragment", name),
		Params: graph.Params{{Name: "target", Value: graph.String("pool")}, {Name: "content", Value: graph.String(line + "\n")}},
	}}}
}

func TestClusterChurnCannotStarveACollector(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	collector := f.Node("lb", "production", harness.Pool(`catalog_certname == 'web'`)+"notice('compiling now')")
	collector.Wait()
	compiles := func() int { return strings.Count(collector.Log(), "compiling now") }
	churn := func(name string) (last string, seen map[string]bool, took time.Duration) {
		client, began := simulate(f, name), time.Now()
		seen = map[string]bool{}
		for turn := 0; time.Since(began) < 3*time.Second || name == "web" && len(seen) < 3 && time.Since(began) < harness.Patience; turn++ {
			last = fmt.Sprint(turn)
			client.Publish(memberCatalog(name, "production", last))
			if err := client.Flush(t.Context()); err != nil {
				t.Fatal(err)
			}
			seen[harness.ContentOf(f.Path("lb", "pool"))] = true
			time.Sleep(10 * time.Millisecond)
		}
		return last, seen, time.Since(began)
	}

	before := compiles()
	churn("unmatched")
	collector.Wait()
	if more := compiles() - before; more != 0 {
		t.Errorf("%d compiles for changes that no query matches", more)
	}

	last, seen, took := churn("web")
	f.WaitForPool("lb", last+"\n")
	if more := compiles() - before; len(seen) < 3 || more > int(took.Seconds())+2 {
		t.Errorf("%d versions of the file and %d compiles in %v of churn", len(seen), more, took)
	}
}

func TestClusterTLSPolicyAndRevocation(t *testing.T) {
	f := harness.NewFleet(t)
	certs := f.Path("certs")
	harness.Must(t, harness.Taut, "bus", "cert", "--dir", certs, "hub", "--alt-names", harness.Loopback)
	harness.Must(t, harness.Taut, "bus", "cert", "--dir", certs, "web1", "web2", "ops")
	harness.WriteFile(t, f.Path("policy.yaml"), `
version: 1
admins: [ops]
nodes:
  - {names: [web1], publish: [production], read: [production]}
  - {names: ["web*"], publish: [test], read: [test]}
`)
	as := func(name string) []string { return []string{"--certname", name, "--ssldir", f.Path("certs", name)} }
	// The broker runs inside a node.
	f.Write("hub", harness.Pool(""))
	hub := f.Spawn("hub", nil, append([]string{"run", "--bus-listen", f.URL, "--bus-policy", f.Path("policy.yaml"), "--ssldir", f.Path("certs", "hub")},
		f.Input("hub", "production")...)...)
	// It may ask for the nodes of the one environment that it may read.
	web := f.Node("web1", "production", harness.Member("${taut::nodes(environment => production).filter |$n| { $n =~ /web/ }.join}"), as("web1")...)
	tester := f.Node("web2", "test", harness.Member("web2")+harness.Pool(`catalog_environment == 'production'`), as("web2")...)
	f.WaitForPool("hub", "web1\nweb2\n")
	tester.WaitUntilFault("does not let web2 read environment production")
	harness.WantContent(t, f.Path("web2", "pool"), "")

	tester.Stop()
	f.Node("web2", "production", harness.Member("web2 in production"), as("web2")...).WaitUntilFault("does not let web2 publish in environment production")
	f.WaitForPool("hub", "web1\n")
	harness.WantMatch(t, harness.Run(t, harness.Taut, append([]string{"nodes", "retire", "web2", "--bus", f.URL}, as("web1")...)...).String(), `(?s)^exit 1.*only an admin`)
	harness.WantMatch(t, harness.Run(t, harness.Taut, "nodes", "--bus", f.URL).String(), `(?s)^exit 1.*needs TLS`)

	harness.Must(t, harness.Taut, "bus", "revoke", "--dir", certs, "web1")
	web.WaitUntilFault("refuses web1")
	harness.WantContent(t, f.Path("hub", "pool"), "web1\n")
	f.Admin(append([]string{"nodes", "retire", "web1"}, as("ops")...)...)
	f.WaitForPool("hub", "")
	hub.Stop()
}

// startExample runs examples/cluster, and returns the folder that it writes in.
func startExample(t *testing.T, args ...string) string {
	dir := t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	listener.Close()
	command := exec.Command(testenv.Path("examples", "cluster", "start.sh"), append([]string{dir}, args...)...)
	command.Env = append(os.Environ(), "PORT="+port, "PATH="+strings.TrimSuffix(harness.Taut, "/taut")+":"+os.Getenv("PATH"))
	script := harness.Start(t, dir, command)
	t.Cleanup(func() {
		script.Signal(syscall.SIGTERM)
		<-script.Exited
	})
	for deadline := time.After(3 * time.Minute); !strings.Contains(script.Log(), "The cluster is running"); {
		select {
		case <-script.Exited:
			t.Fatal("the script has ended")
		case <-deadline:
			t.Fatal("the cluster did not start")
		case <-time.After(20 * time.Millisecond):
		}
	}
	return dir
}

func TestClusterExample(t *testing.T) {
	t.Parallel()
	dir := startExample(t)
	const production = "web1 127.0.0.1:8001 production\nweb2 127.0.0.1:8002 production\n"
	harness.WaitForContent(t, dir+"/lb.txt", production)
	harness.WaitForContent(t, dir+"/monitor.txt", production+"web3 127.0.0.1:8003 test\n")
}

const haproxySite = `
node /^web(\d)/ {
  @@haproxy::balancermember { $trusted['certname']:
    listening_service => 'web',
    server_names      => $trusted['certname'],
    ipaddresses       => '127.0.0.1',
    ports             => "800${1}",
  }
}
node 'lb' {
  class { 'haproxy': global_options => { 'daemon' => '' }, defaults_options => { 'timeout' => ['connect 5s', 'client 5s', 'server 5s'] } }
  haproxy::listen { 'web': ipaddress => '127.0.0.1', ports => '8080', mode => 'http', collect_exported => false }
  Haproxy::Balancermember <<| listening_service == 'web' and tag == "env_${environment}" |>>
}
node 'monitor' {}
`

func TestClusterExampleWithTheHaproxyModule(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "haproxy", "ruby")
	testenv.Modules(t, "haproxy", "concat", "stdlib")
	if !testenv.InHost(t) {
		return
	}
	for _, port := range []string{"8001", "8002", "8003", "9001", "9002"} {
		server := &http.Server{Addr: "127.0.0.1:" + port, ReadHeaderTimeout: harness.Patience}
		server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, port) })
		go func() { _ = server.ListenAndServe() }()
		defer server.Close()
	}
	code := t.TempDir()
	harness.Shell(t, fmt.Sprintf("mkdir %[1]s/modules; ln -s %[2]s/{haproxy,concat,stdlib} %[1]s/modules", code, testenv.SystemModules))
	harness.WriteFile(t, code+"/site.pp", haproxySite)
	startExample(t, code+"/site.pp")
	waitForBackends := func(want string) {
		t.Helper()
		testenv.Eventually(t, "haproxy to balance over "+want, func() bool {
			return harness.Run(t, "bash", "-c", "for _ in {1..6}; do curl -sf --noproxy '*' 127.0.0.1:8080; done | sort -u").Stdout == want
		})
	}
	waitForBackends("8001\n8002\n")
	harness.WriteFile(t, code+"/site.pp", strings.Replace(haproxySite, `"800`, `"900`, 1))
	waitForBackends("9001\n9002\n")
}

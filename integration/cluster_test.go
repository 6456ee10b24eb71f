package integration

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
)

func TestClusterQueriesAndEnvironments(t *testing.T) {
	f := newFleet(t)
	f.broker()
	const web = "class web {}\ninclude web\n"
	f.node("web1", "production", web+member("web1"))
	tester := f.node("web2", "test", web+member("web2"))
	writeFile(t, f.path("puppetdb.json"), `[
		{"certname": "old1", "type": "Concat_fragment", "title": "old1", "exported": true, "environment": null,
		 "tags": [], "parameters": {"target": "pool", "content": "old1\n"}},
		{"certname": "old2", "type": "Concat_fragment", "title": "old2", "exported": true,
		 "tags": ["env_test"], "parameters": {"target": "pool", "content": "old2\n"}}]`)
	wantMatch(t, f.admin("exports", "import", f.path("puppetdb.json")), "imported 2 exports of 2 nodes")

	f.node("all", "production", pool(""))
	f.node("own", "production", pool(ownEnvironment)+member("own"))
	f.node("picked", "production", pool(`catalog_certname == 'web1' or (catalog_environment == 'test' and catalog_certname != 'old1')`))
	f.node("confined", "production", pool(""), "--collect-from", "test")
	f.node("names", "production", `file { "${dir}/pool": content => join(taut::nodes(class => 'web'), ' ') }`)
	f.waitForPool("all", "old1\nold2\nown\nweb1\nweb2\n")
	f.waitForPool("own", "old1\nown\nweb1\n")
	f.waitForPool("picked", "old2\nweb1\nweb2\n")
	f.waitForPool("confined", "web2\n")
	f.waitForPool("names", "web1 web2")

	wantMatch(t, f.admin("exports", "--environment", "test,unknown", "--tag", "env_test"),
		`^RESOURCE.*\nConcat_fragment\[old2\] +old2 +unknown +\S+ ago, imported\nConcat_fragment\[web2\] +web2 +test +\S+ ago\n$`)
	eventually(t, "the nodes to be in sync", func() bool { return strings.Count(f.admin("nodes", "--class", "web"), "converged") == 2 })

	// A node's own record replaces its import, and a retired node leaves every view.
	f.node("old1", "test", member("old1 itself"))
	tester.stop()
	wantMatch(t, f.admin("nodes"), `web2 +test +stopped`)
	f.admin("nodes", "retire", "web2")
	f.waitForPool("own", "own\nweb1\n")
	f.waitForPool("confined", "old1 itself\n")
	f.waitForPool("names", "web1")
	wantMatch(t, f.admin("exports", "import", f.path("puppetdb.json")), `publishing for themselves:\s+old1`)

	// A broken manifest withdraws nothing, and shows in the node's record; an empty one withdraws.
	f.write("web1", "}")
	eventually(t, "the fault to be listed", func() bool { return strings.Contains(f.admin("nodes", "--json"), "site.pp:2") })
	f.waitForPool("own", "own\nweb1\n")
	f.write("web1", "")
	f.waitForPool("own", "own\n")
}

func TestClusterApplyCompileAndNoop(t *testing.T) {
	f := newFleet(t)
	f.write("lb", pool("")+member("lb"))
	wantMatch(t, f.once("apply", "lb", "production").String(), `(?s)^exit 1.*--bus none`)
	f.spawn("lb", nil, append([]string{"run"}, f.input("lb", "production")...)...).waitForFault("--bus none")
	wantContent(t, f.path("lb", "pool"), "")

	f.write("alone", pool("")+member("alone"))
	wantMatch(t, f.once("compile", "alone", "production").String(), `(?s)^exit 0.*"resources".*"alone\\n".*"exports"`)
	wantMatch(t, f.once("apply", "alone", "production", "--noop").String(), `^exit 0`)
	wantMatch(t, f.once("compile", "alone", "production", "--bus", f.url).String(), `(?s)^exit 1.*cannot reach the bus`)
	wantMatch(t, f.once("apply", "alone", "production", "--bus", "none").String(), `^exit 0`)
	wantContent(t, f.path("alone", "pool"), "alone\n")

	f.broker()
	f.write("web", member("web")+"@@file { '/secret': content => Sensitive('hunter2') }")
	wantMatch(t, f.once("apply", "web", "production", "--bus", f.url).String(), `^exit 0`)
	wantMatch(t, f.once("compile", "alone", "production", "--bus", f.url).String(), `(?s)^exit 0.*"web\\n"`)
	wantMatch(t, f.once("apply", "alone", "production", "--bus", f.url, "--noop").String(), `(?s)^exit 0.*1 would change`)
	watcher := f.restart("alone", "production", "--noop")
	watcher.waitForLog("Concat_file[pool]")
	watcher.stop()
	exports := f.admin("exports", "--json")
	if strings.Contains(exports+f.admin("nodes"), "alone") || strings.Contains(exports, "hunter2") || !strings.Contains(exports, "/secret") {
		t.Fatalf("compile or --noop published, or a secret shows:\n%s", exports)
	}

	// What a node collects of its own comes from this compile, and not from what it published before.
	for _, line := range []string{"alone", "changed"} {
		f.write("alone", pool("")+member(line))
		wantMatch(t, f.once("apply", "alone", "production", "--bus", f.url, "--detailed-exitcodes").String(), `^exit 2`)
		wantContent(t, f.path("alone", "pool"), line+"\nweb\n")
	}
}

// simulate joins the bus as a node that has no daemon.
func (f *fleet) simulate(name string) *bus.Client {
	client, err := bus.Join(bus.Options{Access: bus.Access{URLs: []string{f.url}, Certname: name}})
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
	f := newFleet(t)
	f.broker()
	collector := f.node("lb", "production", pool(`catalog_certname == 'web'`)+"notice('compiling now')")
	collector.wait()
	compiles := func() int { return strings.Count(collector.log(), "compiling now") }
	churn := func(name string) (last string, seen map[string]bool, took time.Duration) {
		client, began := f.simulate(name), time.Now()
		seen = map[string]bool{}
		for turn := 0; time.Since(began) < 3*time.Second || name == "web" && len(seen) < 3 && time.Since(began) < patience; turn++ {
			last = fmt.Sprint(turn)
			client.Publish(memberCatalog(name, "production", last))
			if err := client.Flush(t.Context()); err != nil {
				t.Fatal(err)
			}
			seen[contentOf(f.path("lb", "pool"))] = true
			time.Sleep(10 * time.Millisecond)
		}
		return last, seen, time.Since(began)
	}

	before := compiles()
	churn("unmatched")
	collector.wait()
	if more := compiles() - before; more != 0 {
		t.Errorf("%d compiles for changes that no query matches", more)
	}

	last, seen, took := churn("web")
	f.waitForPool("lb", last+"\n")
	if more := compiles() - before; len(seen) < 3 || more > int(took.Seconds())+2 {
		t.Errorf("%d versions of the file and %d compiles in %v of churn", len(seen), more, took)
	}
}

func TestClusterTLSPolicyAndRevocation(t *testing.T) {
	f := newFleet(t)
	certs := f.path("certs")
	must(t, taut, "bus", "cert", "--dir", certs, "hub", "--alt-names", "127.0.0.2")
	must(t, taut, "bus", "cert", "--dir", certs, "web1", "web2", "ops")
	writeFile(t, f.path("policy.yaml"), `
version: 1
admins: [ops]
nodes:
  - {names: [web1], publish: [production], read: [production]}
  - {names: ["web*"], publish: [test], read: [test]}
`)
	as := func(name string) []string { return []string{"--certname", name, "--ssldir", f.path("certs", name)} }
	// The broker runs inside a node.
	f.write("hub", pool(""))
	hub := f.spawn("hub", nil, append([]string{"run", "--bus-listen", f.url, "--bus-policy", f.path("policy.yaml"), "--ssldir", f.path("certs", "hub")},
		f.input("hub", "production")...)...)
	// It may ask for the nodes of the one environment that it may read.
	web := f.node("web1", "production", member("${taut::nodes(environment => production).filter |$n| { $n =~ /web/ }.join}"), as("web1")...)
	tester := f.node("web2", "test", member("web2")+pool(`catalog_environment == 'production'`), as("web2")...)
	f.waitForPool("hub", "web1\nweb2\n")
	tester.waitUntilFault("does not let web2 read environment production")
	wantContent(t, f.path("web2", "pool"), "")

	tester.stop()
	f.node("web2", "production", member("web2 in production"), as("web2")...).waitUntilFault("does not let web2 publish in environment production")
	wantMatch(t, run(t, taut, append([]string{"nodes", "retire", "web2", "--bus", f.url}, as("web1")...)...).String(), `(?s)^exit 1.*only an admin`)
	wantMatch(t, run(t, taut, "nodes", "--bus", f.url).String(), `(?s)^exit 1.*needs TLS`)

	must(t, taut, "bus", "revoke", "--dir", certs, "web1")
	web.waitUntilFault("refuses web1")
	wantContent(t, f.path("hub", "pool"), "web1\nweb2\n")
	f.admin(append([]string{"nodes", "retire", "web1"}, as("ops")...)...)
	f.waitForPool("hub", "web2\n")
	hub.stop()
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
	command.Env = append(os.Environ(), "PORT="+port, "PATH="+strings.TrimSuffix(taut, "/taut")+":"+os.Getenv("PATH"))
	script := startProcess(t, dir, command)
	t.Cleanup(func() {
		script.signal(syscall.SIGTERM)
		<-script.exited
	})
	for deadline := time.After(3 * time.Minute); !strings.Contains(script.log(), "The cluster is running"); {
		select {
		case <-script.exited:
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
	waitForContent(t, dir+"/lb.txt", production)
	waitForContent(t, dir+"/monitor.txt", production+"web3 127.0.0.1:8003 test\n")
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
		server := &http.Server{Addr: "127.0.0.1:" + port, ReadHeaderTimeout: patience}
		server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, port) })
		go func() { _ = server.ListenAndServe() }()
		defer server.Close()
	}
	code := t.TempDir()
	shell(t, fmt.Sprintf("mkdir %[1]s/modules; ln -s %[2]s/{haproxy,concat,stdlib} %[1]s/modules", code, testenv.SystemModules))
	writeFile(t, code+"/site.pp", haproxySite)
	startExample(t, code+"/site.pp")
	waitForBackends := func(want string) {
		t.Helper()
		eventually(t, "haproxy to balance over "+want, func() bool {
			return run(t, "bash", "-c", "for _ in {1..6}; do curl -sf --noproxy '*' 127.0.0.1:8080; done | sort -u").stdout == want
		})
	}
	waitForBackends("8001\n8002\n")
	writeFile(t, code+"/site.pp", strings.Replace(haproxySite, `"800`, `"900`, 1))
	waitForBackends("9001\n9002\n")
}

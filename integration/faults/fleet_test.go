package faults

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
)

const admin = "ops"

// policy confines every collector but lb4, since the two kinds get the homes in different ways.
const policy = `version: 1
admins: [ops]
nodes:
  - names: [web4]
    publish: [production, staging]
  - names: ["web*", old]
    publish: [production]
  - names: [lb4]
    publish: [production]
    read: ["*"]
  - names: ["lb*"]
    publish: [production]
    read: [production, unknown]
`

// commonCode is in every manifest.
const commonCode = `define backend(String $content) {
  concat_fragment { $title: target => 'pool', content => $content }
}
`

// A fleet is the machines, and what the test knows of them. One goroutine drives it all.
type fleet struct {
	t          *testing.T
	dir        string
	machines   map[string]*machine
	collectors []*collector
	// newest is the generation of each exporter's code, and agreed what it was at the last calm point.
	// They are replaced, never changed.
	newest, agreed generations
	inForce        []*fault
	// timeline is the schedule as it has been carried out.
	timeline []string
}

// A collector is what one node has written.
type collector struct {
	name     string
	recorder *recorder
	writes   []write
	// known is the least that its vardir can lead it to, and knownAtBackup what that was at each backup.
	known         generations
	knownAtBackup map[int]generations
	// forgotAfter goes into the next write.
	forgotAfter generations
}

// newFleet sets everything up, and starts nothing. It must run in a throwaway host.
func newFleet(t *testing.T, logDir string) *fleet {
	f := &fleet{t: t, dir: t.TempDir(), machines: map[string]*machine{}, newest: generations{}}
	f.connect()
	f.issueCertificates()
	harness.WriteFile(t, f.path("policy.yaml"), policy)
	harness.WriteFile(t, f.path("facts.json"), "{}")
	for _, name := range machines {
		f.machines[name] = newMachine(t, name, f.path(name), cmp.Or(logDir, f.dir))
	}
	for _, name := range brokers {
		f.machines[name].args = f.brokerArgs(name)
	}
	for _, name := range nodes {
		f.machines[name].args = f.daemonArgs(name, pooledEnvironment)
	}
	for _, name := range collectors {
		f.addCollector(name)
	}
	for _, name := range slices.Concat(exporters, []string{retiree}) {
		f.advance(name)
	}
	return f
}

func (f *fleet) path(elements ...string) string {
	return filepath.Join(f.dir, filepath.Join(elements...))
}

func address(name string) string { return fmt.Sprint("10.9.0.", 1+slices.Index(machines, name)) }

// connect joins the machines by a bridge, which drops packets between the pairs of addresses in the set "lost".
// The admin and the retiree are on the bridge itself.
func (f *fleet) connect() {
	harness.Shell(f.t, `ip link add switch up type bridge
		ip address add 10.9.0.254/24 dev switch
		nft 'add table bridge faults
			add set bridge faults lost { type ipv4_addr . ipv4_addr; }
			add chain bridge faults forward { type filter hook forward priority 0; }
			add rule bridge faults forward ip saddr . ip daddr @lost drop'`)
	for _, name := range machines {
		harness.Shell(f.t, fmt.Sprintf(`ip netns add %[1]s
			ip link add %[1]s master switch up type veth peer name eth0 netns %[1]s
			ip -n %[1]s address add %[2]s/24 dev eth0
			ip -n %[1]s link set eth0 up
			ip -n %[1]s link set lo up`, name, address(name)))
	}
}

func (f *fleet) issueCertificates() {
	issue := []string{"bus", "cert", "--dir", f.path("certs")}
	for _, name := range brokers {
		harness.Must(f.t, harness.Taut, slices.Concat(issue, []string{name, "--alt-names", address(name)})...)
	}
	harness.Must(f.t, harness.Taut, slices.Concat(issue, nodes, []string{admin, retiree})...)
}

func (f *fleet) identity(name string) []string {
	return []string{"--certname", name, "--ssldir", f.path("certs", name), "--vardir", f.path(name, "disk", "state"), "--config", os.DevNull}
}

func (f *fleet) brokerArgs(name string) []string {
	var peers []string
	for _, peer := range brokers {
		if peer != name {
			peers = append(peers, address(peer)+":6222")
		}
	}
	return slices.Concat([]string{
		"bus", "serve", "--listen", address(name) + ":4222", "--policy", f.path("policy.yaml"),
		"--peer-listen", address(name) + ":6222", "--peers", strings.Join(peers, ","),
	}, f.identity(name))
}

func busURL(names ...string) string {
	var urls []string
	for _, name := range names {
		urls = append(urls, "tls://"+address(name)+":4222")
	}
	return strings.Join(urls, ",")
}

func (f *fleet) manifest(name string) string { return f.path(name, "code", "site.pp") }

func (f *fleet) nodeArgs(name string) []string {
	args := []string{f.manifest(name), "--bus", busURL(brokers...), "--collect-from", pooledEnvironment, "--facts", f.path("facts.json")}
	return slices.Concat(args, f.identity(name))
}

func (f *fleet) daemonArgs(name, environment string) []string {
	return slices.Concat([]string{"run", "--settle", "20ms", "--environment", environment}, f.nodeArgs(name))
}

// addCollector puts the pool on another disk than the vardir, so that it can be written while that is full.
func (f *fleet) addCollector(name string) {
	c := &collector{name: name, recorder: newRecorder(f.t, f.path(name)), knownAtBackup: map[int]generations{}}
	harness.WriteFile(f.t, f.manifest(name), commonCode+fmt.Sprintf(`
		concat_file { 'pool': path => '%s', validate_cmd => '%s' }
		Concat_fragment <<| |>>
		Backend <<| |>>
		`, c.recorder.poolPath(), c.recorder.validateCommand()))
	f.collectors = append(f.collectors, c)
}

// advance gives an exporter the code of its next generation. One that moves is started again in its new environment.
func (f *fleet) advance(exporter string) {
	f.checkPools()
	f.newest = maps.Clone(f.newest)
	f.newest[exporter]++
	if to := environmentOf(exporter, f.newest[exporter]); to != environmentOf(exporter, f.newest[exporter]-1) {
		f.note(exporter+" moves to "+to, exporter)
		f.machines[exporter].kill()
		f.machines[exporter].args = f.daemonArgs(exporter, to)
	}
	code := commonCode
	for _, e := range exportsOf(exporter, f.newest[exporter]) {
		code += fmt.Sprintf("@@%s { '%s': content => \"%s\\n\"", e.typeName, e.title, e.line())
		if e.typeName == fragmentType {
			code += ", target => 'pool'"
		}
		code += " }\n"
	}
	harness.WriteFile(f.t, f.manifest(exporter), code)
	if m := f.machines[exporter]; m != nil {
		m.note(fmt.Sprint("generation ", f.newest[exporter]))
	}
}

// checkPools fails the test if a collector has written a wrong pool.
func (f *fleet) checkPools() {
	for _, c := range f.collectors {
		pools, err := c.recorder.take()
		if err != nil {
			f.t.Fatalf("%s: %v", c.name, err)
		}
		for _, pool := range pools {
			c.writes = append(c.writes, write{pool: pool, newest: f.newest, forgotAfter: c.forgotAfter})
			c.forgotAfter = nil
		}
		if len(pools) == 0 {
			continue
		}
		if i, err := check(c.writes); err != nil {
			f.note(c.name + " wrote a wrong pool")
			f.t.Fatalf("%s: %v\nit wrote %q\n   after %q", c.name, err, c.writes[i].pool, lastPool(c.writes[:i]))
		}
	}
}

func lastPool(writes []write) string {
	if len(writes) == 0 {
		return ""
	}
	return writes[len(writes)-1].pool
}

func (f *fleet) poolsChecked() int {
	count := 0
	for _, c := range f.collectors {
		count += len(c.writes)
	}
	return count
}

// note adds to the timeline, and to the logs of the machines concerned.
func (f *fleet) note(text string, concerned ...string) {
	f.timeline = append(f.timeline, stamped(text))
	for _, name := range concerned {
		f.machines[name].note(text)
	}
}

func (m *machine) note(text string) { fmt.Fprintln(m.log, stamped("--- "+text)) }

// stamped gives the time as taut's log does.
func stamped(text string) string { return time.Now().Format("15:04:05.000 ") + text }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

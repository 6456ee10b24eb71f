package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
)

// A Fleet is brokers and daemons on loopback, with all their files in one folder.
type Fleet struct {
	testing.TB
	Dir string
	// URL is what nodes are given as --bus.
	URL string
}

// NewFleet starts nothing yet. It makes the test a parallel one.
func NewFleet(tb testing.TB) *Fleet {
	if t, ok := tb.(*testing.T); ok {
		t.Parallel()
	}
	return &Fleet{TB: tb, Dir: tb.TempDir(), URL: UnusedAddress(tb)}
}

// Loopback is an address that only this process's tests listen on. Outgoing connections come from
// 127.0.0.1, so none takes a port here while its broker is down.
var Loopback = net.IPv4(127, 1+byte(os.Getpid()>>16), byte(os.Getpid()>>8), byte(os.Getpid())).String()

// givenOut has the addresses that UnusedAddress has returned.
var givenOut sync.Map

// UnusedAddress returns a free port of Loopback, and never the same one twice.
func UnusedAddress(tb testing.TB) string {
	for {
		listener, err := net.Listen("tcp", Loopback+":0")
		if err != nil {
			tb.Fatal(err)
		}
		address := listener.Addr().String()
		if err := listener.Close(); err != nil {
			tb.Fatal(err)
		}
		if _, taken := givenOut.LoadOrStore(address, true); !taken {
			return address
		}
	}
}

func (f *Fleet) Path(elements ...string) string {
	return filepath.Join(append([]string{f.Dir}, elements...)...)
}

// Spawn starts taut with the named member's vardir, behind any wrapper such as `ip netns exec`.
func (f *Fleet) Spawn(name string, wrapper []string, args ...string) *Process {
	vardir := f.Path(name, "state")
	line := slices.Concat(wrapper, []string{Taut}, args, []string{"--vardir", vardir, "--config", os.DevNull})
	return Start(f, vardir, exec.Command(line[0], line[1:]...))
}

func (f *Fleet) Broker(args ...string) *Process {
	f.Helper()
	broker := f.Spawn("broker", nil, append([]string{"bus", "serve", "--listen", f.URL}, args...)...)
	broker.WaitForLog("the bus is ready")
	return broker
}

// OpenPolicy writes a policy that lets every signed node use every environment, and returns its path. Its
// admin is ops.
func (f *Fleet) OpenPolicy() string {
	WriteFile(f, f.Path("policy.yaml"), `{version: 1, admins: [ops], nodes: [{names: ["*"], publish: ["*"], read: ["*"]}]}`)
	return f.Path("policy.yaml")
}

// Write sets a node's manifest. In it, $dir is the node's own folder.
func (f *Fleet) Write(name, code string) {
	WriteFile(f, f.Path(name, "code", "site.pp"), fmt.Sprintf("$dir = '%s'\n%s", f.Path(name), code))
	WriteFile(f, f.Path("facts.json"), "{}")
}

// Input gives the arguments that make a command act as the named node.
func (f *Fleet) Input(name, environment string) []string {
	return []string{f.Path(name, "code", "site.pp"), "--certname", name, "--environment", environment, "--facts", f.Path("facts.json")}
}

func (f *Fleet) Node(name, environment, code string, args ...string) *Process {
	f.Write(name, code)
	return f.Restart(name, environment, args...)
}

func (f *Fleet) Restart(name, environment string, args ...string) *Process {
	return f.Spawn(name, nil, slices.Concat([]string{"run", "--bus", f.URL, "--settle", "20ms"}, f.Input(name, environment), args)...)
}

// Once runs apply or compile as the named node. The arguments give its bus, if any.
func (f *Fleet) Once(command, name, environment string, args ...string) Result {
	return Run(f, Taut, slices.Concat([]string{command, "--vardir", f.Path(name, "state"), "--config", os.DevNull}, f.Input(name, environment), args)...)
}

// Admin runs a command that has to succeed against the bus.
func (f *Fleet) Admin(args ...string) string {
	f.Helper()
	return Must(f, Taut, append(args, "--bus", f.URL, "--config", os.DevNull)...)
}

// Member exports one line for the pool.
func Member(line string) string {
	return fmt.Sprintf("@@concat_fragment { $trusted['certname']: target => 'pool', content => \"%s\\n\" }\n", line)
}

// Pool collects the lines that match a query into the node's pool file.
func Pool(query string) string {
	return "concat_file { 'pool': path => \"${dir}/pool\" }\nConcat_fragment <<| " + query + " |>>\n"
}

// OwnEnvironment is a query for the exports of the collector's own environment.
const OwnEnvironment = `tag == "env_${environment}"`

func (f *Fleet) WaitForPool(name, want string) {
	f.Helper()
	got := ""
	defer func() {
		if got != want {
			f.Logf("the pool of %s holds %q", name, got)
		}
	}()
	testenv.Eventually(f, fmt.Sprintf("the pool of %s to be %q", name, want), func() bool {
		got = ContentOf(f.Path(name, "pool"))
		return got == want
	})
}

// GuardPool fails the test if, from now until it ends, a node's pool ever does not match a pattern.
func (f *Fleet) GuardPool(name, pattern string) {
	whole, done := regexp.MustCompile(`\A(?:`+pattern+`)\z`), make(chan struct{})
	var guard sync.WaitGroup
	guard.Go(func() {
		for {
			if got := ContentOf(f.Path(name, "pool")); !whole.MatchString(got) {
				f.Errorf("the pool of %s held %q", name, got)
				return
			}
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	f.Cleanup(func() {
		close(done)
		guard.Wait()
	})
}

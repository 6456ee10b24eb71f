package integration

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A fleet is brokers and daemons on loopback, with all their files in one folder.
type fleet struct {
	testing.TB
	dir string
	// url is what nodes are given as --bus.
	url string
}

func newFleet(tb testing.TB) *fleet {
	if t, ok := tb.(*testing.T); ok {
		t.Parallel()
	}
	return &fleet{TB: tb, dir: tb.TempDir(), url: unusedAddress(tb)}
}

// unusedAddress is on a loopback address of its own. Outgoing connections come from 127.0.0.1, so none
// takes the port while a broker is down.
func unusedAddress(tb testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		tb.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func (f *fleet) path(elements ...string) string {
	return filepath.Join(append([]string{f.dir}, elements...)...)
}

// spawn starts taut with the named member's vardir, behind any wrapper such as `ip netns exec`.
func (f *fleet) spawn(name string, wrapper []string, args ...string) *process {
	vardir := f.path(name, "state")
	line := slices.Concat(wrapper, []string{taut}, args, []string{"--vardir", vardir, "--config", os.DevNull})
	return startProcess(f, vardir, exec.Command(line[0], line[1:]...))
}

func (f *fleet) broker(args ...string) *process {
	f.Helper()
	broker := f.spawn("broker", nil, append([]string{"bus", "serve", "--listen", f.url}, args...)...)
	broker.waitForLog("the bus is ready")
	return broker
}

// write sets a node's manifest. In it, $dir is the node's own folder.
func (f *fleet) write(name, code string) {
	writeFile(f, f.path(name, "code", "site.pp"), fmt.Sprintf("$dir = '%s'\n%s", f.path(name), code))
	writeFile(f, f.path("facts.json"), "{}")
}

// input gives the arguments that make a command act as the named node.
func (f *fleet) input(name, environment string) []string {
	return []string{f.path(name, "code", "site.pp"), "--certname", name, "--environment", environment, "--facts", f.path("facts.json")}
}

func (f *fleet) node(name, environment, code string, args ...string) *process {
	f.write(name, code)
	return f.restart(name, environment, args...)
}

func (f *fleet) restart(name, environment string, args ...string) *process {
	return f.spawn(name, nil, slices.Concat([]string{"run", "--bus", f.url, "--settle", "20ms"}, f.input(name, environment), args)...)
}

// once runs apply or compile as the named node. The arguments give its bus, if any.
func (f *fleet) once(command, name, environment string, args ...string) ran {
	return run(f, taut, slices.Concat([]string{command, "--vardir", f.path(name, "state"), "--config", os.DevNull}, f.input(name, environment), args)...)
}

// admin runs a command that has to succeed against the bus.
func (f *fleet) admin(args ...string) string {
	f.Helper()
	return must(f, taut, append(args, "--bus", f.url, "--config", os.DevNull)...)
}

// member exports one line for the pool.
func member(line string) string {
	return fmt.Sprintf("@@concat_fragment { $trusted['certname']: target => 'pool', content => \"%s\\n\" }\n", line)
}

// pool collects the lines that match a query into the node's pool file.
func pool(query string) string {
	return "concat_file { 'pool': path => \"${dir}/pool\" }\nConcat_fragment <<| " + query + " |>>\n"
}

const ownEnvironment = `tag == "env_${environment}"`

func (f *fleet) waitForPool(name, want string) {
	f.Helper()
	got := ""
	defer func() {
		if got != want {
			f.Logf("the pool of %s holds %q", name, got)
		}
	}()
	eventually(f, fmt.Sprintf("the pool of %s to be %q", name, want), func() bool {
		got = contentOf(f.path(name, "pool"))
		return got == want
	})
}

// guardPool fails the test if, from now until it ends, a node's pool ever does not match a pattern.
func (f *fleet) guardPool(name, pattern string) {
	whole, done := regexp.MustCompile(`\A(?:`+pattern+`)\z`), make(chan struct{})
	var guard sync.WaitGroup
	guard.Go(func() {
		for {
			if got := contentOf(f.path(name, "pool")); !whole.MatchString(got) {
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

// waitUntilHealthy is wait for a daemon that may still show an old fault.
func (p *process) waitUntilHealthy() {
	p.tb.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && p.ask("wait").status != 0; {
		time.Sleep(100 * time.Millisecond)
	}
	p.wait()
}

// waitUntilFault is waitForFault for a fault that may take time to be noticed.
func (p *process) waitUntilFault(texts ...string) {
	p.tb.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && !strings.Contains(p.ask("wait").stderr, texts[0]); {
		time.Sleep(100 * time.Millisecond)
	}
	for _, text := range texts {
		p.waitForFault(text)
	}
}

func wantMatch(tb testing.TB, text, pattern string) {
	tb.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		tb.Fatalf("want a match for %s in:\n%s", pattern, text)
	}
}

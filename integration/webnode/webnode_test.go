package webnode

import (
	"bufio"
	"io"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// inWebHost moves a test into a throwaway host that is ready to be built from testdata.
func inWebHost(tb testing.TB) bool {
	tb.Helper()
	testenv.Programs(tb, "puppet", "apt-get")
	testenv.Modules(tb, "apache", "concat", "haproxy", "inifile", "logrotate", "memcached", "ssh", "sshkeys_core", "stdlib", "systemd")
	repository := harness.DebRepository(tb)
	if !testenv.InHost(tb) {
		return false
	}
	harness.Must(tb, "bash", "-e", testenv.Path("integration", "webnode", "testdata", "setup.sh"), repository)
	return true
}

const webVardir = "/srv/vardir"

func webNode(args ...string) []string {
	return append(args, "--modulepath", "/srv/modules", testenv.Path("integration", "webnode", "testdata", "site.pp"))
}

func applyWebNode(tb testing.TB, engine string, want int, flags ...string) harness.Result {
	tb.Helper()
	vardir := webVardir + "-" + filepath.Base(engine)
	result := harness.Run(tb, engine, webNode(append([]string{"apply", "--detailed-exitcodes", "--vardir", vardir}, flags...)...)...)
	if result.Status != want {
		tb.Fatalf("%s apply %v: want exit %d, got %v", engine, flags, want, result)
	}
	return result
}

// answer gives what a loopback port says to a request: all of it, or else the first line.
func answer(port, request string, all bool) string {
	conn, err := net.DialTimeout("tcp", "127.0.0.1:"+port, time.Second)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	_, _ = io.WriteString(conn, request)
	if all {
		text, _ := io.ReadAll(conn)
		return string(text)
	}
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return line
}

func wantWebNodeToAnswer(tb testing.TB) {
	tb.Helper()
	for _, site := range []string{"shop", "blog"} {
		testenv.Eventually(tb, site+" to answer through haproxy", func() bool {
			return strings.HasSuffix(answer("8000", "GET / HTTP/1.0\r\nHost: "+site+".example.test\r\n\r\n", true), "\r\n\r\n"+site+"\n")
		})
	}
	testenv.Eventually(tb, "memcached to answer", func() bool { return strings.HasPrefix(answer("11211", "version\r\n", false), "VERSION ") })
	testenv.Eventually(tb, "sshd to answer", func() bool { return strings.HasPrefix(answer("22", "", false), "SSH-2.0-") })
}

var wouldChange = regexp.MustCompile(`(?m)^.*(\(noop\)|[wW]ould).*$`)

func wantNothingToChange(tb testing.TB, engine string) {
	tb.Helper()
	result := applyWebNode(tb, engine, 0, "--noop")
	if found := wouldChange.FindAllString(result.Stdout+result.Stderr, -1); len(found) > 0 {
		tb.Fatalf("%s would change:\n%s", engine, strings.Join(found, "\n"))
	}
}

// invocations identifies each service's present run.
func invocations(tb testing.TB) map[string]string {
	tb.Helper()
	ids := map[string]string{}
	for _, unit := range []string{"apache2", "haproxy", "memcached", "ssh"} {
		ids[unit] = harness.Must(tb, "systemctl", "show", "--value", "--property=InvocationID", unit)
	}
	return ids
}

// killApache returns once systemd has seen the process die.
const killApache = `main() { systemctl show --value --property=MainPID apache2; }
	old=$(main)
	systemctl kill --signal=KILL apache2
	while [ "$(main)" = "$old" ]; do sleep 0.01; done`

func TestWebNodeBuiltByTaut(t *testing.T) {
	if !inWebHost(t) {
		return
	}
	applyWebNode(t, harness.Taut, 2)
	wantWebNodeToAnswer(t)
	wantNothingToChange(t, "puppet")

	before := invocations(t)
	daemon := harness.StartDaemon(t, webVardir, webNode()...)
	daemon.Wait()
	const vhost = "/etc/apache2/sites-available/25-blog.example.test.conf"
	for _, step := range []struct {
		upset, repaired string
		// touched is the one service that may start again, and actions how often taut is to see to that.
		touched string
		actions int
	}{
		{"true", "true", "", 0},
		// Its unit has systemd restart it after a kill, and the packages' own scripts start their services.
		{killApache, "systemctl is-active apache2", "apache2", 0},
		{"systemctl stop apache2 || true", "systemctl is-active apache2", "apache2", 1},
		{"rm " + vhost, "test -s " + vhost, "apache2", 1},
		{"dpkg --remove memcached", "test -x /usr/bin/memcached; systemctl is-active memcached", "memcached", 0},
		{"userdel --remove editor", "grep editor@example.test ~editor/.ssh/authorized_keys", "", 0},
		{"apt-get install -y --reinstall apache2", "systemctl is-active apache2", "apache2", 0},
	} {
		logged := len(daemon.Log())
		harness.Shell(t, step.upset)
		testenv.Eventually(t, "the repair of: "+step.upset, func() bool { return harness.Run(t, "bash", "-ec", step.repaired).Status == 0 })
		daemon.Wait()
		time.Sleep(harness.QuietSpell)
		daemon.Wait()
		wantWebNodeToAnswer(t)
		after, log := invocations(t), daemon.Log()[logged:]
		for unit := range after {
			if after[unit] != before[unit] && unit != step.touched {
				t.Errorf("after %q, %s was restarted:\n%s", step.upset, unit, log)
			}
		}
		if ours := len(serviceAction.FindAllString(log, -1)); ours != step.actions {
			t.Errorf("after %q, taut acted on services %d times:\n%s", step.upset, ours, log)
		}
		before = after
	}
	daemon.Stop()
	wantNothingToChange(t, harness.Taut)
}

var serviceAction = regexp.MustCompile(`(?m)^.*Service\[.*\]: (restarted|ensure changed|failed).*$`)

func TestWebNodeBuiltByPuppet(t *testing.T) {
	if !inWebHost(t) {
		return
	}
	applyWebNode(t, "puppet", 2)
	wantWebNodeToAnswer(t)
	wantNothingToChange(t, harness.Taut)
}

// BenchmarkWebNodeNoChange times an apply that finds nothing to do, from the manifest, by each in turn.
func BenchmarkWebNodeNoChange(b *testing.B) {
	if !inWebHost(b) {
		return
	}
	applyWebNode(b, harness.Taut, 2)
	const rounds = 5
	seconds := map[string][]float64{}
	for range rounds {
		for _, engine := range []string{harness.Taut, "puppet"} {
			began := time.Now()
			applyWebNode(b, engine, 0)
			seconds[engine] = append(seconds[engine], time.Since(began).Seconds())
		}
	}
	middle := func(engine string) float64 { return slices.Sorted(slices.Values(seconds[engine]))[rounds/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(middle(harness.Taut), "taut-s")
	b.ReportMetric(middle("puppet"), "puppet-s")
	b.ReportMetric(middle("puppet")/middle(harness.Taut), "puppet/taut")
}

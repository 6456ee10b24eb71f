package system

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	sd "github.com/coreos/go-systemd/v22/dbus"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// countedUnit writes a service that adds a line to /srv/NAME.starts at each start.
func countedUnit(tb testing.TB, name string, lines ...string) {
	tb.Helper()
	harness.WriteFile(tb, "/etc/systemd/system/"+name+".service", fmt.Sprintf(
		"[Service]\nExecStartPre=/bin/sh -c 'echo >>/srv/%s.starts'\nExecStart=/bin/sleep infinity\n%s\n", name, strings.Join(lines, "\n")))
}

func startsOf(name string) int { return len(harness.ContentOf("/srv/" + name + ".starts")) }

func mainPID(tb testing.TB, unit string) int {
	tb.Helper()
	pid, _ := strconv.Atoi(strings.TrimSpace(harness.Run(tb, "systemctl", "show", "--value", "--property=MainPID", unit).Stdout))
	return pid
}

// crash kills a service's main process and waits for another to take its place.
func crash(tb testing.TB, unit string) {
	tb.Helper()
	old := mainPID(tb, unit)
	if old == 0 {
		tb.Fatalf("%s is not running", unit)
	}
	if err := syscall.Kill(old, syscall.SIGKILL); err != nil {
		tb.Fatal(err)
	}
	testenv.Eventually(tb, unit+" to come back", func() bool { return !slices.Contains([]int{0, old}, mainPID(tb, unit)) })
}

func wantStarts(tb testing.TB, daemon *harness.Process, name string, want int) {
	tb.Helper()
	testenv.Eventually(tb, fmt.Sprintf("start %d of %s", want, name), func() bool { return startsOf(name) >= want })
	daemon.Wait()
	time.Sleep(harness.QuietSpell)
	if got := startsOf(name); got != want {
		tb.Fatalf("%s was started %d times, want %d", name, got, want)
	}
}

func TestServiceIsKeptRunning(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	countedUnit(t, "app", "ExecStop=/bin/sleep 0.3")
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", `file { '/srv/app.conf': content => "good\n" } ~> service { 'app': ensure => running }`)
	daemon.Wait()
	starts := 1
	for _, step := range []struct {
		name  string
		upset func()
	}{
		{"a kill", func() { crash(t, "app") }},
		{"an edit", func() { harness.WriteFile(t, "/srv/app.conf", "bad\n") }},
		{"someone else's restart", func() { harness.Shell(t, "systemctl restart app") }},
		{"daemon-reexec and a kill", func() { harness.Shell(t, "systemctl daemon-reexec"); crash(t, "app") }},
		{"a dbus restart and a kill", func() { harness.Shell(t, "systemctl restart dbus"); crash(t, "app") }},
		{"a kill with dbus down", func() { harness.Shell(t, "systemctl stop dbus.socket dbus"); crash(t, "app") }},
	} {
		t.Log(step.name)
		step.upset()
		starts++
		wantStarts(t, daemon, "app", starts)
		harness.WantContent(t, "/srv/app.conf", "good\n")
	}
	daemon.Stop()
}

func TestServiceRestartedBySystemdIsLeftToIt(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	countedUnit(t, "app", "Restart=always", "RestartSec=0.5")
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", `service { 'app': ensure => running }`)
	daemon.Wait()
	crash(t, "app")
	wantStarts(t, daemon, "app", 2)
	if restarts := harness.Shell(t, "systemctl show --value --property=NRestarts app"); restarts != "1\n" {
		t.Errorf("systemd made %q restarts of its own, want 1", restarts)
	}
}

func TestServiceThatEndsOrFailsIsNotStartedInALoop(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	countedUnit(t, "once", "Type=oneshot", "ExecStart=", "ExecStart=/bin/true")
	countedUnit(t, "broken", "ExecStartPre=/bin/sh -c 'echo no such port; exit 1'")
	began := time.Now()
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", `service { ['once', 'broken']: ensure => running }`)
	daemon.WaitForFault("could not start broken.service")
	time.Sleep(harness.QuietSpell)
	// Retries are at least a second apart.
	if once, broken := startsOf("once"), startsOf("broken"); once != 1 || broken > 1+int(time.Since(began).Seconds()) {
		t.Errorf("in %s, once was started %d times and broken %d", time.Since(began), once, broken)
	}
}

func TestServiceIsLeftAloneDuringShutdown(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	countedUnit(t, "app")
	// This holds the shutdown open, with nothing else of it under way.
	harness.WriteFile(t, "/etc/systemd/system/linger.service", "[Unit]\nDefaultDependencies=no\nBefore=shutdown.target\n"+
		"[Service]\nType=oneshot\nExecStart=/bin/sleep infinity\n")
	harness.Shell(t, "mkdir /etc/systemd/system/shutdown.target.wants; ln -s ../linger.service $_; systemctl daemon-reload")
	daemon := harness.StartDaemon(t, t.TempDir(), "-e", `service { 'app': ensure => running }`)
	daemon.Wait()
	harness.Shell(t, "systemctl start --no-block exit.target")
	daemon.WaitForLog("the machine is shutting down")
	testenv.Eventually(t, "app to stop", func() bool { return mainPID(t, "app") == 0 })
	time.Sleep(harness.QuietSpell)
	if state := harness.Run(t, "systemctl", "is-system-running").Stdout; state != "stopping\n" || startsOf("app") != 1 {
		t.Errorf("the system is %q, and app was started %d times", state, startsOf("app"))
	}
}

func TestDaemonRestartsItsOwnServiceOnce(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	harness.WriteFile(t, "/srv/site.pp", `file { '/srv/taut.conf': content => 'good' } ~> service { 'own': ensure => running }`)
	countedUnit(t, "own", "ExecStart=", "ExecStart="+harness.Taut+" run --vardir /srv/vardir /srv/site.pp",
		"Environment='GORACE="+os.Getenv("GORACE")+"'")
	harness.Shell(t, "systemctl start own")
	wantStarts(t, harness.Attach(t, "/srv/vardir"), "own", 2)
}

func TestServiceWithoutSystemdFailsAlone(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	result := harness.Run(t, harness.Taut, "apply", "--vardir", t.TempDir(), "--detailed-exitcodes", "-e", `
		service { 'app': ensure => running }
		service { 'own': ensure => running, status => 'test -e /srv/own', start => 'touch /srv/own' }
		file { '/srv/after': content => 'made' }`)
	_, err := os.Stat("/srv/own")
	if result.Status != 6 || !strings.Contains(result.Stderr, "systemd is not running") || err != nil || harness.ContentOf("/srv/after") != "made" {
		t.Errorf("%v\n/srv/own: %v", result, err)
	}
}

// BenchmarkServiceRepair times kill -9 to a new main process, beside a bare loop that answers the unit's
// signal with a start job. The two take turns, on units of their own, none often enough to count as a fight.
func BenchmarkServiceRepair(b *testing.B) {
	if !testenv.InHost(b) {
		return
	}
	const units, rounds = 10, 4
	var managed []string
	for i := range units {
		for _, side := range []string{"bare", "taut"} {
			harness.WriteFile(b, fmt.Sprintf("/etc/systemd/system/%s%d.service", side, i), "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n")
			harness.Must(b, "systemctl", "start", fmt.Sprint(side, i))
		}
		managed = append(managed, fmt.Sprintf("'taut%d'", i))
	}
	harness.StartDaemon(b, b.TempDir(), "-e", "service { ["+strings.Join(managed, ",")+"]: ensure => running, enable => true }").Wait()
	running := bareServiceLoop(b)
	times := map[string][]time.Duration{}
	for i := range units * rounds {
		for _, side := range []string{"bare", "taut"} {
			unit := fmt.Sprintf("%s%d.service", side, i%units)
			pid := mainPID(b, unit)
			time.Sleep(50 * time.Millisecond)
			for len(running) > 0 {
				<-running
			}
			began := time.Now()
			if pid == 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
				b.Fatalf("%s was not running", unit)
			}
			for back := range running {
				if back == unit {
					break
				}
			}
			times[side] = append(times[side], time.Since(began))
		}
	}
	middle := func(side string) float64 {
		return slices.Sorted(slices.Values(times[side]))[units*rounds/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(middle("taut"), "taut-ms")
	b.ReportMetric(middle("bare"), "bare-ms")
	b.ReportMetric(middle("taut")/middle("bare"), "taut/bare")
}

// bareServiceLoop starts each unit named bare* that fails, and reports every unit that becomes active.
func bareServiceLoop(b *testing.B) chan string {
	conn, err := sd.NewSystemConnectionContext(b.Context())
	if err == nil {
		err = conn.Subscribe()
	}
	if err != nil {
		b.Fatal(err)
	}
	updates, running := make(chan *sd.PropertiesUpdate, 1000), make(chan string, 1000)
	conn.SetPropertiesSubscriber(updates, make(chan error, 1))
	go func() {
		states := map[string]any{}
		for update := range updates {
			unit, state := update.UnitName, update.Changed["ActiveState"].Value()
			switch {
			case state == states[unit]:
			case state == "active":
				running <- unit
			case state == "failed" && strings.HasPrefix(unit, "bare"):
				_, _ = conn.StartUnitContext(b.Context(), unit, "replace", nil)
			}
			states[unit] = state
		}
	}()
	return running
}

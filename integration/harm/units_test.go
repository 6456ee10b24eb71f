package harm

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// briefGrace keeps the tests of what follows the grace short.
const briefGrace = 200 * time.Millisecond

// inOwnHost is testenv.InHost for a test that runs beside the others.
func inOwnHost(t *testing.T, options ...string) bool {
	t.Helper()
	t.Parallel()
	return testenv.InHost(t, options...)
}

// enforceSite starts a daemon on /srv/site.pp, with a brief grace unless the arguments give another.
func enforceSite(t *testing.T, code string, args ...string) *harness.Process {
	t.Helper()
	harness.WriteFile(t, "/srv/site.pp", code)
	harness.WriteFile(t, "/srv/facts.json", "{}")
	if len(args) == 0 {
		args = []string{"--grace", briefGrace.String()}
	}
	return harness.StartDaemon(t, "/srv/vardir", append([]string{"/srv/site.pp", "--facts", "/srv/facts.json", "--settle", "20ms"}, args...)...)
}

// outlastGrace gives the daemon time to do what it should not.
func outlastGrace() { time.Sleep(2*briefGrace + harness.QuietSpell) }

// installService writes a unit that adds a line to /srv/NAME.starts at each start.
func installService(t *testing.T, name string, lines ...string) {
	t.Helper()
	harness.WriteFile(t, "/lib/systemd/system/"+name+".service", fmt.Sprintf(
		"[Service]\nExecStartPre=/bin/sh -c 'echo >>/srv/%s.starts'\nExecStart=/bin/sleep infinity\n%s\n", name, strings.Join(lines, "\n")))
}

func timesStarted(name string) int { return len(harness.ContentOf("/srv/" + name + ".starts")) }

// askSystemd returns the answer of a verb such as is-active.
func askSystemd(t *testing.T, verb, unit string) string {
	t.Helper()
	return strings.TrimSpace(harness.Run(t, "systemctl", verb, unit).Stdout)
}

func waitForSystemd(t *testing.T, verb, unit, want string) {
	t.Helper()
	testenv.Eventually(t, unit+" to be "+want, func() bool { return askSystemd(t, verb, unit) == want })
}

func TestOnlyACrashedServiceSkipsTheGrace(t *testing.T) {
	if !inOwnHost(t) {
		return
	}
	installService(t, "stopped")
	installService(t, "signalled")
	installService(t, "crashed")
	// Like Java, this answers SIGTERM with a status that leaves the unit failed.
	installService(t, "grumpy", "ExecStart=", `ExecStart=/bin/sh -c 'trap "exit 143" TERM; touch /srv/trapped; sleep infinity & wait'`)
	daemon := enforceSite(t, `service { ['stopped', 'signalled', 'grumpy', 'crashed']: ensure => running }`, "--grace", "1h")
	daemon.Wait()
	harness.Shell(t, `until test -e /srv/trapped; do sleep 0.05; done
		systemctl stop stopped grumpy
		systemctl kill --signal=TERM signalled
		systemctl kill --signal=KILL crashed`)
	testenv.Eventually(t, "the crashed service to come back", func() bool { return timesStarted("crashed") == 2 })
	outlastGrace()
	for name, want := range map[string]string{"stopped": "inactive", "signalled": "inactive", "grumpy": "failed"} {
		if state := askSystemd(t, "is-active", name); state != want {
			t.Errorf("%s is %s during the grace, want %s", name, state, want)
		}
	}
	harness.Shell(t, "systemctl start grumpy; systemctl kill --signal=KILL grumpy")
	testenv.Eventually(t, "a crash after a stop to be repaired", func() bool { return timesStarted("grumpy") == 3 })
}

func TestAliasIsDisabledOnceAndAgainOnlyForRealDrift(t *testing.T) {
	if !inOwnHost(t) {
		return
	}
	installService(t, "store", "[Install]", "WantedBy=multi-user.target")
	harness.Shell(t, "ln -s store.service /lib/systemd/system/oldstore.service; systemctl enable store")
	daemon := enforceSite(t, `service { 'oldstore': ensure => stopped, enable => false }`)
	for round := 1; round <= 2; round++ {
		waitForSystemd(t, "is-enabled", "store", "disabled")
		daemon.Wait()
		harness.Shell(t, "systemctl daemon-reload")
		outlastGrace()
		if changes := strings.Count(daemon.Log(), "enable changed"); changes != round {
			t.Fatalf("it was disabled %d times, want %d", changes, round)
		}
		harness.Shell(t, "systemctl enable store")
	}
}

func TestActivatedServiceIsReportedWithItsTrigger(t *testing.T) {
	if !inOwnHost(t) {
		return
	}
	triggers := map[string]string{
		"spool.socket": "[Socket]\nListenStream=/run/spool.sock\n",
		"queue.path":   "[Path]\nPathExists=/srv/job\n",
		"sweep.timer":  "[Timer]\nOnActiveSec=1ms\nOnUnitInactiveSec=100ms\nAccuracySec=1ms\n",
	}
	for trigger, text := range triggers {
		service, _, _ := strings.Cut(trigger, ".")
		installService(t, service)
		harness.WriteFile(t, "/lib/systemd/system/"+trigger, text)
	}
	daemon := enforceSite(t, `service { ['spool', 'queue', 'sweep']: ensure => stopped }`)
	daemon.Wait()
	harness.Shell(t, "touch /srv/job; systemctl start spool.socket queue.path sweep.timer")
	// Nothing accepts this client, so the socket starts its service again after every stop.
	client, err := net.Dial("unix", "/run/spool.sock")
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for trigger := range triggers {
		daemon.WaitForLog(trigger)
	}
	outlastGrace()
	for trigger := range triggers {
		service, _, _ := strings.Cut(trigger, ".")
		if state := askSystemd(t, "is-active", trigger); state != "active" || timesStarted(service) != 2 {
			t.Errorf("%s is %s, and has started its service %d times, want 2", trigger, state, timesStarted(service))
		}
	}
	harness.Shell(t, "systemctl stop spool.socket queue.path sweep.timer")
	for _, service := range []string{"spool", "queue", "sweep"} {
		waitForSystemd(t, "is-active", service, "inactive")
	}
	daemon.Wait()
}

func TestServiceIsNotStartedInsideTheCommandThatStoppedIt(t *testing.T) {
	if !inOwnHost(t) {
		return
	}
	installService(t, "db")
	harness.WriteFile(t, "/srv/version", "1")
	// The command outlasts the patience that other repairs have for work upstream.
	daemon := enforceSite(t, `file { '/srv/version': content => '1' }
		~> exec { 'migrate': command => '/bin/systemctl stop db; sleep 5; systemctl is-active db >/srv/seen; true', refreshonly => true }
		~> service { 'db': ensure => running }`)
	daemon.Wait()
	harness.WriteFile(t, "/srv/version", "0")
	testenv.Eventually(t, "the command to end", func() bool { return harness.ContentOf("/srv/seen") != "" })
	daemon.Wait()
	harness.WantContent(t, "/srv/seen", "inactive\n")
	if state := askSystemd(t, "is-active", "db"); state != "active" || timesStarted("db") != 2 {
		t.Errorf("db is %s after %d starts, want active after 2", state, timesStarted("db"))
	}
}

func TestCommandThatRestartsTheDaemonDoesNotRepeatForEver(t *testing.T) {
	if !inOwnHost(t) {
		return
	}
	harness.WriteFile(t, "/srv/facts.json", "{}")
	harness.WriteFile(t, "/srv/site.pp", `file { '/srv/settings': content => '1' }
		~> exec { '/bin/systemctl restart own': refreshonly => true }`)
	installService(t, "own", "Type=notify", "KillMode=process", "Environment='GORACE="+os.Getenv("GORACE")+"'",
		"ExecStart=", "ExecStart="+harness.Taut+" run --vardir /srv/vardir --facts /srv/facts.json /srv/site.pp")
	harness.Shell(t, "systemctl start --no-block own")
	testenv.Eventually(t, "the restart", func() bool { return timesStarted("own") >= 2 })
	daemon := harness.Attach(t, "/srv/vardir")
	// A daemon that is about to restart itself still has that work to do, and so never settles.
	testenv.Eventually(t, "a daemon to settle", func() bool {
		result := daemon.Ask("wait", "--timeout", "5s")
		return result.Status == 0 || strings.Contains(result.Stderr, "cut short")
	})
	outlastGrace()
	if job := harness.Shell(t, "systemctl show --value --property=Job own"); timesStarted("own") > 3 || job != "\n" {
		t.Errorf("the daemon was started %d times, and has the job %q", timesStarted("own"), job)
	}
}

func TestUnitThatEndsByDesignIsStartedOnlyEachRunInterval(t *testing.T) {
	if !inOwnHost(t) {
		return
	}
	installService(t, "once", "Type=oneshot", "ExecStart=", "ExecStart=/bin/true")
	daemon := enforceSite(t, `file { '/srv/once': ensure => directory } -> service { 'once': ensure => running }`)
	daemon.Wait()
	installSlowPackage(t)
	outlastGrace()
	daemon.Wait()
	if starts := timesStarted("once"); starts != 1 {
		t.Errorf("it was started %d times", starts)
	}
	daemon.Stop()

	installService(t, "picky", "[Unit]", "ConditionPathExists=/srv/allowed")
	daemon = enforceSite(t, `file { '/srv/once': ensure => directory } -> service { ['once', 'picky']: ensure => running }`, "--runinterval", "1s")
	daemon.Wait()
	harness.WriteFile(t, "/srv/allowed", "")
	testenv.Eventually(t, "the run interval to start both", func() bool { return timesStarted("once") >= 4 && timesStarted("picky") == 1 })
}

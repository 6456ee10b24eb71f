package install

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// packagesVariable passes the folder of built packages into the throwaway host.
const packagesVariable = "TEST_TAUT_PACKAGES"

func TestThePackageInstallsUpgradesAndShutsDown(t *testing.T) {
	testenv.Root(t)
	testenv.Programs(t, "dpkg", "nfpm")
	if os.Getenv(packagesVariable) == "" {
		t.Setenv(packagesVariable, t.TempDir())
		for _, version := range []string{"1.0.0", "1.0.1"} {
			harness.Must(t, testenv.Path("cmd", "taut", "packaging", "build"), version, runtime.GOARCH, os.Getenv(packagesVariable))
		}
	}
	if !testenv.InHost(t) {
		return
	}
	packages := os.Getenv(packagesVariable)
	if rpms, _ := filepath.Glob(packages + "/*.rpm"); len(rpms) != 2 {
		t.Errorf("built %v", rpms)
	}
	harness.WriteFile(t, "/etc/systemd/system/app.service", "[Service]\nExecStartPre=sh -c 'echo >>/srv/starts'\nExecStart=sleep infinity\n")
	// It holds the shutdown open, with taut still running and the service already stopped.
	harness.WriteFile(t, "/etc/systemd/system/slow-stop.service",
		"[Unit]\nAfter=taut.service\nBefore=app.service\n[Service]\nExecStart=sleep infinity\nExecStop=sh -c 'echo >/srv/stopping; sleep 60'\n")
	harness.WriteFile(t, "/srv/code/site.pp", `
		file { '/srv/app.conf': content => 'right' } ~> service { 'app': ensure => running }
		exec { '/bin/sh -c "echo $NOTIFY_SOCKET >>/srv/runs"': }`)
	harness.Shell(t, `dpkg -i `+packages+`/taut_1.0.0_*.deb
		test -s /usr/share/bash-completion/completions/taut
		test -s /usr/share/taut/modules/taut/functions/nodes.pp
		dpkg -L taut | grep -q man8/taut.8.gz
		test "$(systemctl is-active taut)" = inactive
		echo 'ARGS="--reload signal /srv/code/site.pp"' >>/etc/default/taut
		systemctl enable --now taut
		taut status >/dev/null || test $? != 3
		taut wait`)
	harness.WriteFile(t, "/srv/app.conf", "edited")
	harness.WaitForContent(t, "/srv/app.conf", "right")
	harness.Shell(t, `taut wait
		sed -i s/right/newer/ /srv/code/site.pp
		systemctl reload taut
		taut wait
		taut pause /srv/app.conf --reason upgrading`)
	harness.WantContent(t, "/srv/app.conf", "newer")
	property := func(name string) string { return harness.Must(t, "systemctl", "show", "--value", "-p", name, "taut") }
	if watchdog := property("WatchdogUSec"); watchdog != "2min\n" {
		t.Errorf("the watchdog is %s", watchdog)
	}

	brokersPID := startBroker(t)
	before := property("MainPID")
	harness.Shell(t, "dpkg -i "+packages+"/taut_1.0.1_*.deb")
	testenv.Eventually(t, "the new daemon", func() bool { return property("MainPID") != before && property("ActiveState") == "active\n" })
	state := harness.Shell(t, "taut wait; taut version; taut status || true; taut why /srv/app.conf --content=2")
	for _, want := range []string{"taut 1.0.1", "upgrading", "edited"} {
		if !strings.Contains(state, want) {
			t.Errorf("after the upgrade, %q is missing from:\n%s", want, state)
		}
	}
	harness.WantContent(t, "/srv/runs", "\n")
	wantBrokerRestarted(t, brokersPID)
	harness.WantContent(t, "/srv/starts", "\n\n\n")

	harness.Shell(t, "systemctl start slow-stop; systemctl --no-block poweroff")
	harness.WaitForContent(t, "/srv/stopping", "\n")
	testenv.Eventually(t, "taut to leave the service alone", func() bool {
		return strings.Contains(harness.Run(t, "taut", "status").Stdout, "the machine is shutting down")
	})
	harness.WantContent(t, "/srv/starts", "\n\n\n")
}

func brokerProperty(t *testing.T, name string) string {
	return strings.TrimSpace(harness.Must(t, "systemctl", "show", "--value", "-p", name, "taut-bus"))
}

// startBroker leaves the packaged broker running with one export, and returns its pid.
func startBroker(t *testing.T) string {
	// A member whose peers are down is not ready, and must not hold up the machine's boot.
	harness.Shell(t, `test "$(systemctl is-enabled taut-bus)" = disabled
		test "$(systemctl is-active taut-bus)" = inactive
		printf 'TAUT_PEER_LISTEN=127.0.0.1:6221\nTAUT_PEERS=127.0.0.1:6222,127.0.0.1:6223\n' >/etc/default/taut-bus
		systemctl enable taut-bus
		systemctl --no-block start taut-bus`)
	testenv.Eventually(t, "the broker to say what it waits for", func() bool {
		return strings.Contains(brokerProperty(t, "StatusText"), "only 1 of the 3 members")
	})
	if state, before := brokerProperty(t, "ActiveState"), brokerProperty(t, "Before"); state != "activating" || strings.Contains(before, "multi-user") {
		t.Errorf("the broker is %s, and ordered before %s", state, before)
	}

	harness.Shell(t, `echo TAUT_HTTP=127.0.0.1:9441 >/etc/default/taut-bus
		systemctl stop taut-bus
		systemctl start taut-bus
		taut bus status --bus 127.0.0.1:4222
		taut apply --bus 127.0.0.1:4222 --certname web --vardir /srv/web -e '@@host { "kept": ip => "10.0.0.1" }'
		test "$(stat -c %a /var/lib/taut-bus)" = 700`)
	if status, body := harness.Fetch(t, "http://127.0.0.1:9441/health", ""); status != http.StatusOK {
		t.Errorf("health: %d %s", status, body)
	}
	return brokerProperty(t, "MainPID")
}

func wantBrokerRestarted(t *testing.T, oldPID string) {
	testenv.Eventually(t, "the new broker", func() bool {
		return brokerProperty(t, "MainPID") != oldPID && brokerProperty(t, "ActiveState") == "active"
	})
	harness.WantMatch(t, harness.Must(t, "taut", "exports", "--bus", "127.0.0.1:4222"), `Host\[kept\]`)
}

func TestTheWatchdogIsFed(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	harness.Must(t, "systemd-run", "--unit", "fed", "-p", "Type=notify", "-p", "WatchdogSec=6", harness.Taut, "run", "-e", "")
	fedAt := func() string {
		return harness.Must(t, "systemctl", "show", "--value", "-p", "WatchdogTimestampMonotonic", "fed")
	}
	first := fedAt()
	testenv.Eventually(t, "the watchdog to be fed", func() bool { return fedAt() != first })
	harness.Must(t, "systemctl", "is-active", "fed")
}

func TestGoInstallFromACloneRunsTheExample(t *testing.T) {
	testenv.Programs(t, "git")
	if harness.Run(t, "git", "-C", testenv.Path(), "rev-parse", "HEAD").Status != 0 {
		testenv.Skip(t, "needs the project to be a git checkout")
	}
	dir := t.TempDir()
	harness.Shell(t, `cd `+dir+`
		git clone -q --depth 1 file://`+testenv.Path()+` clone
		(cd clone && CGO_ENABLED=0 GOBIN=`+dir+`/bin go install -trimpath ./cmd/taut)
		sed "s|/tmp/taut-demo|`+dir+`/demo|" clone/examples/repair/site.pp >site.pp
		rm -rf clone`)
	vardir := filepath.Join(dir, "vardir")
	command := exec.Command(dir+"/bin/taut", "run", "site.pp", "--vardir", vardir)
	command.Dir = dir
	harness.Start(t, vardir, command).Wait()
	right := harness.ContentOf(dir + "/demo/app.conf")
	harness.WriteFile(t, dir+"/demo/app.conf", "oops")
	if harness.WaitForContent(t, dir+"/demo/app.conf", right); !strings.HasPrefix(right, "greeting") {
		t.Fatalf("the example wrote %q", right)
	}
}

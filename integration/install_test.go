package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
)

// packagesVariable passes the folder of built packages into the throwaway host.
const packagesVariable = "TEST_TAUT_PACKAGES"

func TestThePackageInstallsUpgradesAndShutsDown(t *testing.T) {
	testenv.Root(t)
	testenv.Programs(t, "dpkg", "nfpm")
	if os.Getenv(packagesVariable) == "" {
		t.Setenv(packagesVariable, t.TempDir())
		for _, version := range []string{"1.0.0", "1.0.1"} {
			must(t, testenv.Path("cmd", "taut", "packaging", "build"), version, runtime.GOARCH, os.Getenv(packagesVariable))
		}
	}
	if !testenv.InHost(t) {
		return
	}
	packages := os.Getenv(packagesVariable)
	if rpms, _ := filepath.Glob(packages + "/*.rpm"); len(rpms) != 2 {
		t.Errorf("built %v", rpms)
	}
	writeFile(t, "/etc/systemd/system/app.service", "[Service]\nExecStartPre=sh -c 'echo >>/srv/starts'\nExecStart=sleep infinity\n")
	// It holds the shutdown open, with taut still running and the service already stopped.
	writeFile(t, "/etc/systemd/system/slow-stop.service",
		"[Unit]\nAfter=taut.service\nBefore=app.service\n[Service]\nExecStart=sleep infinity\nExecStop=sh -c 'echo >/srv/stopping; sleep 60'\n")
	writeFile(t, "/srv/code/site.pp", `
		file { '/srv/app.conf': content => 'right' } ~> service { 'app': ensure => running }
		exec { '/bin/sh -c "echo $NOTIFY_SOCKET >>/srv/runs"': }`)
	shell(t, `dpkg -i `+packages+`/taut_1.0.0_*.deb
		test -s /usr/share/bash-completion/completions/taut
		test -s /usr/share/taut/modules/taut/functions/nodes.pp
		dpkg -L taut | grep -q man8/taut.8.gz
		! systemctl is-active taut
		echo 'ARGS="--reload signal /srv/code/site.pp"' >>/etc/default/taut
		systemctl enable --now taut
		taut status >/dev/null || test $? != 3
		taut wait`)
	writeFile(t, "/srv/app.conf", "edited")
	waitForContent(t, "/srv/app.conf", "right")
	shell(t, `taut wait
		sed -i s/right/newer/ /srv/code/site.pp
		systemctl reload taut
		taut wait
		taut pause /srv/app.conf --reason upgrading`)
	wantContent(t, "/srv/app.conf", "newer")
	property := func(name string) string { return must(t, "systemctl", "show", "--value", "-p", name, "taut") }
	if watchdog := property("WatchdogUSec"); watchdog != "2min\n" {
		t.Errorf("the watchdog is %s", watchdog)
	}

	before := property("MainPID")
	shell(t, "dpkg -i "+packages+"/taut_1.0.1_*.deb")
	eventually(t, "the new daemon", func() bool { return property("MainPID") != before && property("ActiveState") == "active\n" })
	state := shell(t, "taut wait; taut version; taut status || true; taut why /srv/app.conf --content=2")
	for _, want := range []string{"taut 1.0.1", "upgrading", "edited"} {
		if !strings.Contains(state, want) {
			t.Errorf("after the upgrade, %q is missing from:\n%s", want, state)
		}
	}
	wantContent(t, "/srv/runs", "\n")
	wantContent(t, "/srv/starts", "\n\n\n")

	shell(t, "systemctl start slow-stop; systemctl --no-block poweroff")
	waitForContent(t, "/srv/stopping", "\n")
	time.Sleep(time.Second) // long enough for many repairs
	wantContent(t, "/srv/starts", "\n\n\n")
}

func TestTheWatchdogIsFed(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	must(t, "systemd-run", "--unit", "fed", "-p", "Type=notify", "-p", "WatchdogSec=6", taut, "run", "-e", "")
	fedAt := func() string {
		return must(t, "systemctl", "show", "--value", "-p", "WatchdogTimestampMonotonic", "fed")
	}
	first := fedAt()
	eventually(t, "the watchdog to be fed", func() bool { return fedAt() != first })
	must(t, "systemctl", "is-active", "fed")
}

func TestGoInstallFromACloneRunsTheExample(t *testing.T) {
	testenv.Programs(t, "git")
	if run(t, "git", "-C", testenv.Path(), "rev-parse", "HEAD").status != 0 {
		testenv.Skip(t, "needs the project to be a git checkout")
	}
	dir := t.TempDir()
	shell(t, `cd `+dir+`
		git clone -q --depth 1 file://`+testenv.Path()+` clone
		(cd clone && CGO_ENABLED=0 GOBIN=`+dir+`/bin go install -trimpath ./cmd/taut)
		sed "s|/tmp/taut-demo|`+dir+`/demo|" clone/examples/repair/site.pp >site.pp
		rm -rf clone`)
	vardir := filepath.Join(dir, "vardir")
	command := exec.Command(dir+"/bin/taut", "run", "site.pp", "--vardir", vardir)
	command.Dir = dir
	startProcess(t, vardir, command).wait()
	right := contentOf(dir + "/demo/app.conf")
	writeFile(t, dir+"/demo/app.conf", "oops")
	if waitForContent(t, dir+"/demo/app.conf", right); !strings.HasPrefix(right, "greeting") {
		t.Fatalf("the example wrote %q", right)
	}
}

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	if must(t, taut, "manual", "--format", "markdown") != contentOf(testenv.Path("docs", "cli.md")) {
		t.Fatal("docs/cli.md is out of date; run: go run ./cmd/taut manual --format markdown >docs/cli.md")
	}
}

func TestApplyOnATerminalShowsProgressAndColour(t *testing.T) {
	testenv.Programs(t, "script")
	s := newScratch(t, `file { "${dir}/conf": content => "right\n" } exec { 'sleep 1': }`)
	apply := taut + " apply --show_diff --vardir " + s.vardir + " " + s.manifest
	writeFile(t, s.path("conf"), "wrong\n")
	shown := shell(t, "env -u NO_COLOR TERM=xterm script -qec '"+apply+"' /dev/null")
	for _, want := range []string{"\x1b[31m-wrong", "\x1b[32m+right", "] 1 of 2 resources", ": 2 changed"} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is missing from %q", want, shown)
		}
	}
	writeFile(t, s.path("conf"), "wrong\n")
	if piped := shell(t, apply+" 2>&1"); strings.ContainsAny(piped, "\x1b\r") || !strings.Contains(piped, "-wrong") {
		t.Errorf("piped, it printed %q", piped)
	}
}

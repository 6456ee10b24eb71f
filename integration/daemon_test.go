package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A scratch is a folder that holds a manifest, what it manages, and a vardir.
type scratch struct {
	tb                    testing.TB
	dir, manifest, vardir string
}

// newScratch writes the manifest, in which $dir is the folder and commands run there.
func newScratch(tb testing.TB, code string) scratch {
	dir := tb.TempDir()
	s := scratch{tb, dir, filepath.Join(dir, "code", "site.pp"), filepath.Join(dir, "vardir")}
	s.edit(code)
	return s
}

func (s scratch) edit(code string) {
	writeFile(s.tb, s.manifest, fmt.Sprintf("$dir = '%s'\nExec { path => '/usr/bin:/bin', cwd => $dir }\n%s", s.dir, code))
}

func (s scratch) path(name string) string { return filepath.Join(s.dir, name) }

func (s scratch) run(args ...string) *process {
	return startDaemon(s.tb, s.vardir, append([]string{"--settle", "20ms", s.manifest}, args...)...)
}

func TestARefreshOwedAtKillHappensAfterTheRestart(t *testing.T) {
	s := newScratch(t, `
		file { "${dir}/conf": content => "right\n" }
		exec { 'gate': command => 'false', unless => 'test ! -e closed', require => File["${dir}/conf"] }
		exec { 'echo >>refreshes': refreshonly => true, subscribe => File["${dir}/conf"], require => Exec['gate'] }`)
	daemon := s.run()
	daemon.wait()
	writeFile(t, s.path("closed"), "")
	writeFile(t, s.path("conf"), "edited")
	daemon.waitForLog("Exec[gate]: failed")
	daemon.waitForFault("Exec[echo >>refreshes]: blocked")
	daemon.kill()
	wantContent(t, s.path("refreshes"), "\n")

	must(t, "rm", s.path("closed"))
	for range 2 {
		daemon = s.run()
		daemon.wait()
		daemon.stop()
		wantContent(t, s.path("refreshes"), "\n\n")
	}
}

func TestAStuckCommandDelaysNeitherARepairNorShutdown(t *testing.T) {
	s := newScratch(t, `
		file { ["${dir}/conf", "${dir}/unrelated"]: content => "right\n" }
		exec { 'test ! -e hang || { trap "" TERM; echo $$ >pid; sleep 600; }': refreshonly => true, subscribe => File["${dir}/conf"] }`)
	daemon := s.run()
	daemon.wait()
	writeFile(t, s.path("hang"), "")
	writeFile(t, s.path("conf"), "edited")
	eventually(t, "the command to start", func() bool { return contentOf(s.path("pid")) != "" })
	writeFile(t, s.path("unrelated"), "edited")
	waitForContent(t, s.path("unrelated"), "right\n")
	if result := daemon.ask("wait", "--timeout", "0"); result.status != 1 || !strings.Contains(result.stderr, "Exec[test") {
		t.Fatalf("wait does not name the command: %v", result)
	}
	daemon.stop()
	stat := "/proc/" + strings.TrimSpace(contentOf(s.path("pid"))) + "/stat"
	eventually(t, "the command to end", func() bool { return contentOf(stat) == "" || strings.Contains(contentOf(stat), ") Z ") })

	// The refresh never finished, so it is still owed.
	must(t, "rm", s.path("pid"))
	daemon = s.run()
	eventually(t, "the command to start again", func() bool { return contentOf(s.path("pid")) != "" })
	daemon.stop()
}

func TestTheVardirIsLockedAgainstWhateverWouldChangeThings(t *testing.T) {
	s := newScratch(t, `notify { 'hello': }`)
	daemon := s.run()
	daemon.wait()
	for _, command := range []string{"run", "apply"} {
		if result := daemon.ask(command, s.manifest); result.status != 1 || !strings.Contains(result.stderr, "pid "+strconv.Itoa(daemon.pid())) {
			t.Errorf("%s: %v", command, result)
		}
	}
	if result := daemon.ask("apply", "--noop", s.manifest); result.status != 0 {
		t.Errorf("apply --noop: %v", result)
	}
	if loose := must(t, "find", s.vardir, "-type", "f", "-perm", "/077", "-o", "-type", "d", "-perm", "/077"); loose != "" {
		t.Errorf("others can use %s", loose)
	}
}

func TestTheCatalogFileIsFollowedAndTheLastGoodOneKept(t *testing.T) {
	s := newScratch(t, "")
	catalog := s.path("catalog.json")
	compile := func(content string) string {
		s.edit(`file { "${dir}/conf": content => '` + content + `' }`)
		return must(t, taut, "compile", "--vardir", s.vardir, s.manifest)
	}
	writeFile(t, catalog, compile("one"))
	daemon := startDaemon(t, s.vardir, "--catalog", catalog, "--settle", "20ms")
	daemon.wait()
	second := compile("two")
	writeFile(t, catalog, second)
	waitForContent(t, s.path("conf"), "two")

	writeFile(t, catalog, second[:len(second)/2])
	for range 2 {
		daemon.waitForFault("ends early")
		if result := daemon.ask("status"); result.status != 2 || !strings.HasPrefix(result.stdout, "stale") {
			t.Fatalf("status: %v", result)
		}
		writeFile(t, s.path("conf"), "edited")
		waitForContent(t, s.path("conf"), "two")
		daemon.stop()
		daemon = startDaemon(t, s.vardir, "--catalog", catalog, "--settle", "20ms")
	}
	writeFile(t, catalog, second)
	daemon.wait()
}

func TestReloadsCanBeLeftToSIGHUP(t *testing.T) {
	s := newScratch(t, `file { "${dir}/conf": content => 'one' }`)
	daemon := s.run("--reload", "signal", "--runinterval", "50ms")
	daemon.wait()
	s.edit(`file { "${dir}/conf": content => 'two' }`)
	daemon.waitForFault("SIGHUP")
	time.Sleep(200 * time.Millisecond) // several run intervals
	wantContent(t, s.path("conf"), "one")
	daemon.signal(syscall.SIGHUP)
	waitForContent(t, s.path("conf"), "two")
	daemon.wait()
}

func TestThePeriodicCheckCoversBlindSpotsQuietly(t *testing.T) {
	s := newScratch(t, `
		file { "${dir}/conf": content => 'right' }
		exec { 'false': unless => 'echo >>checks' }`)
	daemon := s.run("--runinterval", "100ms")
	daemon.wait()
	quiet, checks := daemon.log(), len(contentOf(s.path("checks")))
	eventually(t, "three more checks", func() bool { return len(contentOf(s.path("checks"))) >= checks+3 })
	if daemon.log() != quiet {
		t.Fatal("an idle daemon wrote to its log")
	}
	// No watch reports a write through a link in another folder.
	link := filepath.Join(s.path("elsewhere"), "link")
	if err := errors.Join(os.Mkdir(filepath.Dir(link), 0o755), os.Link(s.path("conf"), link), os.WriteFile(link, []byte("wrong"), 0o644)); err != nil {
		t.Fatal(err)
	}
	waitForContent(t, s.path("conf"), "right")
}

func TestDamagedStateIsReportedAndRecoveredFrom(t *testing.T) {
	s := newScratch(t, `file { "${dir}/conf": content => 'right' } ~> exec { 'true': }`)
	daemon := s.run()
	daemon.wait()
	daemon.ask("pause", "Exec[true]")
	daemon.stop()
	for _, name := range []string{"journal.jsonl", "last-good-catalog", "pauses.json", "history.jsonl"} {
		path := filepath.Join(s.vardir, name)
		if err := os.Truncate(path, int64(len(contentOf(path))-20)); err != nil {
			t.Fatal(err)
		}
	}
	good := contentOf(s.manifest)
	s.edit("broken {")
	daemon = s.run()
	daemon.waitForFault("site.pp:3")
	for _, name := range []string{"journal.jsonl", "last-good-catalog", "pauses.json"} {
		daemon.waitForLog(name + " is damaged")
	}
	writeFile(t, s.manifest, good)
	writeFile(t, s.path("conf"), "edited")
	daemon.wait()
	wantContent(t, s.path("conf"), "right")
	if why := daemon.ask("why", s.path("conf")).stdout; !strings.Contains(why, "(first apply)") || !strings.Contains(why, "-edited") {
		t.Fatalf("the history has lost more than its last line:\n%s", why)
	}
}

func TestAPauseOverTheBusReachesOnlyItsEnvironment(t *testing.T) {
	code := `file { "${dir}/conf": content => 'right' }`
	staging, production := newScratch(t, code), newScratch(t, code)
	cluster := newFleet(t)
	cluster.broker()
	url := cluster.url
	join := func(s scratch, environment string) *process {
		daemon := s.run("--bus", url, "--certname", environment+"-node", "--environment", environment)
		daemon.wait()
		return daemon
	}
	paused, other := join(staging, "staging"), join(production, "production")
	must(t, taut, "pause", "--bus", url, "--environment", "staging", "--reason", "incident")
	paused.waitForLog("paused over the bus")
	writeFile(t, staging.path("conf"), "edited")
	writeFile(t, production.path("conf"), "edited")
	waitForContent(t, production.path("conf"), "right")
	paused.stop()
	paused = join(staging, "staging")
	wantContent(t, staging.path("conf"), "edited")
	must(t, taut, "resume", "--bus", url, "--environment", "staging")
	waitForContent(t, staging.path("conf"), "right")

	// A node that was down when the pause was set heeds it before its first change.
	other.stop()
	must(t, taut, "pause", "--bus", url, "--fleet")
	writeFile(t, production.path("conf"), "edited")
	join(production, "production")
	wantContent(t, production.path("conf"), "edited")
	paused.waitForLog("paused over the bus")
}

func TestACatalogFromANoopTrialIsNeverEnforced(t *testing.T) {
	s := newScratch(t, `file { "${dir}/pool": content => 'no members' } File <<| |>>`)
	writeFile(t, s.path("pool"), "members")
	trial := s.run("--noop")
	trial.wait()
	trial.stop()
	s.run().waitForFault("--bus none")
	wantContent(t, s.path("pool"), "members")
}

func TestAFailedCompileIsTriedAgainUnaided(t *testing.T) {
	s := newScratch(t, `if generate('/bin/cat', "${dir}/unwatched") == 'ready' { file { "${dir}/conf": content => 'right' } }`)
	daemon := s.run()
	daemon.waitForFault("site.pp:3")
	writeFile(t, s.path("unwatched"), "ready")
	waitForContent(t, s.path("conf"), "right")
	daemon.wait()
}

func TestALogThatNobodyReadsDoesNotDelayShutdown(t *testing.T) {
	s := newScratch(t, `exec { 'touch begun': } Integer[1, 3000].each |$i| { notify { "line ${i} of more than a pipe holds": } }`)
	// The shell opens the pipe for reading too, and never reads.
	script := `mkfifo "$1" && exec "$2" run "$3" --vardir "$4" 2<>"$1"`
	daemon := startProcess(t, s.vardir, exec.Command("sh", "-c", script, "sh", s.path("log"), taut, s.manifest, s.vardir))
	eventually(t, "the first apply", func() bool { _, err := os.Stat(s.path("begun")); return err == nil })
	daemon.ask("wait", "--timeout", "1s")
	daemon.signal(syscall.SIGTERM)
	select {
	case <-daemon.exited:
		if status := daemon.command.ProcessState.ExitCode(); status != 0 {
			t.Fatalf("exit status %d on SIGTERM", status)
		}
	case <-time.After(30 * time.Second):
		t.Fatal("SIGTERM did not end it")
	}
}

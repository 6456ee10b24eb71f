package daemon

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

func TestARefreshOwedAtKillHappensAfterTheRestart(t *testing.T) {
	s := harness.NewScratch(t, `
		file { "${dir}/conf": content => "right\n" }
		exec { 'gate': command => 'false', unless => 'test ! -e closed', require => File["${dir}/conf"] }
		exec { 'echo >>refreshes': refreshonly => true, subscribe => File["${dir}/conf"], require => Exec['gate'] }`)
	daemon := s.Run()
	daemon.Wait()
	harness.WriteFile(t, s.Path("closed"), "")
	harness.WriteFile(t, s.Path("conf"), "edited")
	daemon.WaitForLog("Exec[gate]: failed")
	daemon.WaitForFault("Exec[echo >>refreshes]: blocked")
	daemon.Kill()
	harness.WantContent(t, s.Path("refreshes"), "\n")

	harness.Must(t, "rm", s.Path("closed"))
	for range 2 {
		daemon = s.Run()
		daemon.Wait()
		daemon.Stop()
		harness.WantContent(t, s.Path("refreshes"), "\n\n")
	}
}

func TestAStuckCommandDelaysNeitherARepairNorShutdown(t *testing.T) {
	s := harness.NewScratch(t, `
		file { ["${dir}/conf", "${dir}/unrelated"]: content => "right\n" }
		exec { 'test ! -e hang || { trap "" TERM; echo $$ >pid; sleep 600; }': refreshonly => true, subscribe => File["${dir}/conf"] }`)
	daemon := s.Run()
	daemon.Wait()
	harness.WriteFile(t, s.Path("hang"), "")
	harness.WriteFile(t, s.Path("conf"), "edited")
	testenv.Eventually(t, "the command to start", func() bool { return harness.ContentOf(s.Path("pid")) != "" })
	harness.WriteFile(t, s.Path("unrelated"), "edited")
	harness.WaitForContent(t, s.Path("unrelated"), "right\n")
	if result := daemon.Ask("wait", "--timeout", "0"); result.Status != 1 || !strings.Contains(result.Stderr, "Exec[test") {
		t.Fatalf("wait does not name the command: %v", result)
	}
	daemon.Stop()
	stat := "/proc/" + strings.TrimSpace(harness.ContentOf(s.Path("pid"))) + "/stat"
	testenv.Eventually(t, "the command to end", func() bool { return harness.ContentOf(stat) == "" || strings.Contains(harness.ContentOf(stat), ") Z ") })

	// The refresh never finished, so it is still owed.
	harness.Must(t, "rm", s.Path("pid"))
	daemon = s.Run()
	testenv.Eventually(t, "the command to start again", func() bool { return harness.ContentOf(s.Path("pid")) != "" })
	daemon.Stop()
}

func TestTheVardirIsLockedAgainstWhateverWouldChangeThings(t *testing.T) {
	s := harness.NewScratch(t, `notify { 'hello': }`)
	daemon := s.Run()
	daemon.Wait()
	for _, command := range []string{"run", "apply"} {
		if result := daemon.Ask(command, s.Manifest); result.Status != 1 || !strings.Contains(result.Stderr, "pid "+strconv.Itoa(daemon.PID())) {
			t.Errorf("%s: %v", command, result)
		}
	}
	if result := daemon.Ask("apply", "--noop", s.Manifest); result.Status != 0 {
		t.Errorf("apply --noop: %v", result)
	}
	if loose := harness.Must(t, "find", s.Vardir, "-type", "f", "-perm", "/077", "-o", "-type", "d", "-perm", "/077"); loose != "" {
		t.Errorf("others can use %s", loose)
	}
}

func TestTheCatalogFileIsFollowedAndTheLastGoodOneKept(t *testing.T) {
	s := harness.NewScratch(t, "")
	catalog := s.Path("catalog.json")
	compile := func(content string) string {
		s.Edit(`file { "${dir}/conf": content => '` + content + `' }`)
		return harness.Must(t, harness.Taut, "compile", "--vardir", s.Vardir, s.Manifest)
	}
	harness.WriteFile(t, catalog, compile("one"))
	daemon := harness.StartDaemon(t, s.Vardir, "--catalog", catalog, "--settle", "20ms")
	daemon.Wait()
	second := compile("two")
	harness.WriteFile(t, catalog, second)
	harness.WaitForContent(t, s.Path("conf"), "two")

	harness.WriteFile(t, catalog, second[:len(second)/2])
	for range 2 {
		daemon.WaitForFault("ends early")
		if result := daemon.Ask("status"); result.Status != 2 || !strings.HasPrefix(result.Stdout, "stale") {
			t.Fatalf("status: %v", result)
		}
		harness.WriteFile(t, s.Path("conf"), "edited")
		harness.WaitForContent(t, s.Path("conf"), "two")
		daemon.Stop()
		daemon = harness.StartDaemon(t, s.Vardir, "--catalog", catalog, "--settle", "20ms")
	}
	harness.WriteFile(t, catalog, second)
	daemon.Wait()
}

func TestReloadsCanBeLeftToSIGHUP(t *testing.T) {
	s := harness.NewScratch(t, `file { "${dir}/conf": content => 'one' } exec { 'false': unless => 'echo >>checks' }`)
	daemon := s.Run("--reload", "signal", "--runinterval", "50ms")
	daemon.Wait()
	s.Edit(`file { "${dir}/conf": content => 'two' }`)
	daemon.WaitForFault("SIGHUP")
	checks := len(harness.ContentOf(s.Path("checks")))
	testenv.Eventually(t, "three run intervals", func() bool { return len(harness.ContentOf(s.Path("checks"))) >= checks+3 })
	harness.WantContent(t, s.Path("conf"), "one")
	daemon.Signal(syscall.SIGHUP)
	harness.WaitForContent(t, s.Path("conf"), "two")
	daemon.Wait()
}

func TestThePeriodicCheckCoversBlindSpotsQuietly(t *testing.T) {
	s := harness.NewScratch(t, `
		file { "${dir}/conf": content => 'right' }
		exec { 'false': unless => 'echo >>checks' }`)
	daemon := s.Run("--runinterval", "100ms")
	daemon.Wait()
	quiet, checks := daemon.Log(), len(harness.ContentOf(s.Path("checks")))
	testenv.Eventually(t, "three more checks", func() bool { return len(harness.ContentOf(s.Path("checks"))) >= checks+3 })
	if daemon.Log() != quiet {
		t.Fatal("an idle daemon wrote to its log")
	}
	// No watch reports a write through a link in another folder.
	link := filepath.Join(s.Path("elsewhere"), "link")
	if err := errors.Join(os.Mkdir(filepath.Dir(link), 0o755), os.Link(s.Path("conf"), link), os.WriteFile(link, []byte("wrong"), 0o644)); err != nil {
		t.Fatal(err)
	}
	harness.WaitForContent(t, s.Path("conf"), "right")
}

func TestDamagedStateIsReportedAndRecoveredFrom(t *testing.T) {
	s := harness.NewScratch(t, `file { "${dir}/conf": content => 'right' } ~> exec { 'true': }`)
	daemon := s.Run()
	daemon.Wait()
	daemon.Ask("pause", "Exec[true]")
	daemon.Stop()
	for _, name := range []string{"journal.jsonl", "revisions/1.catalog", "pauses.json", "history.jsonl"} {
		path := filepath.Join(s.Vardir, name)
		if err := os.Truncate(path, int64(len(harness.ContentOf(path))-20)); err != nil {
			t.Fatal(err)
		}
	}
	good := harness.ContentOf(s.Manifest)
	s.Edit("broken {")
	daemon = s.Run()
	daemon.WaitForFault("site.pp:3")
	for _, name := range []string{"journal.jsonl", "revisions/1.catalog", "pauses.json"} {
		daemon.WaitForLog(name + " is damaged")
	}
	harness.WriteFile(t, s.Manifest, good)
	harness.WriteFile(t, s.Path("conf"), "edited")
	daemon.Must("resume")
	daemon.Must("retry")
	daemon.Wait()
	harness.WantContent(t, s.Path("conf"), "right")
	if why := daemon.Ask("why", s.Path("conf")).Stdout; !strings.Contains(why, "(first apply)") || !strings.Contains(why, "-edited") {
		t.Fatalf("the history has lost more than its last line:\n%s", why)
	}
}

func TestAPauseOverTheBusReachesOnlyItsEnvironment(t *testing.T) {
	code := `file { "${dir}/conf": content => 'right' }`
	staging, production := harness.NewScratch(t, code), harness.NewScratch(t, code)
	cluster := harness.NewFleet(t)
	cluster.Broker()
	url := cluster.URL
	join := func(s harness.Scratch, environment string) *harness.Process {
		daemon := s.Run("--bus", url, "--certname", environment+"-node", "--environment", environment)
		daemon.Wait()
		return daemon
	}
	paused, other := join(staging, "staging"), join(production, "production")
	harness.Must(t, harness.Taut, "pause", "--bus", url, "--environment", "staging", "--reason", "incident")
	paused.WaitForLog("paused over the bus")
	harness.WriteFile(t, staging.Path("conf"), "edited")
	harness.WriteFile(t, production.Path("conf"), "edited")
	harness.WaitForContent(t, production.Path("conf"), "right")
	paused.Stop()
	paused = join(staging, "staging")
	harness.WantContent(t, staging.Path("conf"), "edited")
	harness.Must(t, harness.Taut, "resume", "--bus", url, "--environment", "staging")
	harness.WaitForContent(t, staging.Path("conf"), "right")

	// A node that was down when the pause was set heeds it before its first change.
	other.Stop()
	harness.Must(t, harness.Taut, "pause", "--bus", url, "--fleet", "--reason", "freeze")
	harness.WriteFile(t, production.Path("conf"), "edited")
	join(production, "production")
	harness.WantContent(t, production.Path("conf"), "edited")
	paused.WaitForLog("freeze")
}

func TestACatalogFromANoopTrialIsNeverEnforced(t *testing.T) {
	s := harness.NewScratch(t, `file { "${dir}/pool": content => 'no members' } File <<| |>>`)
	harness.WriteFile(t, s.Path("pool"), "members")
	trial := s.Run("--noop")
	trial.Wait()
	trial.Stop()
	s.Run().WaitForFault("--bus none")
	harness.WantContent(t, s.Path("pool"), "members")
}

func TestAFailedCompileIsTriedAgainUnaided(t *testing.T) {
	s := harness.NewScratch(t, `if generate('/bin/cat', "${dir}/unwatched") == 'ready' { file { "${dir}/conf": content => 'right' } }`)
	daemon := s.Run()
	daemon.WaitForFault("site.pp:3")
	harness.WriteFile(t, s.Path("unwatched"), "ready")
	harness.WaitForContent(t, s.Path("conf"), "right")
	daemon.Wait()
}

func TestALogThatNobodyReadsDoesNotDelayShutdown(t *testing.T) {
	s := harness.NewScratch(t, `exec { 'touch begun': } Integer[1, 3000].each |$i| { notify { "line ${i} of more than a pipe holds": } }`)
	// The shell opens the pipe for reading too, and never reads.
	script := `mkfifo "$1" && exec "$2" run "$3" --vardir "$4" 2<>"$1"`
	daemon := harness.Start(t, s.Vardir, exec.Command("sh", "-c", script, "sh", s.Path("log"), harness.Taut, s.Manifest, s.Vardir))
	testenv.Eventually(t, "the first apply", func() bool { _, err := os.Stat(s.Path("begun")); return err == nil })
	daemon.Ask("wait", "--timeout", "1s")
	daemon.Signal(syscall.SIGTERM)
	select {
	case <-daemon.Exited:
		if status := daemon.Command.ProcessState.ExitCode(); status != 0 {
			t.Fatalf("exit status %d on SIGTERM", status)
		}
	case <-time.After(30 * time.Second):
		t.Fatal("SIGTERM did not end it")
	}
}

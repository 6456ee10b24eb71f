package integration

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
)

// binaryVariable names a taut binary to test instead of building one. Tests that move into a
// throwaway host find the binary through it.
const binaryVariable = "TEST_TAUT_BINARY"

// patience is how long a test waits for something that should take milliseconds.
const patience = 30 * time.Second

// taut is the path of the binary under test.
var taut = os.Getenv(binaryVariable)

func TestMain(m *testing.M) { os.Exit(runTests(m)) }

func runTests(m *testing.M) int {
	if taut != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "taut-binary")
	if err == nil {
		defer os.RemoveAll(dir)
		taut = filepath.Join(dir, "taut")
		// Other users must be able to run it.
		err = errors.Join(os.Chmod(dir, 0o755), build(taut), os.Setenv(binaryVariable, taut))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build taut:", err)
		return 1
	}
	return m.Run()
}

func build(path string) error {
	command := exec.Command("go", "build", "-trimpath", "-o", path, "./cmd/taut")
	command.Dir, command.Env, command.Stderr = testenv.Path(), append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return command.Run()
}

// A ran is a command that has ended.
type ran struct {
	stdout, stderr string
	status         int
}

func (r ran) String() string { return fmt.Sprintf("exit %d\n%s%s", r.status, r.stdout, r.stderr) }

// run runs any program to its end.
func run(tb testing.TB, program string, args ...string) ran {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(tb.Context(), program, args...)
	command.Stdout, command.Stderr, command.WaitDelay = &stdout, &stderr, time.Second
	if err := command.Run(); command.ProcessState == nil {
		tb.Fatal(err)
	}
	return ran{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// must runs a program that has to succeed, and returns its standard output.
func must(tb testing.TB, program string, args ...string) string {
	tb.Helper()
	result := run(tb, program, args...)
	if result.status != 0 {
		tb.Fatalf("%s %s: %v", program, strings.Join(args, " "), result)
	}
	return result.stdout
}

// shell runs a script that has to succeed, and returns its standard output.
func shell(tb testing.TB, script string) string {
	tb.Helper()
	return must(tb, "bash", "-ec", script)
}

// A process is taut running in the background. It is killed when the test ends, and its log is shown
// if the test has failed.
type process struct {
	tb      testing.TB
	vardir  string
	command *exec.Cmd
	exited  chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// startDaemon starts `taut run`.
func startDaemon(tb testing.TB, vardir string, args ...string) *process {
	tb.Helper()
	return startProcess(tb, vardir, exec.Command(taut, append([]string{"run", "--vardir", vardir}, args...)...))
}

// startProcess starts any command line that runs taut with the given vardir.
func startProcess(tb testing.TB, vardir string, command *exec.Cmd) *process {
	tb.Helper()
	p := &process{tb: tb, vardir: vardir, command: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr, command.WaitDelay = p, p, time.Second
	if err := command.Start(); err != nil {
		tb.Fatal(err)
	}
	go func() {
		_ = command.Wait()
		close(p.exited)
	}()
	tb.Cleanup(func() {
		p.kill()
		if log := p.log(); tb.Failed() {
			tb.Logf("log of %v:\n%s", command.Args[1:], log[max(0, len(log)-8000):])
		}
	})
	return p
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (p *process) pid() int { return p.command.Process.Pid }

// ask runs a taut command against this process's vardir.
func (p *process) ask(args ...string) ran {
	p.tb.Helper()
	return run(p.tb, taut, append(args[:len(args):len(args)], "--vardir", p.vardir)...)
}

// wait fails the test unless the daemon settles with no fault.
func (p *process) wait() {
	p.tb.Helper()
	if result := p.ask("wait", "--timeout", "3m"); result.status != 0 {
		p.tb.Fatalf("taut wait: %v", result)
	}
}

// waitForFault fails the test unless the daemon settles with a fault that has the text.
func (p *process) waitForFault(text string) {
	p.tb.Helper()
	if result := p.ask("wait"); result.status != 1 || !strings.Contains(result.stderr, text) {
		p.tb.Fatalf("taut wait: want a fault with %q, got %v", text, result)
	}
}

func (p *process) waitForLog(text string) {
	p.tb.Helper()
	eventually(p.tb, "the log to have "+text, func() bool { return strings.Contains(p.log(), text) })
}

func (p *process) signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// kill is kill -9.
func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// stop fails the test unless SIGTERM ends the process with status 0 within five seconds.
func (p *process) stop() {
	p.tb.Helper()
	p.signal(syscall.SIGTERM)
	select {
	case <-p.exited:
		if status := p.command.ProcessState.ExitCode(); status != 0 {
			p.tb.Fatalf("exit status %d on SIGTERM", status)
		}
	case <-time.After(5 * time.Second):
		p.tb.Fatal("still running five seconds after SIGTERM")
	}
}

// eventually fails the test unless the condition comes to hold.
var eventually = testenv.Eventually

// writeFile puts a file in place in one step, making its folders.
func writeFile(tb testing.TB, path, content string) {
	tb.Helper()
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(temporary, []byte(content), 0o644), os.Rename(temporary, path))
	if err != nil {
		tb.Fatal(err)
	}
}

// contentOf returns a file's content, or "" if it cannot be read.
func contentOf(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func wantContent(tb testing.TB, path, want string) {
	tb.Helper()
	if got := contentOf(path); got != want {
		tb.Fatalf("%s holds %q, want %q", path, got, want)
	}
}

func waitForContent(tb testing.TB, path, want string) {
	tb.Helper()
	eventually(tb, fmt.Sprintf("%s to hold %q", path, want), func() bool { return contentOf(path) == want })
}

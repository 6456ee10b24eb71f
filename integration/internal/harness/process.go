package harness

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
)

// A Process is taut running in the background. It is killed when the test ends, and its log is shown
// if the test has failed.
type Process struct {
	tb      testing.TB
	Vardir  string
	Command *exec.Cmd
	Exited  chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// StartDaemon starts `taut run`.
func StartDaemon(tb testing.TB, vardir string, args ...string) *Process {
	tb.Helper()
	return Start(tb, vardir, exec.Command(Taut, append([]string{"run", "--vardir", vardir}, args...)...))
}

// Start starts any command line that runs taut with the given vardir.
func Start(tb testing.TB, vardir string, command *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{tb: tb, Vardir: vardir, Command: command, Exited: make(chan struct{})}
	command.Stderr, command.WaitDelay = p, time.Second
	if command.Stdout == nil {
		command.Stdout = p
	}
	if err := command.Start(); err != nil {
		tb.Fatal(err)
	}
	go func() {
		_ = command.Wait()
		close(p.Exited)
	}()
	tb.Cleanup(func() {
		p.Kill()
		if reports := takeRaceReports(strconv.Itoa(p.PID())); reports != "" {
			tb.Errorf("taut has a data race:\n%s", reports)
		}
		if log := p.Log(); tb.Failed() {
			tb.Logf("log of %v:\n%s", command.Args[1:], log[max(0, len(log)-8000):])
		}
	})
	return p
}

// Attach stands for a daemon that something else runs. It can be asked and waited for, but has no log.
func Attach(tb testing.TB, vardir string) *Process { return &Process{tb: tb, Vardir: vardir} }

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (p *Process) PID() int { return p.Command.Process.Pid }

// Ask runs a taut command against this process's vardir.
func (p *Process) Ask(args ...string) Result {
	p.tb.Helper()
	return Run(p.tb, Taut, append(args[:len(args):len(args)], "--vardir", p.Vardir)...)
}

// Must is Ask for a command that has to succeed. It returns the standard output.
func (p *Process) Must(args ...string) string {
	p.tb.Helper()
	result := p.Ask(args...)
	if result.Status != 0 {
		p.tb.Fatalf("taut %s: %v", strings.Join(args, " "), result)
	}
	return result.Stdout
}

// Wait fails the test unless the daemon settles with no fault.
func (p *Process) Wait() {
	p.tb.Helper()
	if result := p.Ask("wait", "--timeout", "3m"); result.Status != 0 {
		p.tb.Fatalf("taut wait: %v", result)
	}
}

// WaitForFault fails the test unless the daemon settles with a fault that has the text.
func (p *Process) WaitForFault(text string) {
	p.tb.Helper()
	if result := p.Ask("wait"); result.Status != 1 || !strings.Contains(result.Stderr, text) {
		p.tb.Fatalf("taut wait: want a fault with %q, got %v", text, result)
	}
}

func (p *Process) WaitForLog(text string) {
	p.tb.Helper()
	testenv.Eventually(p.tb, "the log to have "+text, func() bool { return strings.Contains(p.Log(), text) })
}

// Watches reports whether the process has an inotify watch on a path. Unlike a question to the daemon, this
// does not make it look at its inputs.
func (p *Process) Watches(path string) bool {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return false
	}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", p.PID()))
	return slices.ContainsFunc(descriptors, func(info string) bool {
		return strings.Contains(ContentOf(info), fmt.Sprintf(" ino:%x sdev:", stat.Ino))
	})
}

func (p *Process) Signal(signal syscall.Signal) { _ = p.Command.Process.Signal(signal) }

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.Exited
}

// Stop fails the test unless SIGTERM ends the process with status 0 within five seconds.
func (p *Process) Stop() {
	p.tb.Helper()
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.Exited:
		if status := p.Command.ProcessState.ExitCode(); status != 0 {
			p.tb.Fatalf("exit status %d on SIGTERM", status)
		}
	case <-time.After(5 * time.Second):
		p.tb.Fatal("still running five seconds after SIGTERM")
	}
}

// WaitUntilHealthy is Wait for a daemon that may still show an old fault.
func (p *Process) WaitUntilHealthy() {
	p.tb.Helper()
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline) && p.Ask("wait").Status != 0; {
		time.Sleep(100 * time.Millisecond)
	}
	p.Wait()
}

// WaitUntilFault is WaitForFault for a fault that may take time to be noticed.
func (p *Process) WaitUntilFault(texts ...string) {
	p.tb.Helper()
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline) && !strings.Contains(p.Ask("wait").Stderr, texts[0]); {
		time.Sleep(100 * time.Millisecond)
	}
	for _, text := range texts {
		p.WaitForFault(text)
	}
}

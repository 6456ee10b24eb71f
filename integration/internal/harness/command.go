package harness

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A Result is a command that has ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

func (r Result) String() string { return fmt.Sprintf("exit %d\n%s%s", r.Status, r.Stdout, r.Stderr) }

// Run runs any program to its end.
func Run(tb testing.TB, program string, args ...string) Result {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(tb.Context(), program, args...)
	command.Stdout, command.Stderr, command.WaitDelay = &stdout, &stderr, time.Second
	if err := command.Run(); command.ProcessState == nil {
		tb.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// Must runs a program that has to succeed, and returns its standard output.
func Must(tb testing.TB, program string, args ...string) string {
	tb.Helper()
	result := Run(tb, program, args...)
	if result.Status != 0 {
		tb.Fatalf("%s %s: %v", program, strings.Join(args, " "), result)
	}
	return result.Stdout
}

// Shell runs a script that has to succeed, and returns its standard output.
func Shell(tb testing.TB, script string) string {
	tb.Helper()
	return Must(tb, "bash", "-ec", script)
}

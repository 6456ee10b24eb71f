// Package subprocess runs the user's programs that feed a compile: external facts, classifiers and generators.
package subprocess

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/tautcm/taut/lang/internal/source"
)

// An ExitError says that a program ran to its end and reported failure.
type ExitError struct {
	Program string
	Status  int
	Stderr  string
}

func (e *ExitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s exited with status %d: %s", e.Program, e.Status, e.Stderr), ": ")
}

// Output returns what a program printed, with an ExitError too. Out of time, its process group is killed.
func Output(ctx context.Context, timeout time.Duration, argv ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not end within %s", timeout))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout := &boundedBuffer{limit: source.MaxSize, full: func() { stop(fmt.Errorf("it printed more than %d MB", source.MaxSize>>20)) }}
	stderr := &boundedBuffer{limit: 2000, full: func() {}}
	run := func(argv ...string) error {
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Stdout, cmd.Stderr = stdout, stderr
		// Something left in the background may hold the pipes open for ever.
		cmd.WaitDelay = 5 * time.Second
		return Run(ctx, cmd)
	}
	err := run(argv...)
	if errors.Is(err, syscall.ENOEXEC) {
		// A script with no #! line, which Ruby would give to the shell.
		err = run(append([]string{"/bin/sh"}, argv...)...)
	}
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s was stopped: %w", argv[0], context.Cause(ctx))
	case errors.As(err, &exit) && exit.Exited():
		return stdout.data, &ExitError{argv[0], exit.ExitCode(), strings.TrimSpace(string(stderr.data))}
	case source.IsMissing(err):
		return nil, fmt.Errorf("cannot run %s: it, or the interpreter on its #! line, does not exist (CRLF line ends also cause this)", argv[0])
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, fmt.Errorf("cannot run %s: %w", argv[0], err)
	}
	return stdout.data, nil
}

// killGrace is how long a program that was killed is waited for.
const killGrace = 100 * time.Millisecond

// Run runs a command in a process group of its own. When ctx ends it kills the group and returns the cause,
// even if something that left the group still holds the pipes. The output must then not be read.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = cmd.Wait()
	}()
	select {
	case <-ended:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it fails if they are all gone
	select {
	case <-ended:
	case <-time.After(killGrace):
	}
	return context.Cause(ctx)
}

// A boundedBuffer drops what does not fit.
type boundedBuffer struct {
	data  []byte
	limit int
	full  func()
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	room := b.limit - len(b.data)
	if b.data = append(b.data, p[:min(room, len(p))]...); len(p) > room {
		b.full()
	}
	return len(p), nil
}

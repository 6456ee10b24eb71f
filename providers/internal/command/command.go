// Package command runs the programs that providers need, each in a session of its own so that it can be
// stopped together with all that it started.
package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tautcm/taut/providers/internal/accounts"
)

// killGrace is how long a command has between SIGTERM and SIGKILL.
const killGrace = time.Second

// A Command is one program to run. No error quotes its arguments, which may be Sensitive.
type Command struct {
	// Argv[0] is looked for on the command's own PATH, and then in the system's folders.
	Argv []string
	// User and Group are names or numbers. A user brings its own groups.
	User, Group string
	// Env holds NAME=value to add to our own environment, or a bare NAME to remove. The last one wins.
	Env []string
	Dir string
	// Umask is in octal. If it is empty, ours is inherited.
	Umask string
	Stdin []byte
	// Timeout of zero means none.
	Timeout time.Duration
	// SplitStderr keeps standard error out of Result.Output.
	SplitStderr bool
	// MaxOutput is how many bytes are kept, half from the start and half from the end. Zero means 1 MB.
	MaxOutput int
	// Secret keeps a shell's command line out of the process list.
	Secret bool
	// Uninterruptible work, such as dpkg's, does more harm stopped than finished. When the context ends,
	// Run returns and leaves it running.
	Uninterruptible bool
}

// A Result is how a command ended.
type Result struct {
	// Status is the exit status, or -1 if Signal ended the command.
	Status         int
	Signal         syscall.Signal
	Output, Stderr string
}

// Ending says how the command ended, to follow its name in a message.
func (r Result) Ending() string {
	if r.Signal != 0 {
		return fmt.Sprintf("was ended by signal %d (%s)", r.Signal, r.Signal)
	}
	return fmt.Sprintf("returned %d", r.Status)
}

// ErrTimeout is wrapped by the error of a command that outlasted its Timeout.
var ErrTimeout = errors.New("the command timed out")

// Run waits for the command, but not for what it leaves in the background. Any exit status is a result:
// an error means that it could not start, timed out or was cancelled, and comes with the output so far.
func (c Command) Run(ctx context.Context) (Result, error) {
	failed := Result{Status: -1}
	if err := ctx.Err(); err != nil {
		return failed, err
	}
	cmd, err := c.build(ctx)
	if err != nil {
		return failed, err
	}
	result, err := c.run(ctx, cmd)
	if errors.Is(err, syscall.ENOEXEC) && c.Argv[0] != shell {
		// By tradition, a script with no #! line is the shell's.
		c.Argv = append([]string{shell, cmd.Path}, c.Argv[1:]...)
		return c.Run(ctx)
	}
	return result, err
}

func (c Command) run(ctx context.Context, cmd *exec.Cmd) (Result, error) {
	failed := Result{Status: -1}
	output, err := c.newCapture()
	if err != nil {
		return failed, err
	}
	stderr := output
	if c.SplitStderr {
		if stderr, err = c.newCapture(); err != nil {
			output.finish()
			return failed, err
		}
	}
	cmd.Stdout, cmd.Stderr = output.writer, stderr.writer

	result := failed
	if err = start(cmd); err == nil {
		result, err = c.wait(ctx, cmd)
		accounts.Forget()
	}
	result.Output = output.finish()
	if c.SplitStderr {
		result.Stderr = stderr.finish()
	}
	return result, err
}

// Output runs a command that must succeed. Otherwise the error quotes what it printed.
func (c Command) Output(ctx context.Context) (string, error) {
	result, err := c.Run(ctx)
	switch name := filepath.Base(c.Argv[0]); {
	case err != nil:
		return result.Output, fmt.Errorf("running %s: %w", name, err)
	case result.Status != 0:
		printed := strings.TrimSpace(result.Output + result.Stderr)
		return result.Output, errors.New(strings.TrimSuffix(name+" "+result.Ending()+": "+printed, ": "))
	}
	return result.Output, nil
}

func (c Command) build(ctx context.Context) (*exec.Cmd, error) {
	env := environment(c.Env)
	if c.Secret && len(c.Argv) == 3 && c.Argv[0] == shell && c.Argv[1] == "-c" {
		env = append(env, "TAUT_LINE="+c.Argv[2])
		c.Argv = Shell(`eval "unset TAUT_LINE; $TAUT_LINE"`)
	}
	program, err := locate(c.Argv[0], c.Dir, env)
	if err != nil {
		return nil, err
	}
	if c.Dir != "" {
		// A failed chdir would otherwise be reported as a missing program.
		if info, err := os.Stat(c.Dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
			return nil, fmt.Errorf("the working folder %s does not exist", c.Dir)
		}
	}
	credential, err := c.credential(ctx)
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path: program, Args: c.Argv, Env: env, Dir: c.Dir,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Credential: credential},
	}
	if c.Umask != "" {
		// The umask belongs to the whole process, so only the child may change it.
		cmd.Path = shell
		cmd.Args = append([]string{"sh", "-c", `umask "$1" && shift && exec "$@"`, "sh", c.Umask, program}, c.Argv[1:]...)
	}
	if c.Stdin != nil {
		cmd.Stdin = bytes.NewReader(c.Stdin)
		cmd.WaitDelay = killGrace
	}
	return cmd, nil
}

func (c Command) wait(ctx context.Context, cmd *exec.Cmd) (Result, error) {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("%w after %s", ErrTimeout, c.Timeout))
		defer cancel()
	}
	var err error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		err = cmd.Wait()
	}()
	select {
	case <-exited:
		if cmd.ProcessState == nil {
			return Result{Status: -1}, err
		}
		result := Result{Status: cmd.ProcessState.ExitCode()}
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			result.Signal = status.Signal()
		}
		return result, nil
	case <-ctx.Done():
		if !c.Uninterruptible {
			killGroup(cmd.Process.Pid, exited)
		}
		return Result{Status: -1}, context.Cause(ctx)
	}
}

// killGroup gives up on a process that is stuck in the kernel, which no signal can end.
func killGroup(leader int, exited <-chan struct{}) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		_ = syscall.Kill(-leader, signal)
		select {
		case <-exited:
		case <-time.After(killGrace):
		}
	}
}

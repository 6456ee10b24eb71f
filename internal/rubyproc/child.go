package rubyproc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// pipeGrace is how long a dead process's pipes are read for: something that it started may hold them open.
const pipeGrace = time.Second

// A child is one life of the subprocess.
type child struct {
	stdin   io.WriteCloser
	replies chan []byte
	output  tail
	// killed ends, with the reason, when the child dies or has to.
	killed context.Context
	kill   context.CancelCauseFunc
	exited chan struct{}
	// abandoned is closed when nobody will read replies again.
	abandoned chan struct{}
	abandon   func()
	running   sync.WaitGroup
}

func start(config Config, neededBy string) (*child, error) {
	c := &child{replies: make(chan []byte), exited: make(chan struct{}), abandoned: make(chan struct{})}
	c.abandon = sync.OnceFunc(func() { close(c.abandoned) })
	c.killed, c.kill = context.WithCancelCause(context.Background())
	c.output.flooded = func() {
		c.kill(fmt.Errorf("printed more than %d MB that was no reply, and was stopped", maxNoise>>20))
	}
	cmd, err := command(c.killed, config, neededBy)
	if err != nil {
		return nil, err
	}
	for _, file := range cmd.ExtraFiles {
		defer file.Close()
	}
	if err := c.launch(cmd, config.Reply); err != nil {
		return nil, fmt.Errorf("cannot start %s for %s: %w", config.Name, neededBy, err)
	}
	return c, nil
}

func command(ctx context.Context, config Config, neededBy string) (cmd *exec.Cmd, err error) {
	if config.Script == nil {
		cmd = exec.CommandContext(ctx, config.Command[0], config.Command[1:]...)
	} else if cmd, err = config.Script.command(ctx, neededBy); err != nil {
		return nil, err
	}
	cmd.Env = append(os.Environ(), config.Env...)
	return cmd, nil
}

func (c *child) launch(cmd *exec.Cmd, reply func([]byte) []byte) error {
	group, endGroup, err := newGroup()
	if err != nil {
		return err
	}
	stdout, stdoutWriter, err := os.Pipe()
	if err != nil {
		endGroup()
		return err
	}
	defer stdoutWriter.Close()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdoutWriter, &c.output, pipeGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	cmd.Cancel = func() error {
		endGroup()
		return cmd.Process.Kill()
	}
	if c.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		endGroup()
		return errors.Join(err, stdout.Close())
	}
	c.running.Go(func() { c.read(stdout, reply) })
	c.running.Go(func() {
		if err := cmd.Wait(); cmd.ProcessState.Success() {
			c.kill(errors.New("exited without answering"))
		} else {
			c.kill(fmt.Errorf("died (%w)", err))
		}
		endGroup()
		close(c.exited)
		_ = stdout.SetReadDeadline(time.Now().Add(pipeGrace)) // It fails if the reader is done already.
	})
	return nil
}

// newGroup makes a process group that is killed when end is called or this program dies, however it dies:
// the group's leader waits for the end of a pipe that only this program holds. The kernel's parent-death
// signal would not do, since it misses whatever a wrapper such as "sh -c" starts.
func newGroup() (id int, end func(), err error) {
	leader := exec.CommandContext(context.Background(), "/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -9 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err != nil {
		return 0, nil, err
	}
	if err := leader.Start(); err != nil {
		return 0, nil, err
	}
	return leader.Process.Pid, sync.OnceFunc(func() {
		lifeline.Close()
		_ = leader.Wait() // It always dies of its own signal.
	}), nil
}

func (c *child) read(stdout io.ReadCloser, reply func([]byte) []byte) {
	defer close(c.replies)
	defer stdout.Close()
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, 64<<10), MaxLine+len("\n"))
	for lines.Scan() {
		picked := reply(lines.Bytes())
		if picked == nil {
			_, _ = c.output.Write(append(lines.Bytes(), '\n'))
			continue
		}
		select {
		case c.replies <- append([]byte(nil), picked...):
		case <-c.abandoned:
			return
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		c.kill(fmt.Errorf("sent a line longer than the limit of %d MB, and was stopped", MaxLine>>20))
	}
}

func jsonObject(line []byte) []byte {
	if len(line) > 0 && line[0] == '{' && json.Valid(line) {
		return line
	}
	return nil
}

// reusable readies the child for another exchange, unless it has died or spoken out of turn.
func (c *child) reusable() bool {
	select {
	case <-c.killed.Done():
		return false
	case <-c.replies:
		return false
	default:
		c.output.reset()
		return true
	}
}

func (c *child) stop() {
	c.kill(errors.New("was stopped"))
	c.abandon()
	c.running.Wait()
}

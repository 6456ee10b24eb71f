package rubyproc

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"
)

// MaxLine is the longest line, in bytes, in either direction.
const MaxLine = 64 << 20

// A Conn is the subprocess for the length of one exchange.
type Conn struct {
	// Fresh says that the subprocess has just started, and so knows nothing of earlier exchanges.
	Fresh bool

	ctx      context.Context
	config   Config
	child    *child
	neededBy string
}

// Send writes a line, which must not hold a newline.
func (c *Conn) Send(line []byte) error {
	if len(line) > MaxLine {
		return fmt.Errorf("the request to %s is longer than the limit of %d MB", c.config.Name, MaxLine>>20)
	}
	defer c.watch()()
	if _, err := c.child.stdin.Write(append(line[:len(line):len(line)], '\n')); err != nil {
		return c.failure()
	}
	return nil
}

// Receive reads the next reply.
func (c *Conn) Receive() ([]byte, error) {
	defer c.watch()()
	reply, open := <-c.child.replies
	if !open {
		return nil, c.failure()
	}
	return reply, nil
}

// Output returns the end of what the subprocess has printed, other than replies, during this exchange.
func (c *Conn) Output() string { return c.child.output.String() }

// watch kills the subprocess, and so unblocks the caller, when time runs out or the context ends.
func (c *Conn) watch() (stop func()) {
	stopContext := context.AfterFunc(c.ctx, func() {
		c.child.kill(fmt.Errorf("was stopped: %w", context.Cause(c.ctx)))
	})
	if c.config.Timeout == 0 {
		return func() { stopContext() }
	}
	timer := time.AfterFunc(c.config.Timeout, func() {
		c.child.kill(fmt.Errorf("gave no answer in %s, and was stopped", c.config.Timeout))
	})
	return func() {
		stopContext()
		timer.Stop()
	}
}

// failure explains why the subprocess can no longer be talked to.
func (c *Conn) failure() error {
	// A dying process closes its pipes before its status can be had: a whole pipeGrace before, if
	// something that it started still holds its standard error.
	select {
	case <-c.child.exited:
	case <-time.After(3 * pipeGrace):
		c.child.kill(errors.New("closed its input or output"))
	}
	c.child.stop()
	cause := context.Cause(c.child.killed)
	var exit *exec.ExitError
	if c.config.Script != nil && errors.As(cause, &exit) && exit.ExitCode() == exitNoPuppet {
		return &MissingError{NeededBy: c.neededBy, Puppet: true}
	}
	if output := c.Output(); output != "" {
		return fmt.Errorf("%s %w; its last output was:\n%s", c.config.Name, cause, output)
	}
	return fmt.Errorf("%s %w", c.config.Name, cause)
}

// Package rubyproc keeps a subprocess that speaks in lines: an embedded Ruby script, or any command.
// It starts on first need, is replaced after any mishap, and never outlives this program.
package rubyproc

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Config says what to run. Give either Script or Command.
type Config struct {
	// Name is how errors speak of the process: "the Ruby sync process".
	Name    string
	Script  *Script
	Command []string
	// Env is added to this program's environment.
	Env []string
	// Timeout bounds each Send and Receive. With none, only the context does.
	Timeout time.Duration
	// Reply picks the reply out of a line of stdout, or returns nil for noise.
	// By default a reply is a line that is a JSON object.
	Reply func(line []byte) []byte
}

// A Process serves one exchange at a time. It is safe for concurrent use.
type Process struct {
	config Config
	closed context.Context
	close  context.CancelCauseFunc
	// turn holds a token while child is in use.
	turn  chan struct{}
	child *child
}

// ErrClosed ends the exchanges of a closed Process.
var ErrClosed = errors.New("it was shut down")

// New starts nothing.
func New(config Config) *Process {
	if config.Reply == nil {
		config.Reply = jsonObject
	}
	closed, cancel := context.WithCancelCause(context.Background())
	return &Process{config: config, closed: closed, close: cancel, turn: make(chan struct{}, 1)}
}

// Exchange gives talk sole use of the subprocess, which it starts if none is running. neededBy completes
// the sentence "... needs Ruby". If talk fails, the two sides may be out of step, so the subprocess is
// killed: carry a refusal that arrived as a proper reply out of talk some other way.
func (p *Process) Exchange(ctx context.Context, neededBy string, talk func(*Conn) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.closed, func() { cancel(ErrClosed) })()
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
	}
	if err := errors.Join(context.Cause(ctx), context.Cause(p.closed)); err != nil {
		return fmt.Errorf("%s was not asked: %w", p.config.Name, err)
	}
	if p.child != nil && !p.child.reusable() {
		p.stop()
	}
	fresh := p.child == nil
	if fresh {
		started, err := start(p.config, neededBy)
		if err != nil {
			return err
		}
		p.child = started
	}
	finished := false
	defer func() {
		if !finished {
			p.stop()
		}
	}()
	err := talk(&Conn{Fresh: fresh, ctx: ctx, config: p.config, child: p.child, neededBy: neededBy})
	finished = err == nil
	return err
}

// Request is an exchange of one line for one line.
func (p *Process) Request(ctx context.Context, neededBy string, line []byte) (reply []byte, err error) {
	err = p.Exchange(ctx, neededBy, func(conn *Conn) error {
		if err := conn.Send(line); err != nil {
			return err
		}
		reply, err = conn.Receive()
		return err
	})
	return reply, err
}

// Restart waits for the exchange under way and ends the subprocess. The next exchange starts another.
func (p *Process) Restart() {
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	p.stop()
}

// Close interrupts the exchange under way and ends the subprocess for good.
func (p *Process) Close() {
	p.close(ErrClosed)
	p.Restart()
}

func (p *Process) stop() {
	if p.child != nil {
		p.child.stop()
		p.child = nil
	}
}

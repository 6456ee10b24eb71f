package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/plural"
)

const (
	// On the bus, a command's pause is a lease, so that one whose holder has been killed ends at last.
	busLease        = time.Hour
	busLeaseRenewal = 5 * time.Minute
	// releasePatience keeps a frozen daemon or broker from withholding the command's exit status.
	releasePatience = 30 * time.Second
)

// The statuses that a shell gives for a command that does not start.
const (
	exitCannotRun exitStatus = 126
	exitNotFound  exitStatus = 127
)

// pauseWhile holds a pause while a command runs. The command starts only once the pause holds, and the end of
// the context matters only until then.
func (a *app) pauseWhile(ctx context.Context, scope *scopeFlags, request api.PauseRequest, argv []string) error {
	if _, err := exec.LookPath(argv[0]); err != nil {
		return a.cannotRun(err)
	}
	request.Command = filepath.Base(argv[0])
	var release func(context.Context) error
	var err error
	if scope.isOverBus() {
		release, err = a.holdOverBus(ctx, scope, request)
	} else {
		release, err = a.holdHere(ctx, request)
	}
	if err != nil {
		return fmt.Errorf("%s was not run: %w", request.Command, err)
	}
	outcome := a.runInForeground(ctx, argv)
	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), releasePatience)
	defer cancel()
	if err := release(releasing); err != nil {
		a.log.Warn(err.Error())
	}
	return outcome
}

func (a *app) cannotRun(err error) exitStatus {
	a.log.Error(err.Error())
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitNotFound
	}
	return exitCannotRun
}

func (a *app) holdHere(ctx context.Context, request api.PauseRequest) (release func(context.Context) error, err error) {
	lock, err := api.LockPause(a.vardir, request.ID)
	if err != nil {
		return nil, err
	}
	pause, err := a.pauseHere(ctx, request)
	if err != nil {
		lock.Release()
		return nil, err
	}
	a.log.Info(pause.Details())
	return func(ctx context.Context) error {
		// This alone ends the pause. Asking first only has that happen before taut pause returns.
		defer lock.Release()
		_, err := api.NewClient(a.vardir).Resume(ctx, "", request.ID)
		if err == nil || isNotRunning(err) {
			return nil
		}
		return fmt.Errorf("the pause may not have lasted until %s ended: %w", request.Command, err)
	}, nil
}

func (a *app) holdOverBus(ctx context.Context, scope *scopeFlags, request api.PauseRequest) (release func(context.Context) error, err error) {
	isLease := request.For == 0
	request.For = cmp.Or(request.For, busLease)
	pause, shown, err := a.pauseOverBus(ctx, scope, request)
	if err != nil {
		return nil, err
	}
	a.log.Info(shown.Details())
	if err := scope.use(a, func(admin *bus.Admin) error { return awaitTakenUp(ctx, admin, pause.Scope) }); err != nil {
		a.log.Warn(err.Error())
	}
	var renewals sync.WaitGroup
	renewing, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	if isLease {
		renewals.Go(func() { a.renewLease(renewing, scope, pause) })
	}
	return func(ctx context.Context) error {
		stopRenewing()
		renewals.Wait()
		err := scope.use(a, func(admin *bus.Admin) error {
			_, err := admin.EndPauses(ctx, pause.Scope, pause.ID)
			return err
		})
		if err != nil {
			return fmt.Errorf("the pause of %s stays until it expires, or is resumed with --id %s: %w", pause.Scope, pause.ID, err)
		}
		return nil
	}, nil
}

// awaitTakenUp waits a little for the daemons in a scope to say that they are paused, lest one repair what the
// command does first. One that has failed or is stale says only that, and so is given a moment instead.
func awaitTakenUp(ctx context.Context, admin *bus.Admin, scope bus.PauseScope) error {
	const poll, patience = 250 * time.Millisecond, 10 * time.Second
	for start := time.Now(); ; {
		time.Sleep(poll)
		nodes, _, err := admin.Nodes(ctx, nil)
		if err != nil {
			return fmt.Errorf("cannot tell whether the nodes have taken the pause up: %w", err)
		}
		var late []string
		for _, node := range nodes {
			isRepairing := slices.Contains([]api.NodeState{api.Converged, api.Converging, api.Drifted}, api.NodeState(node.State))
			if isRepairing && !node.Silent && !node.Noop && scope.Covers(node.Name, node.Environment) {
				late = append(late, node.Name)
			}
		}
		if len(late) == 0 {
			return nil
		}
		if time.Since(start) > patience {
			return fmt.Errorf("%s had not taken the pause up after %v; the first is %s", plural.Count(len(late), "node"), patience, late[0])
		}
	}
}

// renewLease connects anew each time, since a command may well outlast a broker.
func (a *app) renewLease(ctx context.Context, scope *scopeFlags, pause bus.Pause) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(busLeaseRenewal):
		}
		err := scope.use(a, func(admin *bus.Admin) error { return admin.ExtendPause(ctx, pause, busLease) })
		if err != nil && ctx.Err() == nil {
			a.log.Warn("could not extend the pause", zap.Error(err))
		}
		if errors.Is(err, bus.ErrResumed) {
			return
		}
	}
}

// runInForeground runs a command to its end, whatever signals come, and returns its exitStatus or nil.
func (a *app) runInForeground(ctx context.Context, argv []string) error {
	signals := make(chan os.Signal, 8)
	for _, each := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(each) { // as under nohup, which the command is to inherit
			signal.Notify(signals, each)
		}
	}
	defer signal.Stop(signals)
	if ctx.Err() != nil {
		return fmt.Errorf("%s was not run: %w", argv[0], context.Cause(ctx))
	}
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return a.cannotRun(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case received := <-signals:
			if !terminalHasSent(received) {
				_ = command.Process.Signal(received) // it fails only if the command has just ended
			}
		case err := <-ended:
			if exit, hasExited := errors.AsType[*exec.ExitError](err); hasExited {
				return statusAsInShell(exit)
			}
			return err
		}
	}
}

// terminalHasSent reports whether a signal is likely to be from a key, which reaches the command by itself.
// Many programs take a second Ctrl-C as an order to stop without clearing up.
func terminalHasSent(received os.Signal) bool {
	if received != syscall.SIGINT && received != syscall.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}

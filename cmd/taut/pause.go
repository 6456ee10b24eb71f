package main

import (
	"context"
	"errors"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon"
)

func newPauseCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause [REF] [-- COMMAND...]",
		Short: "Stop repairing a file, a resource, a class, the node or the fleet",
		Long: `Stop repairing a path, a resource, a class with all that it includes or, with no
REF, the whole node. Drift is still reported. The command returns once work in
flight has ended. The pause lasts through deploys and restarts until it expires or
is resumed, and holds taut apply too. Pauses stack: each ends by itself.

With a COMMAND, the pause lasts while that runs, and the exit status is its own.
No shell is involved.

--node, --environment and --fleet pause other nodes, and need an admin's identity
on the bus. They return once the broker has the pause.`,
		Example: `  taut pause /etc/nginx/nginx.conf --for 20m --reason 'trying a new cipher list'
  taut pause 'Class[role::database]' --for 0
  taut pause 'Service[postgresql]' -- /usr/local/bin/cold-backup
  taut pause --environment production --reason incident`,
		Args: refAndCommand,
	}
	var request api.PauseRequest
	durationFlag(cmd.Flags(), &request.For, "for", time.Hour,
		"how long the pause lasts, or with a COMMAND the longest that it may; 0 means until it is resumed")
	cmd.Flags().StringVar(&request.Reason, "reason", "", "why, for whoever reads the status")
	scope, show := addScopeFlags(cmd), addJSONFlag(cmd)
	cmd.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		if _, command := splitAtDash(cmd, args); len(command) > 0 {
			// It is for the command to decide whether a signal ends it, and how soon.
			cmd.SetContext(context.WithoutCancel(cmd.Context()))
		}
		return cmd.Root().PersistentPreRunE(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		refs, command := splitAtDash(cmd, args)
		request.ID = api.NewPauseID()
		if request.Ref, err = absoluteRef(refs); err != nil {
			return err
		}
		if len(command) > 0 {
			if !cmd.Flags().Changed("for") {
				request.For = 0
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			return a.pauseWhile(ctx, scope, request, command)
		}
		var pause api.Pause
		if scope.isOverBus() {
			_, pause, err = a.pauseOverBus(cmd.Context(), scope, request)
		} else {
			pause, err = a.pauseHere(cmd.Context(), request)
		}
		if err != nil {
			return err
		}
		return show(pause, pause.Details()+"\n")
	}
	return cmd
}

func refAndCommand(cmd *cobra.Command, args []string) error {
	refs, command := splitAtDash(cmd, args)
	switch {
	case cmd.ArgsLenAtDash() >= 0 && len(command) == 0:
		return errors.New("no command follows --")
	case len(refs) > 1:
		return errors.New("give one reference or path, and put -- before a command")
	}
	return optionalRef(cmd, refs)
}

func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}

// pauseHere asks the daemon or, with none running, leaves the pause for the next daemon or apply.
func (a *app) pauseHere(ctx context.Context, request api.PauseRequest) (api.Pause, error) {
	pause, isUnattended, err := askOrStandIn(ctx, a,
		func() (api.Pause, error) { return a.pauseThroughDaemon(ctx, request) },
		func() (api.Pause, error) { return daemon.PauseUnattended(a.vardir, a.log, request) })
	if err == nil && isUnattended {
		a.log.Warn("no daemon is running; the pause is stored, and holds the next `taut run` or `taut apply` with " + a.vardir)
	}
	switch {
	case err != nil:
	case pause.Resources == nil && pause.Target != "":
		a.log.Warn("there is no catalog in force, so it is not known whether " + pause.Target + " means anything")
	case pause.Resources != nil && *pause.Resources == 0:
		a.log.Warn(pause.Subject() + " has no resources, so the pause holds nothing yet")
	}
	return pause, err
}

// pauseThroughDaemon says what it is waiting for if that takes long, since work in flight may never end.
func (a *app) pauseThroughDaemon(ctx context.Context, request api.PauseRequest) (api.Pause, error) {
	client := api.NewClient(a.vardir)
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	go a.explainSlowPause(waiting, client, request.ID)
	pause, err := client.Pause(ctx, request)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted before work in flight had ended; `taut status` shows whether the pause is in force")
	}
	return pause, err
}

// explainSlowPause speaks once, as soon as the status has both the pause and some work that is long enough to name.
func (a *app) explainSlowPause(ctx context.Context, client *api.Client, id string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		status, err := client.Status(ctx)
		isInForce := slices.ContainsFunc(status.Pauses, func(pause api.Pause) bool { return pause.ID == id })
		var running []string
		for _, work := range status.Running {
			if work.Ref != "" {
				running = append(running, describeWork(work))
			}
		}
		if err == nil && isInForce && len(running) > 0 {
			a.log.Info("the pause is in force, and waits for its work in flight, which `taut cancel REF` ends; now running: " + strings.Join(running, "; "))
			return
		}
	}
}

// askOrStandIn asks the daemon or, if none is running, does its work. It waits while the vardir belongs to an
// apply, or to a daemon that is starting or stopping.
func askOrStandIn[T any](ctx context.Context, a *app, ask, standIn func() (T, error)) (reply T, stoodIn bool, err error) {
	const poll, longEnoughToTell = 100 * time.Millisecond, 10
	for attempt := 1; ; attempt++ {
		if reply, err = ask(); !isNotRunning(err) {
			return reply, false, err
		}
		if reply, err = standIn(); !errors.Is(err, engine.ErrVardirInUse) {
			return reply, true, err
		}
		if attempt == longEnoughToTell {
			a.log.Info("waiting for the taut that is using " + a.vardir)
		}
		select {
		case <-ctx.Done():
			return reply, false, err
		case <-time.After(poll):
		}
	}
}

func isNotRunning(err error) bool {
	_, is := errors.AsType[*api.NotRunningError](err)
	return is
}

// pauseOverBus sets a pause, and returns it as the bus has it and as it is shown.
func (a *app) pauseOverBus(ctx context.Context, scope *scopeFlags, request api.PauseRequest) (set bus.Pause, shown api.Pause, err error) {
	err = scope.use(a, func(admin *bus.Admin) (err error) {
		set, err = admin.AddPause(ctx, bus.PauseRequest{
			Scope: scope.PauseScope, ID: request.ID, Reason: request.Reason, Command: request.Command, For: request.For,
		})
		if err != nil {
			return err
		}
		shown = daemon.DescribeBusPause(set)
		// The pause stands in any case: it may be meant for a node that has yet to start.
		if shown.Nodes, err = scope.countNodes(admin); err != nil {
			a.log.Warn(err.Error())
		}
		return nil
	})
	return set, shown, err
}

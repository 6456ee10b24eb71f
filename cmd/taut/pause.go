package main

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/api"
)

// scopeFlags widen a pause or a resume from this node to an environment or the fleet.
type scopeFlags struct {
	*adminFlags
	environment string
	fleet       bool
}

func addScopeFlags(cmd *cobra.Command) *scopeFlags {
	f := &scopeFlags{adminFlags: addAdminFlags(cmd)}
	cmd.Flags().StringVar(&f.environment, "environment", "", "act on every node of the environment with this `name`, over the bus")
	cmd.Flags().BoolVar(&f.fleet, "fleet", false, "act on every node, over the bus")
	// Only the command line may widen the scope: TAUT_ENVIRONMENT and puppet.conf describe this node.
	commandLineOnly(cmd.Flags(), "environment", "fleet")
	// Arguments are checked before variables fill in the flags, so this is --bus as it was typed.
	cmd.Args = cobra.MatchAll(cmd.Args, func(*cobra.Command, []string) error {
		if flags := cmd.Flags(); flags.Changed("bus") && !flags.Changed("environment") && !f.fleet {
			return errors.New("--bus needs --environment or --fleet; without them only this node is meant")
		}
		return nil
	})
	return f
}

// overBus reports whether the scope is wider than this node.
func (f *scopeFlags) overBus(args []string) (bool, error) {
	switch named := f.cmd.Flags().Changed("environment"); {
	case named && (f.fleet || f.environment == ""):
		return false, errors.New("give either --environment with a name, or --fleet")
	case (named || f.fleet) && len(args) > 0:
		return false, errors.New("an environment or the fleet is paused whole: give no resource with it")
	default:
		return named || f.fleet, nil
	}
}

func (f *scopeFlags) subject() string {
	if f.fleet {
		return "the fleet"
	}
	return "the environment " + f.environment
}

func newPauseCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause [REF]",
		Short: "Stop repairing a resource, a class, the node or the fleet",
		Long: `Stop repairing a resource, all that a class holds or, with no REF, the whole node.
Drift is still reported. The command returns once work in flight has ended, and
the pause lasts through restarts until it expires or is resumed.

--environment and --fleet pause other nodes too, and need an admin's identity on
the bus. They return once the broker has the pause.`,
		Example: `  taut pause /etc/nginx/nginx.conf --for 20m --reason 'trying a new cipher list'
  taut pause 'Class[postgresql::server]' --for 0
  taut pause --environment production --bus tls://bus.example.com:4222 --reason incident`,
		Args: optionalRef,
	}
	var duration time.Duration
	durationFlag(cmd.Flags(), &duration, "for", time.Hour, "how long the pause lasts; 0 means until it is resumed")
	reason := cmd.Flags().String("reason", "", "why, for whoever reads the status")
	scope, show := addScopeFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		overBus, err := scope.overBus(args)
		pause := api.Pause{Target: scope.subject(), Source: api.PausedByBus, Reason: *reason}
		switch {
		case err != nil:
		case overBus:
			if duration > 0 {
				pause.Until = time.Now().Add(duration)
			}
			err = scope.use(a, func(admin *bus.Admin) error {
				return admin.SetPause(cmd.Context(), scope.environment, *reason, pause.Until)
			})
		default:
			pause, err = api.NewClient(a.vardir).Pause(cmd.Context(), strings.Join(args, ""), duration, *reason)
		}
		if err != nil {
			return err
		}
		return show(pause, pause.String()+"\n")
	}
	return cmd
}

func newResumeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [REF]",
		Short: "End a pause",
		Long: `End the pause of a resource or a class or, with no REF, every pause that was asked
for on this node. Whatever drifted meanwhile is repaired at once.`,
		Example: `  taut resume
  taut resume --fleet --bus tls://bus.example.com:4222`,
		Args: optionalRef,
	}
	scope, show := addScopeFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		overBus, err := scope.overBus(args)
		resumed := api.Resumed{Ended: []api.Pause{{Target: scope.subject(), Source: api.PausedByBus}}, Remaining: []api.Pause{}}
		switch {
		case err != nil:
		case overBus:
			err = scope.use(a, func(admin *bus.Admin) error { return admin.ClearPause(cmd.Context(), scope.environment) })
		default:
			resumed, err = api.NewClient(a.vardir).Resume(cmd.Context(), strings.Join(args, ""))
		}
		if err != nil {
			return err
		}
		return show(resumed, describeResumed(resumed))
	}
	return cmd
}

func describeResumed(resumed api.Resumed) string {
	var p page
	for _, pause := range resumed.Ended {
		p.line(0, "resumed", cmp.Or(pause.Target, "the node"))
	}
	if len(resumed.Ended) == 0 {
		p.line(0, "", "there was no such pause to end")
	}
	for _, pause := range resumed.Remaining {
		p.line(0, "still in force", pause.String())
	}
	return p.String()
}

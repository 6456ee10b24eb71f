package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon"
)

func newResumeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [REF]",
		Short: "End pauses",
		Long: `End the pauses of a path, a resource or a class or, with no REF, every pause that
was asked for on this node. --id ends just one. Whatever drifted meanwhile is
repaired at once, unless another pause still holds it.

--node, --environment and --fleet end the pauses that were set with the same flag.`,
		Example: `  taut resume /etc/nginx/nginx.conf
  taut resume --id k3vq7z2m
  taut resume --fleet`,
		Args: optionalRef,
	}
	id := cmd.Flags().String("id", "", "end only the pause with this `id`, which pause and status show")
	commandLineOnly(cmd.Flags(), "id")
	scope, show := addScopeFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := absoluteRef(args)
		var resumed api.Resumed
		switch {
		case err != nil:
		case cmd.Flags().Changed("id") && (*id == "" || ref != ""):
			err = errors.New("--id needs the id of a pause, and no reference with it")
		case scope.isOverBus():
			resumed, err = a.resumeOverBus(cmd.Context(), scope, *id)
		default:
			resumed, _, err = askOrStandIn(cmd.Context(), a,
				func() (api.Resumed, error) { return api.NewClient(a.vardir).Resume(cmd.Context(), ref, *id) },
				func() (api.Resumed, error) { return daemon.ResumeUnattended(a.vardir, a.log, ref, *id) })
		}
		if err != nil {
			return err
		}
		return show(resumed, describeResumed(resumed))
	}
	return cmd
}

func (a *app) resumeOverBus(ctx context.Context, scope *scopeFlags, id string) (resumed api.Resumed, err error) {
	err = scope.use(a, func(admin *bus.Admin) error {
		ended, err := admin.EndPauses(ctx, scope.PauseScope, id)
		if err != nil {
			return err
		}
		if len(ended) == 0 {
			if _, err := scope.countNodes(admin); err != nil {
				a.log.Warn(err.Error())
			}
		}
		remaining, faults, err := admin.Pauses(ctx)
		for _, fault := range faults {
			a.log.Warn(fault.Error())
		}
		resumed = api.Resumed{Ended: describeBusPauses(ended), Remaining: describeBusPauses(remaining)}
		return err
	})
	return resumed, err
}

func describeBusPauses(pauses []bus.Pause) []api.Pause {
	described := make([]api.Pause, len(pauses))
	for i, pause := range pauses {
		described[i] = daemon.DescribeBusPause(pause)
	}
	return described
}

func describeResumed(resumed api.Resumed) string {
	var p page
	for _, pause := range resumed.Ended {
		text := pause.Subject()
		if pause.Reason != "" {
			text += " (" + pause.Reason + ")"
		}
		p.line(0, "resumed", text)
	}
	if len(resumed.Ended) == 0 {
		p.line(0, "", "there was no such pause to end")
	}
	for _, pause := range resumed.Remaining {
		p.line(0, "still in force", pause.Details())
	}
	return p.String()
}

package main

import (
	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/api"
)

func newCancelCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel REF",
		Short: "End work in flight, as a failure",
		Long: `End the work that is under way on a resource, or on all that a class holds. A command
is killed with its children. It, or any refresh, is then a fault until "taut retry" or
a new declaration. Other work is tried again after a back-off. dpkg and useradd are
left to finish, since stopping them does harm; taut only stops waiting for them.

The exit status is 0 once the work has ended, and if there was none.`,
		Example: "  taut cancel 'Exec[migrate]'",
		Args:    cobra.MatchAll(cobra.ExactArgs(1), optionalRef),
	}
	show := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := absoluteRef(args)
		if err != nil {
			return err
		}
		cancelled, err := api.NewClient(a.vardir).Cancel(cmd.Context(), ref)
		if err != nil {
			return err
		}
		if len(cancelled.Work) == 0 {
			a.log.Warn("nothing is running for " + args[0])
		}
		var p page
		for _, work := range cancelled.Work {
			p.line(0, "cancelled", describeWork(work))
		}
		return show(cancelled, p.String())
	}
	return cmd
}

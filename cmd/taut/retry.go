package main

import (
	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/plural"
)

func newRetryCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry [REF]",
		Short: "Try again now whatever is failing or backing off",
		Long: `End the back-off of a resource, of all that a class holds or, with no REF, of every
resource, and check them now. A refresh command that failed is run again. With no REF,
it also ends the fault of a damaged journal.`,
		Example: "  taut retry 'Exec[migrate]' && taut wait",
		Args:    optionalRef,
	}
	show := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := absoluteRef(args)
		if err != nil {
			return err
		}
		retried, err := api.NewClient(a.vardir).Retry(cmd.Context(), ref)
		if err != nil {
			return err
		}
		text := "retrying " + plural.Count(retried.Troubled, "resource") + "\n"
		if retried.JournalAccepted {
			text += "the damaged journal is no longer a fault\n"
		}
		return show(retried, text)
	}
	return cmd
}

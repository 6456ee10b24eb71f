package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/plural"
)

func newWaitCommand(a *app) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait",
		Short: "Wait for the daemon to appear and settle",
		Long: `Wait for the daemon to appear, compile its current inputs and do all that it can.

The exit status is 0 if there is then no fault, and 1 if there is one or time runs
out. What a pause, noop or a long grace leaves undone is no fault, but gets a warning.`,
		Example: "  git pull && taut wait --timeout 5m",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			outcome, err := api.NewClient(a.vardir).Wait(cmd.Context(), timeout)
			switch {
			case err != nil:
				return err
			case !outcome.Settled:
				return fmt.Errorf("not settled after %v:%s", timeout, listSome(append(outcome.Faults, outcome.Pending...)))
			case len(outcome.Faults) > 0:
				return fmt.Errorf("%s:%s", plural.Count(len(outcome.Faults), "fault"), listSome(outcome.Faults))
			case len(outcome.Undone) > 0:
				a.log.Warn(plural.Count(len(outcome.Undone), "resource") + " left out of sync:" + listSome(outcome.Undone))
			}
			return nil
		},
	}
	durationFlag(cmd.Flags(), &timeout, "timeout", time.Minute, "how long to wait")
	return cmd
}

// listSome puts the first few items on indented lines of their own.
func listSome(items []string) string {
	const most = 20
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.ReplaceAll("\n"+strings.Join(items, "\n"), "\n", "\n  ")
}

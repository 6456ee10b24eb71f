package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/api"
)

func newWaitCommand(a *app) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait",
		Short: "Wait for the daemon to appear and settle",
		Long: `Wait for the daemon to appear, compile its current inputs and do all that it can.
If the daemon is restarted meanwhile, the wait carries on, within the one timeout.

The exit status is 0 if there is then no fault, and 1 if there is one or time runs
out. What a pause, noop or a long grace leaves undone is no fault, but gets a warning.`,
		Example: "  git pull && taut wait --timeout 5m",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			outcome, err := api.NewClient(a.vardir).Wait(cmd.Context(), timeout)
			if err != nil {
				return err
			}
			return a.judge(outcome, timeout)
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

package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/daemon"
	"github.com/tautcm/taut/internal/plural"
)

// The bits of the exit status under --detailed-exitcodes.
const (
	exitChanged exitStatus = 2
	exitFailed  exitStatus = 4
)

func newApplyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply [MANIFEST]",
		Short: "Converge the machine once",
		Long: `Converge the machine once, as puppet apply does.

The exit status is 1 if nothing could be applied, and otherwise 0. With
--detailed-exitcodes it is 2 for changes, 4 for failures, and 6 for both.

What is paused is left as it is, with a warning. That is no failure.`,
		Example: `  taut apply site.pp
  taut apply --noop --show_diff -e 'file { "/etc/motd": content => "hello\n" }'
  taut apply --catalog catalog.json --detailed-exitcodes`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := addEnforceFlags(cmd)
	detailed := cmd.Flags().Bool("detailed-exitcodes", false, "exit 2 if anything changed, 4 if anything failed, 6 if both")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := flags.daemonConfig(a, args)
		if err != nil {
			return err
		}
		if a.console.isTerminal {
			config.Progress = a.console.showProgress
		}
		report, err := daemon.Apply(cmd.Context(), config)
		a.console.endProgress()
		if err != nil {
			return err
		}
		a.log.Info(summarize(report))
		if status := detailedStatus(report); *detailed && status != 0 {
			return status
		}
		return nil
	}
	return cmd
}

func detailedStatus(report daemon.Report) exitStatus {
	var status exitStatus
	if report.Changed+report.Refreshed > 0 {
		status |= exitChanged
	}
	if report.Failed > 0 {
		status |= exitFailed
	}
	return status
}

func summarize(report daemon.Report) string {
	var parts []string
	for _, part := range []struct {
		count int
		label string
	}{
		{report.Changed, "changed"}, {report.Refreshed, "refreshed"}, {report.WouldChange, "would change"},
		{report.Failed, "failed"}, {report.Blocked, "not applied"}, {report.Paused, "held by a pause"},
	} {
		if part.count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.count, part.label))
		}
	}
	if parts == nil {
		parts = []string{"nothing to change"}
	}
	return fmt.Sprintf("%s in %v: %s", plural.Count(report.Resources, "resource"), report.Duration.Round(time.Millisecond), strings.Join(parts, ", "))
}

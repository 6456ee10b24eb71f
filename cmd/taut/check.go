package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/plural"
)

func newCheckCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [REF]",
		Short: "Check and repair now, with no grace",
		Long: `Check a resource, all that a class holds or, with no REF, every resource, and repair
any drift at once. Pauses, noop and schedules still hold, and a command that has no
guard is not run.

It prints the changes that were made. The exit status is 0 if those resources then
have no fault, and 1 if one has or time runs out.`,
		Example: `  taut check 'Service[nginx]'
  taut check /etc/motd`,
		Args: optionalRef,
	}
	var timeout time.Duration
	durationFlag(cmd.Flags(), &timeout, "timeout", 5*time.Minute, "how long to wait; the repairs go on after that")
	show := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := absoluteRef(args)
		if err != nil {
			return err
		}
		checked, err := api.NewClient(a.vardir).Check(cmd.Context(), ref, timeout)
		if err != nil {
			return err
		}
		if err := show(checked, describeChecked(checked)); err != nil {
			return err
		}
		return a.judge(checked.Outcome, timeout)
	}
	return cmd
}

func describeChecked(checked api.Checked) string {
	var p page
	for _, event := range checked.Changes {
		p.line(0, "", event.Resource+": "+event.Message)
	}
	if checked.Settled {
		p.line(0, "", "checked "+plural.Count(checked.Resources, "resource")+", and made "+plural.Count(len(checked.Changes), "change"))
	}
	return p.String()
}

// judge gives the error of a wait that ended badly, and warns of what was left undone.
func (a *app) judge(outcome api.Outcome, timeout time.Duration) error {
	switch {
	case !outcome.Settled:
		return fmt.Errorf("not settled after %v:%s", timeout, listSome(append(outcome.Faults, outcome.Pending...)))
	case len(outcome.Faults) > 0:
		return fmt.Errorf("%s:%s", plural.Count(len(outcome.Faults), "fault"), listSome(outcome.Faults))
	case len(outcome.Undone) > 0:
		a.log.Warn(plural.Count(len(outcome.Undone), "resource") + " left out of sync:" + listSome(outcome.Undone))
	}
	return nil
}

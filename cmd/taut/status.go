package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/api"
)

// The exit statuses of a monitoring plugin.
const (
	checkWarning  exitStatus = 1
	checkCritical exitStatus = 2
	checkUnknown  exitStatus = 3
)

// statusPatience makes a frozen daemon an unknown, not a check that hangs.
const statusPatience = 10 * time.Second

func newStatusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how the daemon stands",
		Long: `Show the daemon's state, its catalog, work that has run for over 5 s, and each
resource that needs attention.

The exit status is that of a monitoring plugin:
  0  converged
  1  converging, paused, or drifted under noop
  2  failed, or stale: the catalog is not that of the current code and data
  3  no daemon answered`,
		Example: `  taut status
  taut status --json | jq -r '.resources[] | select(.state == "failed") | .ref'`,
		Args: cobra.NoArgs,
	}
	show := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), statusPatience)
		defer cancel()
		status, err := api.NewClient(a.vardir).Status(ctx)
		if err == nil {
			err = show(status, describeStatus(status))
		}
		switch {
		case err != nil:
			a.log.Error(err.Error())
			return checkUnknown
		case status.State == api.Converged:
			return nil
		case status.State == api.Failed || status.State == api.Stale:
			return checkCritical
		}
		return checkWarning
	}
	return cmd
}

func describeStatus(status api.Status) string {
	var counts []string
	for _, state := range slices.Sorted(maps.Keys(status.Counts)) {
		counts = append(counts, fmt.Sprintf("%d %s", status.Counts[state], spaced(state)))
	}
	if counts == nil {
		counts = []string{"no resources"}
	}
	var p page
	p.line(0, string(status.State), strings.Join(counts, ", "))
	if catalog := status.Catalog; catalog != nil {
		p.line(0, "catalog", fmt.Sprintf("version %s of %s, compiled %s", catalog.Version, catalog.Environment, ago(catalog.CompiledAt)))
		p.line(0, "revision", api.ShortID(catalog.Revision))
	} else {
		p.line(0, "catalog", "none yet")
	}
	if status.Noop {
		p.line(0, "mode", "noop: drift is reported, not repaired")
	}
	if status.Bus != nil {
		p.line(0, "bus", fmt.Sprintf("%s; exports %d, collects %d", status.Bus.State, status.Bus.Exports, status.Bus.Collected))
	}
	p.watchCounts(status)
	for _, work := range status.Running {
		p.line(0, "running", describeWork(work))
	}
	if status.Trial != nil {
		p.line(0, "trial", status.Trial.String()+"; `taut reload --end-trial` returns now")
	}
	if !slices.Contains(status.Faults, status.DeferredReload) {
		p.line(0, "reload waits", status.DeferredReload)
	}
	p.line(0, "repairs wait", status.Hold)
	for _, pause := range status.Pauses {
		p.line(0, "pause", pause.Details())
	}
	for _, fault := range status.Faults {
		p.line(0, "fault", fault)
	}
	for _, notice := range status.Notices {
		p.line(0, "notice", notice)
	}
	for _, r := range status.Resources {
		if isOnlyPolled(r) {
			continue
		}
		p.WriteString("\n")
		p.line(0, "", r.Ref)
		p.standing(r)
	}
	return p.String()
}

func describeWork(work api.Work) string {
	doing := fmt.Sprintf("%s for %v", work.Doing, max(time.Since(work.Since), 0).Truncate(time.Second))
	if work.Ref == "" {
		return doing
	}
	return work.Ref + ", " + doing
}

// standing adds how a resource stands.
func (p *page) standing(r api.ResourceStatus) {
	p.line(1, "state", spaced(r.State))
	p.line(1, "reason", r.Reason)
	if wait := time.Until(r.RetryAt); wait > 0 {
		p.line(1, "next try", "in "+(wait+time.Second-1).Truncate(time.Second).String())
	}
	for _, drift := range r.Drift {
		p.line(1, "drift", drift)
	}
	if r.RefreshOwed {
		p.line(1, "refresh", "owed")
	}
	p.blindness(r)
}

func spaced(word string) string { return strings.ReplaceAll(word, "_", " ") }

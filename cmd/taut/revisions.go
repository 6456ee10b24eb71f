package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/plural"
)

func newRevisionsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revisions",
		Short:   "List the revisions that the node keeps",
		Long:    "List the last five revisions, newest first, and mark the one in force.",
		Example: `  taut revisions --json | jq -r '.[] | select(.in_force) | .id'`,
		Args:    cobra.NoArgs,
	}
	show := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		revisions, err := api.NewClient(a.vardir).Revisions(cmd.Context())
		if err != nil {
			return err
		}
		return show(revisions, describeRevisions(revisions))
	}
	return cmd
}

func describeRevisions(revisions []api.Revision) string {
	rows := [][]string{{"SERIAL", "ID", "ENVIRONMENT", "ARRIVED", "STATE"}}
	for _, r := range revisions {
		state := "kept"
		if r.InForce {
			state = "in force"
		}
		rows = append(rows, []string{strconv.Itoa(r.Serial), api.ShortID(r.ID), r.Environment, r.CreatedAt.Local().Format(time.DateTime), state})
	}
	var text strings.Builder
	_ = printTable(&text, rows) // a builder takes everything
	return text.String()
}

func newRevertCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revert",
		Short: "Enforce the revision before the one in force",
		Long: `Enforce the revision before the one in force, with its own code, data and module
files. That lasts, across restarts, until a revision with another id is deployed or
taut reload --now is run. Meanwhile the node shows as stale.

It is no undo. What only the newer revision declared is left as it is, and listed.`,
		Example: "  taut revert",
		Args:    cobra.NoArgs,
	}
	show := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		reverted, err := api.NewClient(a.vardir).Revert(cmd.Context())
		if err != nil {
			return err
		}
		return show(reverted, describeReverted(reverted))
	}
	return cmd
}

func describeReverted(reverted api.Reverted) string {
	var text strings.Builder
	fmt.Fprintf(&text, "reverted from %s (serial %d) to %s (serial %d)\n",
		api.ShortID(reverted.From.ID), reverted.From.Serial, api.ShortID(reverted.To.ID), reverted.To.Serial)
	if len(reverted.Left) > 0 {
		fmt.Fprintf(&text, "%s no longer managed, and left untouched:\n", plural.Count(len(reverted.Left), "resource"))
	}
	for _, ref := range reverted.Left {
		text.WriteString("  " + ref + "\n")
	}
	return text.String()
}

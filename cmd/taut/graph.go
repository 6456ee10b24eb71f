package main

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon"
	"github.com/tautcm/taut/graph"
)

func newGraphCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "graph [MANIFEST]",
		Short: "Draw the graph of some code, or of the running daemon",
		Long: `Draw the dependency graph of a manifest, -e, --catalog or --environment. With none
of those, draw that of the running daemon, with the state of each node.`,
		Example: `  taut graph site.pp | dot -Tsvg >site.svg
  taut graph --by class --format mermaid`,
		Args: cobra.MaximumNArgs(1),
	}
	var format, by string
	choiceFlag(cmd.Flags(), &format, "format", "the language to draw in", "dot", "mermaid", "json")
	choiceFlag(cmd.Flags(), &by, "by", "draw a node for each resource, or for each class", "resource", "class")
	asJSON := cmd.Flags().Bool("json", false, "the same as --format json")
	input := addPlanFlags(cmd)
	// PreRun would be too late: by then variables count as given.
	namesInput := false
	cmd.Args = cobra.MatchAll(cmd.Args, func(cmd *cobra.Command, args []string) error {
		namesInput = len(args) > 0 || slices.ContainsFunc([]string{"catalog", "execute", "environment", "environmentpath"}, cmd.Flags().Changed)
		return nil
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var drawing graph.Drawing
		config, err := input.daemonConfig(a, args)
		if !namesInput {
			drawing, err = api.NewClient(a.vardir).Draw(cmd.Context(), by == "class")
		} else if err == nil {
			drawing, err = daemon.Draw(cmd.Context(), config, by == "class")
		}
		switch {
		case err != nil:
		case *asJSON || format == "json":
			err = printJSON(cmd.OutOrStdout(), drawing)
		case format == "mermaid":
			_, err = io.WriteString(cmd.OutOrStdout(), drawing.Mermaid())
		default:
			_, err = io.WriteString(cmd.OutOrStdout(), drawing.DOT())
		}
		return err
	}
	return cmd
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
)

func newNodesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "nodes",
		Short:   "List the nodes on the bus",
		Example: "  taut nodes --bus tls://bus.example.com --environment production --class role::web",
		Args:    cobra.NoArgs,
	}
	flags := addListingFlags(cmd)
	class := cmd.Flags().String("class", "", "show only nodes that have this `class`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return flags.use(a, func(admin *bus.Admin) error {
			nodes, faults, err := admin.Nodes(cmd.Context(), flags.environments())
			if err != nil {
				return err
			}
			shown, rows := []bus.Node{}, [][]string{{"NODE", "ENVIRONMENT", "STATE", "HEARD", "CATALOG", "FAULTS"}}
			for _, node := range nodes {
				if *class != "" && !slices.Contains(node.Classes, strings.ToLower(strings.TrimPrefix(*class, "::"))) {
					continue
				}
				node.Classes, node.Faults = append([]string{}, node.Classes...), append([]string{}, node.Faults...)
				shown = append(shown, node)
				rows = append(rows, []string{
					node.Name, cmp.Or(node.Environment, "unknown"), node.State, ago(node.Heard), cmp.Or(node.CatalogVersion, "-"), firstFault(node.Faults),
				})
			}
			return flags.print(shown, rows, faults)
		})
	}
	cmd.AddCommand(newRetireCommand(a))
	return cmd
}

func firstFault(faults []string) string {
	if len(faults) == 0 {
		return "-"
	}
	line, _, _ := strings.Cut(faults[0], "\n")
	if len(faults) > 1 {
		line += fmt.Sprintf(" (and %d more)", len(faults)-1)
	}
	return line
}

func newRetireCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retire NAME...",
		Short: "Withdraw everything that a node exports",
		Long: `Withdraw everything that a node exports, and take it off the list of nodes.
Stop the node first: one that still runs comes back with its next heartbeat.
A daemon that was heard in the last two minutes and has not stopped gets a warning.
The case of a name matters only where two nodes differ in nothing else.`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := addAdminFlags(cmd)
	force := cmd.Flags().Bool("force", false, "retire a node that the broker does not know, as after a wipe")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		return flags.use(a, func(admin *bus.Admin) error {
			for _, name := range names {
				report, err := admin.Retire(cmd.Context(), name, *force)
				if errors.Is(err, bus.ErrUnknownNode) {
					return fmt.Errorf("%s: %w; see `taut nodes`, or give --force if collectors still hold it after a wipe", name, err)
				}
				if err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), "retired", printable(name))
				if report.Running {
					a.log.Warn(fmt.Sprintf("%s was running %s ago; if it still is, it comes back with its next heartbeat or when it stops, "+
						"so stop it and retire it again", printable(name), report.Silence.Round(time.Second)))
				}
				for _, other := range report.Spared {
					a.log.Warn(printable(other) + " is another node, and stays; give that spelling to retire it")
				}
			}
			return nil
		})
	}
	return cmd
}

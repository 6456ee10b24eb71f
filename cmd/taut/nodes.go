package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/suggest"
)

func newNodesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nodes",
		Short: "List the nodes on the bus",
		Long: `List the nodes on the bus, each with the state that it last reported.
A daemon that has missed three heartbeats, which takes three minutes, is silent,
also if it was stopped. A node that runs apply never is.`,
		Example: "  taut nodes --bus tls://bus.example.com --environment production --class role::web",
		Args:    cobra.NoArgs,
	}
	flags := addListingFlags(cmd)
	class := cmd.Flags().String("class", "", "show only nodes that have this `class`")
	check := cmd.Flags().Bool("check", false, "exit 2 if any listed node is silent, stale or failed")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return flags.use(a, func(admin *bus.Admin) error {
			nodes, faults, err := admin.Nodes(cmd.Context(), flags.environments())
			if err != nil {
				return err
			}
			names, err := admin.Names(cmd.Context())
			if err != nil {
				return err
			}
			className := strings.ToLower(strings.TrimPrefix(*class, "::"))
			shown, classes := []bus.Node{}, map[string]bool{}
			for _, node := range nodes {
				names.Environments = append(names.Environments, node.Environment)
				for _, name := range node.Classes {
					classes[name] = true
				}
				if className == "" || slices.Contains(node.Classes, className) {
					node.Classes, node.Faults = append([]string{}, node.Classes...), append([]string{}, node.Faults...)
					shown = append(shown, node)
				}
			}
			misses := flags.checkEnvironments(names.Environments)
			if len(nodes) > 0 || errors.Join(misses...) == nil {
				misses = append(misses, checkKnown("node with class", className, slices.Collect(maps.Keys(classes))))
			}
			if *check {
				// A misspelt filter must not pass for a healthy fleet.
				faults = append(faults, misses...)
			} else {
				warnOfMisses(a, misses)
			}
			err = flags.print(shown, nodeRows(shown), faults)
			if *check && slices.ContainsFunc(shown, isUnhealthy) {
				if err != nil {
					a.log.Error(err.Error())
				}
				return checkCritical
			}
			return err
		})
	}
	cmd.AddCommand(newRetireCommand(a))
	return cmd
}

func isUnhealthy(node bus.Node) bool {
	return node.Silent || node.State == string(api.Stale) || node.State == string(api.Failed)
}

func nodeRows(nodes []bus.Node) [][]string {
	rows := [][]string{{"NODE", "ENVIRONMENT", "STATE", "HEARD", "CATALOG", "FAULTS"}}
	for _, node := range nodes {
		state, heard := cmp.Or(node.State, "-"), "-"
		switch {
		case node.Silent && state == "stopped":
			state += ", silent"
		case node.Silent:
			state = "silent, was " + state
		}
		if node.Noop {
			state += " (noop)"
		}
		if node.HeardSecondsAgo != nil {
			heard = describeAge(time.Duration(*node.HeardSecondsAgo) * time.Second)
		}
		rows = append(rows, []string{
			node.Name, cmp.Or(node.Environment, unknownEnvironment), state, heard, cmp.Or(node.CatalogVersion, "-"), firstFault(node.Faults),
		})
	}
	return rows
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
					return explainUnknownNode(cmd.Context(), admin, name)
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

func explainUnknownNode(ctx context.Context, admin *bus.Admin, name string) error {
	names, _ := admin.Names(ctx) // without them, there is only no hint
	hint := suggest.Hint(name, names.Nodes)
	if hint == "" {
		hint = "; see `taut nodes`."
	}
	return fmt.Errorf("%s: %w%s If collectors still hold it after a wipe, give --force", printable(name), bus.ErrUnknownNode, printable(hint))
}

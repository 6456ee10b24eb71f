package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
)

// scopeFlags turn a pause or a resume from this node to another, an environment or the fleet.
type scopeFlags struct {
	*adminFlags
	bus.PauseScope
	fleet bool
}

var scopeFlagNames = []string{"node", "environment", "fleet"}

func addScopeFlags(cmd *cobra.Command) *scopeFlags {
	f := &scopeFlags{adminFlags: addAdminFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.Node, "node", "", "act on the node with this `certname`, over the bus")
	flags.StringVar(&f.Environment, "environment", "", "act on every node of the environment with this `name`, over the bus")
	flags.BoolVar(&f.fleet, "fleet", false, "act on every node, over the bus")
	// Only the command line may widen the scope: TAUT_ENVIRONMENT and puppet.conf describe this node.
	commandLineOnly(flags, scopeFlagNames...)
	// Arguments are checked before variables fill in the flags, so this sees --bus as it was typed.
	cmd.Args = cobra.MatchAll(cmd.Args, f.check)
	return f
}

func (f *scopeFlags) check(cmd *cobra.Command, args []string) error {
	flags := cmd.Flags()
	given := slices.DeleteFunc(slices.Clone(scopeFlagNames), func(name string) bool {
		return !flags.Changed(name) || name == "fleet" && !f.fleet
	})
	refs, _ := splitAtDash(cmd, args)
	switch {
	case len(given) == 0 && flags.Changed("bus"):
		return errors.New("--bus needs --environment or --fleet, or --node; without them only this node is meant")
	case len(given) == 0:
		return nil
	case len(given) > 1:
		return errors.New("give only one of --node, --environment and --fleet")
	case !f.isOverBus():
		return fmt.Errorf("--%s needs a name", given[0])
	case len(refs) > 0:
		return fmt.Errorf("%s is paused whole: give no resource with it", f.PauseScope)
	}
	return nil
}

// isOverBus reports whether the scope is other than this node.
func (f *scopeFlags) isOverBus() bool { return f.fleet || f.PauseScope != bus.PauseScope{} }

// countNodes says how many nodes are in the scope. If none is, the error suggests the near miss.
// It leaves out those from which the policy may hide the scope's pauses, and the error then names them.
func (f *scopeFlags) countNodes(admin *bus.Admin) (*int, error) {
	nodes, _, err := admin.Nodes(f.cmd.Context(), nil)
	if err != nil {
		return nil, fmt.Errorf("cannot tell which nodes are in %s: %w", f.PauseScope, err)
	}
	// An import is only a record, and no taut runs there.
	nodes = slices.DeleteFunc(nodes, func(node bus.Node) bool { return node.State == "imported" })
	nodes, err = matchNodes(nodes, f.Node, f.Environment)
	names := map[string]bool{}
	var barred []string
	for _, node := range nodes {
		if node.Barred && f.Environment != "" {
			barred = append(barred, node.Name)
		} else {
			names[node.Name] = true
		}
	}
	if len(barred) > 0 {
		err = fmt.Errorf("a pause of %s may not hold %s, which the broker's policy keeps out of it; use --node or --fleet",
			f.PauseScope, strings.Join(barred, ", "))
	}
	return new(len(names)), err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/plural"
)

// defaultSplayLimit keeps a fleet from restarting its services in the same second, and is still short enough
// for a deploy hook.
const defaultSplayLimit = 10 * time.Second

// reloadFlags choose between a reload of this node, a trial on it, and a reload of other nodes.
type reloadFlags struct {
	*adminFlags
	now, endTrial, fleet bool
	environment, node    string
	length, splayLimit   time.Duration
}

func newReloadCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reload",
		Short: "Compile what is deployed, here or on other nodes, or try a branch",
		Long: `Gather facts and compile what is deployed on this node, as SIGHUP does. The command
returns once that revision is in force, and taut wait then waits for it to be applied.
The exit status is 1, with the reason, if the revision in force stays: the code does
not compile, the deploy looks unfinished, or it was reverted. --now passes over the
last two.

--environment WITH --for tries that environment on THIS node. The node returns to
its own when the time is up, or on --end-trial. If the environment does not compile,
nothing changes.

--environment WITHOUT --for, --node and --fleet ask OTHER nodes to reload, over the
bus, and need an admin's identity. Each node waits for a random time up to
--splaylimit. The command does not wait for them; taut nodes shows how they fare.`,
		Example: `  taut reload && taut wait
  taut reload --environment new_ciphers --for 1h    # try a branch on this node
  taut reload --end-trial
  taut reload --environment production              # reload every node of production
  taut reload --fleet --splaylimit 5m`,
		Args: cobra.NoArgs,
	}
	f, flags := &reloadFlags{adminFlags: addAdminFlags(cmd)}, cmd.Flags()
	flags.BoolVar(&f.now, "now", false, "compile even a deploy that looks unfinished, and end a revert")
	flags.StringVar(&f.environment, "environment", "", "with --for, try the environment of this `name` here; without, reload all its nodes")
	durationFlag(flags, &f.length, "for", 0, "how long this node tries --environment")
	flags.BoolVar(&f.endTrial, "end-trial", false, "return this node to its own environment now")
	flags.StringVar(&f.node, "node", "", "reload the node of this `name`, over the bus")
	flags.BoolVar(&f.fleet, "fleet", false, "reload every node, over the bus")
	durationFlag(flags, &f.splayLimit, "splaylimit", defaultSplayLimit, "the longest that each node waits before it reloads; a --node waits only if this is given")
	// Only the command line says what is meant: TAUT_ENVIRONMENT and puppet.conf describe this node.
	commandLineOnly(flags, "now", "environment", "for", "end-trial", "node", "fleet")
	// Arguments are checked before variables fill in the flags, so this sees them as they were typed.
	cmd.Args = cobra.MatchAll(cmd.Args, func(*cobra.Command, []string) error { return f.check() })
	show := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.isOverBus() {
			var asked api.ReloadAsked
			err := f.use(a, func(admin *bus.Admin) (err error) {
				asked, err = f.askOthers(a, admin)
				return err
			})
			if err != nil {
				return fmt.Errorf("%w%s", err, f.trialHint())
			}
			return show(asked, f.describeAsked(asked))
		}
		reloaded, err := f.reloadHere(cmd.Context(), api.NewClient(a.vardir))
		if err != nil {
			return err
		}
		for _, warning := range reloaded.Warnings {
			a.log.Warn(warning)
		}
		return show(reloaded, f.describeReloaded(reloaded))
	}
	return cmd
}

// given lists those of the flags that have been set.
func (f *reloadFlags) given(names ...string) (set []string) {
	for _, name := range names {
		if f.cmd.Flags().Changed(name) {
			set = append(set, "--"+name)
		}
	}
	return set
}

func (f *reloadFlags) isTrial() bool { return f.given("for") != nil }

func (f *reloadFlags) isOverBus() bool {
	return f.fleet || f.node != "" || f.environment != "" && !f.isTrial()
}

// check refuses the mixtures that have no one meaning.
func (f *reloadFlags) check() error {
	modes := f.given("environment", "node", "fleet", "end-trial")
	busFlags := f.given("bus", "certname", "ssldir", "bus-insecure", "splaylimit")
	switch {
	case f.given("environment") != nil && f.environment == "", f.given("node") != nil && f.node == "":
		return errors.New("the name is empty; leave out --environment and --node to reload only this node")
	case f.isTrial() && (f.node != "" || f.fleet):
		return errors.New("--for tries an environment on this node alone, and does not go with --node or --fleet; run it on the node itself")
	case len(modes) > 1:
		return fmt.Errorf("give only one of %s", strings.Join(modes, " and "))
	case f.isTrial() && f.environment == "":
		return errors.New("--for says how long to try an environment on this node; name one with --environment")
	case f.isTrial() && f.length == 0:
		return errors.New("a trial must end, so --for cannot be 0; to move the node for good, set environment in puppet.conf")
	case f.isTrial() && busFlags != nil:
		return fmt.Errorf("--for tries an environment on this node alone, so %s does not apply; "+
			"leave out --for to reload every node of that environment", busFlags[0])
	case !f.isOverBus() && busFlags != nil:
		return fmt.Errorf("%s needs --node, --environment or --fleet; without them only this node is meant", busFlags[0])
	case f.isOverBus() && f.now:
		return errors.New("--now passes over this node's own checks, and cannot be sent to other nodes")
	}
	return nil
}

func (f *reloadFlags) reloadHere(ctx context.Context, daemon *api.Client) (api.Reloaded, error) {
	switch {
	case f.isTrial():
		return daemon.Try(ctx, f.environment, f.length, f.now)
	case f.endTrial:
		return daemon.EndTrial(ctx, f.now)
	}
	return daemon.Reload(ctx, f.now)
}

func (f *reloadFlags) describeReloaded(reloaded api.Reloaded) string {
	inForce := "revision " + api.ShortID(reloaded.Revision) + " is in force\n"
	switch {
	case reloaded.Trial != nil:
		return inForce + "this node is " + reloaded.Trial.String() + "; `taut reload --end-trial` returns now\n"
	case reloaded.EndedTrial != nil:
		return "the trial of " + reloaded.EndedTrial.Environment + " has ended, and this node is back in " + reloaded.Environment + "\n" + inForce
	case f.endTrial:
		return "no trial was under way\n" + inForce
	}
	return inForce
}

// trialHint is for whoever meant a trial, and left out --for.
func (f *reloadFlags) trialHint() string {
	if f.environment == "" {
		return ""
	}
	return "\nwithout --for, --environment reloads that environment's nodes over the bus; to try it on this node, add --for 1h"
}

func (f *reloadFlags) askOthers(a *app, admin *bus.Admin) (api.ReloadAsked, error) {
	ctx := f.cmd.Context()
	if f.node != "" && f.given("splaylimit") == nil {
		f.splayLimit = 0
	}
	asked := api.ReloadAsked{Nodes: []string{}, Unreached: []string{}, SplayLimit: f.splayLimit.Seconds()}
	// It is sent even if no node seems to be meant: after a wipe, nodes listen before they are listed.
	if err := admin.AskReload(ctx, bus.Reload{Environment: f.environment, Node: f.node, Splay: f.splayLimit}); err != nil {
		return asked, err
	}
	all, _, err := admin.Nodes(ctx, nil) // `taut nodes` tells of records that cannot be read
	if err != nil {
		return asked, fmt.Errorf("the reload has been asked for, but the nodes cannot be listed: %w", err)
	}
	meant, noMatch := matchNodes(all, f.node, f.environment)
	for _, node := range meant {
		switch {
		case node.OneShot || node.State == "imported":
		case node.Silent || node.State == "stopped":
			asked.Unreached = append(asked.Unreached, node.Name)
		default:
			asked.Nodes = append(asked.Nodes, node.Name)
		}
	}
	if len(asked.Unreached) > 0 {
		a.log.Warn(plural.Count(len(asked.Unreached), "node") + " silent or stopped, and not counted:" + listSome(asked.Unreached))
	}
	switch {
	case noMatch != nil:
		a.log.Warn("no node will reload: " + noMatch.Error() + f.trialHint())
	case len(asked.Nodes) == 0:
		a.log.Warn("no node will reload: none of those meant is running a daemon" + f.trialHint())
	}
	return asked, nil
}

func (f *reloadFlags) describeAsked(asked api.ReloadAsked) string {
	text := "asked " + plural.Count(len(asked.Nodes), "node")
	if f.environment != "" {
		text += " of the environment " + f.environment
	}
	text += " to reload"
	if len(asked.Nodes) > 0 && f.splayLimit > 0 {
		text += ", within " + f.splayLimit.String()
	}
	return text + "\n"
}

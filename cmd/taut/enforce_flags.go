package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tautcm/taut/engine/daemon"
	"github.com/tautcm/taut/engine/plan"
)

// enforceFlags are the flags that apply and run share.
type enforceFlags struct {
	config  daemon.Config
	code    *codeFlags
	cluster *clusterFlags
}

// addPlanFlags adds those that decide what the plan is, but not how it is enforced.
func addPlanFlags(cmd *cobra.Command) *enforceFlags {
	f, flags := &enforceFlags{}, cmd.Flags()
	flags.StringVar(&f.config.Input.CatalogFile, "catalog", "", "enforce this catalog `file` that Puppet or taut compiled; - is standard input")
	f.code = addInputFlags(cmd)
	flags.String("fileserverconfig", "", "the `file` that defines mounts for puppet:/// sources")
	flags.StringVar(&f.config.SyncCommand, "sync-command", "", "sync types that have no native provider through this `command`, which speaks the line protocol")
	durationFlag(flags, &f.config.SyncTimeout, "sync-timeout", 0, "how long Puppet may take over one resource (default 15m)")
	f.cluster = addClusterFlags(cmd)
	return f
}

func addEnforceFlags(cmd *cobra.Command) *enforceFlags {
	f, flags := addPlanFlags(cmd), cmd.Flags()
	addSelectionFlags(flags, &f.config.Selection)
	switchFlag(flags, &f.config.ShowDiff, "show_diff", "log the diff of each file whose content changes")
	flags.String("prerun_command", "", "apply runs this `command` first, and changes nothing if it fails; run takes only '', to set puppet.conf's aside")
	flags.String("postrun_command", "", "apply runs this `command` last, and fails if it does; run takes only '', to set puppet.conf's aside")
	return f
}

func addSelectionFlags(flags *pflag.FlagSet, selection *plan.Selection) {
	switchFlag(flags, &selection.Noop, "noop", "report what differs, and change nothing")
	listFlag(flags, &selection.Tags, "tags", "apply only resources that have one of these `tags`")
	listFlag(flags, &selection.SkipTags, "skip_tags", "leave out resources that have one of these `tags`")
}

func (f *enforceFlags) daemonConfig(a *app, args []string) (config daemon.Config, err error) {
	config = f.config
	config.FileserverConfig = a.setting("fileserverconfig", &err)
	config.PuppetRunLock = a.setting("agent_catalog_run_lockfile", &err)
	config.PuppetDisableLock = a.setting("agent_disabled_lockfile", &err)
	config.Vardir, config.Log = a.vardir, a.log
	options, codeErr := f.code.options(a, args)
	if options.Noop = config.Selection.Noop; config.Input.CatalogFile != "" && options.Manifest+options.Code != "" {
		return config, errors.New("give either --catalog or code to compile, not both")
	}
	config.Input.Code = options
	var clusterErr error
	config.Cluster, clusterErr = f.cluster.config(a, &config.Input.Code)
	return config, errors.Join(err, codeErr, clusterErr)
}

package main

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/daemon"
)

// enforceFlags are the flags that apply and run share.
type enforceFlags struct {
	config     daemon.Config
	modulepath string
	cluster    *clusterFlags
}

func addEnforceFlags(cmd *cobra.Command) *enforceFlags {
	f, flags := &enforceFlags{}, cmd.Flags()
	flags.StringVar(&f.config.Input.CatalogFile, "catalog", "", "enforce this catalog `file` that Puppet or taut compiled; - is standard input")
	flags.StringVar(&f.modulepath, "modulepath", "", "")
	switchFlag(flags, &f.config.Selection.Noop, "noop", "report what differs, and change nothing")
	listFlag(flags, &f.config.Selection.Tags, "tags", "apply only resources that have one of these `tags`")
	listFlag(flags, &f.config.Selection.SkipTags, "skip_tags", "leave out resources that have one of these `tags`")
	switchFlag(flags, &f.config.ShowDiff, "show_diff", "log the diff of each file whose content changes")
	flags.String("fileserverconfig", "", "the `file` that defines mounts for puppet:/// sources")
	flags.StringVar(&f.config.SyncCommand, "sync-command", "", "sync types that have no native provider through this `command`, which speaks the line protocol")
	durationFlag(flags, &f.config.SyncTimeout, "sync-timeout", 0, "how long Puppet may take over one resource (default 15m)")
	f.cluster = addClusterFlags(cmd)
	return f
}

func (f *enforceFlags) daemonConfig(a *app, args []string) (config daemon.Config, err error) {
	config = f.config
	config.Cluster, err = f.cluster.config(a)
	config.FileserverConfig = a.setting("fileserverconfig", &err)
	config.PuppetRunLock = a.setting("agent_catalog_run_lockfile", &err)
	config.PuppetDisableLock = a.setting("agent_disabled_lockfile", &err)
	config.Vardir, config.Log = a.vardir, a.log
	config.Input.Modulepath = filepath.SplitList(f.modulepath)
	if len(args) > 0 || config.Input.CatalogFile == "" {
		return config, errors.New("give a compiled catalog with --catalog")
	}
	return config, err
}

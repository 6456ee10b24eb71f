package main

import (
	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/daemon"
	"github.com/tautcm/taut/lang"
	"github.com/tautcm/taut/providers"
)

func newReceiveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "receive",
		Short: "Apply resources that arrive one to a line",
		Long: `Apply resources that arrive one to a line on standard input, as puppet yamlresource
receive does, and answer each with a line of JSON.

A request is TYPE TITLE YAML, or {"type": TYPE, "title": TITLE, "params": PARAMS}, where
PARAMS is an object or a string of YAML. A bad request gets an error reply, and the
stream goes on.`,
		Example: `  echo 'file /tmp/hello { content: "hello" }' | taut receive
  ./generate | taut receive | jq 'select(.failed)'`,
		Args: cobra.NoArgs,
	}
	receiver, flags := providers.Receiver{ParseYAML: lang.ParseYAML}, cmd.Flags()
	flags.String("modulepath", "", "the `folders` that hold modules, for Ruby types and puppet:/// sources")
	flags.String("environment", "", "the `name` of the environment whose modules are used")
	flags.String("environmentpath", "", "the `folders` that hold environments")
	flags.String("fileserverconfig", "", "the `file` that defines mounts for puppet:/// sources")
	addPuppetVersionFlag(flags)
	switchFlag(flags, &receiver.Site.Noop, "noop", "log what differs, and change nothing")
	switchFlag(flags, &receiver.Settings.ShowDiff, "show_diff", "log the diff of each file whose content changes")
	durationFlag(flags, &receiver.Settings.SyncTimeout, "sync-timeout", 0, "how long Puppet may take over one resource (default 15m)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		site := &receiver.Site
		site.Environment, site.FileserverConfig = a.setting("environment", &err), a.setting("fileserverconfig", &err)
		options := a.environmentOptions(flags, &err)
		compiler := lang.NewCompiler(options)
		defer compiler.Close()
		if err != nil {
			return err
		}
		if site.Modulepath, err = compiler.Modulepath(site.Environment); err != nil {
			return err
		}
		receiver.SettleTypes = compiler.SettleTypes
		receiver.Settings.Puppet, receiver.Settings.PuppetConf = options.Settings, options.PuppetConf
		receiver.Settings.Vardir, receiver.Settings.Log = a.vardir, a.log
		receiver.Settings.Web = daemon.NewWebClient(options)
		return receiver.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
	}
	return cmd
}

package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/daemon"
)

func newRunCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [MANIFEST]",
		Short: "Converge the machine and keep it so",
		Long: `Converge the machine, then repair drift as it happens and follow edits to code
and data. SIGHUP recompiles. SIGTERM exits with status 0 within five seconds.`,
		Example: `  taut run site.pp
  taut run --environmentpath /etc/puppet/code/environments --environment production
  taut run --noop site.pp    # only report drift`,
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{longRunning: "true"},
	}
	flags := addEnforceFlags(cmd)
	var reload string
	durationFlag(cmd.Flags(), &flags.config.RunInterval, "runinterval", 30*time.Minute, "time between full checks, which gather facts and compile again; 0 means never")
	durationFlag(cmd.Flags(), &flags.config.Settle, "settle", 500*time.Millisecond, "how long code and data must be quiet before a reload")
	graceFlag(cmd.Flags(), &flags.config.Grace)
	choiceFlag(cmd.Flags(), &reload, "reload", "reload when code or data is saved, or only on SIGHUP and taut reload", "auto", "signal")
	cmd.Flags().StringVar(&flags.config.HTTP, "http", "", "serve metrics, health and a read-only page on this `address`, such as 127.0.0.1:9440")
	listFlag(cmd.Flags(), &flags.config.HTTPHosts, "http-host", "further host `names` by which that address may be reached")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := flags.daemonConfig(a, args)
		if err != nil {
			return err
		}
		for _, name := range []string{"prerun_command", "postrun_command"} {
			if config.Input.Code.Settings[name] != "" {
				return fmt.Errorf("%[1]s is set, but a daemon has no runs to put it around; use taut apply, or set it aside with --%[1]s=''", name)
			}
		}
		if config.HTTP == "" && len(config.HTTPHosts) > 0 {
			return errors.New("--http-host needs --http")
		}
		if err := a.followPuppetConf(cmd.Flags(), &config); err != nil {
			return err
		}
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		// A daemon goes on repairing when whatever reads its log has gone.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		config.Reload, config.ReloadOnSignal = hangups, reload == "signal"
		return daemon.Run(cmd.Context(), config)
	}
	return cmd
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/daemon"
	"github.com/tautcm/taut/internal/memory"
	"github.com/tautcm/taut/internal/puppetconf"
)

// app holds the flags that every command has, and what is made from them before a command runs.
type app struct {
	vardir     string
	configFile string
	logFormat  string
	debug      bool
	color      string
	console    *console
	log        *zap.Logger
	// puppet holds Puppet's settings, for a command that has any of them as a flag.
	puppet *puppetconf.Settings
	// puppetVersion is 7 or 8, for the same commands.
	puppetVersion int
}

func newRootCommand() *cobra.Command {
	a := &app{}
	root := &cobra.Command{
		Use:               "taut",
		Short:             "Run Puppet code as a daemon that repairs drift as it happens",
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.setUp(cmd) },
	}
	root.SetOut(resultsWriter(os.Stdout))
	root.SetGlobalNormalizationFunc(normalizeFlagName)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w%s", err, flagHint(cmd, err))
	})
	flags := root.PersistentFlags()
	flags.StringVar(&a.vardir, "vardir", defaultVardir(), "taut's own state `folder`, through which commands find their daemon")
	flags.StringVar(&a.configFile, "config", "", "read Puppet's settings from this `file` instead of the usual puppet.conf")
	choiceFlag(flags, &a.logFormat, "log-format", "how to write the log", "text", "json")
	choiceFlag(flags, &a.color, "color", "whether to colour the log; auto does on a terminal, unless NO_COLOR is set", "auto", "true", "false")
	flags.BoolVar(&a.debug, "debug", false, "log details too")

	root.AddCommand(
		newApplyCommand(a),
		newRunCommand(a),
		newWaitCommand(a),
		newCompileCommand(a),
		newValidateCommand(a),
		newStatusCommand(a),
		newWhyCommand(a),
		newEventsCommand(a),
		newGraphCommand(a),
		newPauseCommand(a),
		newResumeCommand(a),
		newRetryCommand(a),
		newCheckCommand(a),
		newCancelCommand(a),
		newDeployCommand(a),
		newReloadCommand(a),
		newRevisionsCommand(a),
		newRevertCommand(a),
		newReceiveCommand(a),
		newBusCommand(a),
		newExportsCommand(a),
		newNodesCommand(a),
		newLookupCommand(a),
		newFactsCommand(a),
		newVersionCommand(),
		newManualCommand(),
	)
	a.addCompletions(root)
	return root
}

func (a *app) setUp(cmd *cobra.Command) (err error) {
	boundExit(cmd)
	if err := errors.Join(refuseEmpty(cmd.Flags(), "vardir", "catalog", "facts"), fillFromEnvironment(cmd.Flags())); err != nil {
		return err
	}
	if err := a.fillFromPuppetConf(cmd.Flags()); err != nil {
		return err
	}
	memory.LimitGarbage()
	if cmd.Annotations[longRunning] == "" {
		// Most of what a one-off command allocates lives until it ends, so collecting often only costs time.
		debug.SetGCPercent(400)
	}
	a.console = newConsole(a.logFormat == "text", a.color)
	a.log = newLogger(a.console, a.logFormat, a.debug, cmd.Annotations[longRunning] != "")
	if cmd.Annotations[longRunning] != "" {
		a.log = daemon.QueueLog(a.log)
		cobra.OnFinalize(func() { _ = a.log.Sync() })
	}
	a.vardir, err = filepath.Abs(a.vardir)
	return err
}

// longRunning annotates a command that stays. Its log lines begin with the time, and a reader that
// stops reading them cannot hold it up.
const longRunning = "long-running"

func defaultVardir() string {
	if os.Geteuid() == 0 {
		return "/var/lib/taut"
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "taut")
}

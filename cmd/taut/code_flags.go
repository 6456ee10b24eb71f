package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tautcm/taut/lang"
)

// codeFlags say where code, data and facts come from. Puppet's own settings among them are read
// through app.setting.
type codeFlags struct {
	flags                  *pflag.FlagSet
	code, facts, conflicts string
}

func addCodeFlags(cmd *cobra.Command) *codeFlags {
	flags := cmd.Flags()
	f := &codeFlags{flags: flags}
	flags.String("environment", "", "the Puppet environment's `name` (default production)")
	flags.String("environmentpath", "", "the `folders` that hold environments, separated by colons")
	flags.String("modulepath", "", "the `folders` that hold modules, separated by colons")
	flags.String("hiera_config", "", "the global layer's hiera.yaml `file`")
	flags.String("certname", "", "this node's `name` (default: its fully qualified host name)")
	flags.String("node_terminus", "", "how the node is classified: plain (by manifests alone), hiera or exec")
	flags.String("external_nodes", "", "the `command` that classifies the node under --node_terminus exec")
	addPuppetVersionFlag(flags)
	flags.StringVar(&f.facts, "facts", "", "take the facts from this JSON or YAML `file` instead of gathering them")
	choiceFlag(flags, &f.conflicts, "conflicts", "what comes of two collectors that set one attribute differently", "error", "last-wins")
	return f
}

// addInputFlags is addCodeFlags for a command that takes a manifest as its argument.
func addInputFlags(cmd *cobra.Command) *codeFlags {
	f := addCodeFlags(cmd)
	cmd.Flags().StringVarP(&f.code, "execute", "e", "", "compile this `code` instead of a manifest")
	return f
}

// environmentOptions are those that find an environment and its modules. Like setting, it adds to err.
func (a *app) environmentOptions(flags *pflag.FlagSet, err *error) lang.Options {
	options := lang.Options{
		Environment:       a.setting("environment", err),
		EnvironmentPath:   filepath.SplitList(a.setting("environmentpath", err)),
		Vardir:            a.vardir,
		PuppetVersion:     a.puppetVersion,
		Settings:          a.puppet.All(),
		PuppetConf:        a.puppet.Path,
		ChosenEnvironment: a.puppet.ChosenEnvironment(),
		Log:               a.log,
	}
	*err = errors.Join(*err, a.puppet.Check(), setPath(options.Settings["path"]))
	if flags.Changed("modulepath") || a.puppet.IsSet("modulepath") {
		options.Modulepath = filepath.SplitList(a.setting("modulepath", err))
	}
	return options
}

// setPath gives this process, and so every program that it starts, the PATH that Puppet would: that of the
// path setting if there is one, with the system's directories of programs at its end.
func setPath(setting string) error {
	if setting == "none" {
		setting = os.Getenv("PATH")
	}
	directories := filepath.SplitList(setting)
	for _, system := range []string{"/usr/sbin", "/sbin"} {
		if !slices.Contains(directories, system) {
			directories = append(directories, system)
		}
	}
	return os.Setenv("PATH", strings.Join(directories, ":"))
}

// options takes a command's arguments, which are a manifest or nothing.
func (f *codeFlags) options(a *app, args []string) (options lang.Options, err error) {
	options = a.environmentOptions(f.flags, &err)
	options.Code, options.FactsFile, options.Conflicts = f.code, f.facts, f.conflicts
	options.HieraConfig, options.Certname = a.setting("hiera_config", &err), a.setting("certname", &err)
	options.NodeTerminus, options.ExternalNodes = a.setting("node_terminus", &err), a.setting("external_nodes", &err)
	if len(args) > 0 {
		options.Manifest = args[0]
	}
	switch {
	case f.flags.Changed("execute") && len(args) > 0:
		return options, errors.New("give either -e or a manifest, not both")
	case f.flags.Changed("execute") && f.code == "":
		options.Code = "\n" // empty code must not stand for the environment's manifest
	case len(args) > 0 && args[0] == "":
		return options, errors.New("the manifest's name is empty")
	}
	if f.flags.Changed("hiera_config") {
		if _, statErr := os.Stat(options.HieraConfig); statErr != nil {
			return options, fmt.Errorf("--hiera_config: %w", statErr)
		}
	}
	return options, err
}

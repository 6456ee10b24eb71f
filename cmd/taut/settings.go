package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tautcm/taut/internal/puppetconf"
)

// puppetSettings are the flags that puppet.conf may supply.
var puppetSettings = []string{
	"certname", "environment", "environmentpath", "external_nodes", "fileserverconfig", "hiera_config", "modulepath",
	"node_terminus", "noop", "postrun_command", "prerun_command", "runinterval", "show_diff", "skip_tags", "ssldir", "tags",
}

const commandLineOnlyMark = "command-line-only"

// commandLineOnly keeps variables and puppet.conf from setting the flags.
func commandLineOnly(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Lookup(name).Annotations = map[string][]string{commandLineOnlyMark: {}}
	}
}

func takesDefaults(flag *pflag.Flag) bool {
	return flag != nil && flag.Annotations[commandLineOnlyMark] == nil && flag.Name != "help" && flag.Name != "version"
}

// fillFromEnvironment gives each flag that is not on the command line the value of TAUT_<NAME>.
func fillFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "TAUT_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !flag.Changed && takesDefaults(flag) {
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", variable, setErr))
			}
		}
	})
	return err
}

// fillFromPuppetConf gives each of Puppet's settings that is still unset its value in puppet.conf. It
// reads nothing for a command that takes none of them.
func (a *app) fillFromPuppetConf(flags *pflag.FlagSet) error {
	names := slices.DeleteFunc(slices.Clone(puppetSettings), func(name string) bool { return !takesDefaults(flags.Lookup(name)) })
	if len(names) == 0 {
		a.puppet = &puppetconf.Settings{}
		return nil
	}
	a.puppetVersion = chosenPuppetVersion(flags)
	settings, err := puppetconf.Load(a.configFile, a.puppetVersion, givenSettings(flags))
	if err != nil {
		return err
	}
	a.puppet = settings
	for _, name := range names {
		if flags.Changed(name) || !settings.IsSet(name) {
			continue
		}
		value, err := settings.Get(name)
		if err != nil {
			return err
		}
		if err := flags.Lookup(name).Value.Set(value); err != nil {
			return fmt.Errorf("%s: %s: %w", settings.Path, name, err)
		}
	}
	return nil
}

// givenSettings are those of Puppet's that a flag or a variable sets.
func givenSettings(flags *pflag.FlagSet) map[string]string {
	given := map[string]string{}
	for _, name := range puppetSettings {
		if flag := flags.Lookup(name); takesDefaults(flag) && flag.Changed {
			given[name] = flag.Value.String()
		}
	}
	return given
}

func addPuppetVersionFlag(flags *pflag.FlagSet) {
	flags.Var(choiceValue{new(string), []string{"7", "8"}}, "puppet-version", "whose defaults apply (default: the installed Puppet's or OpenVox's, and 7 if there is none)")
}

func chosenPuppetVersion(flags *pflag.FlagSet) int {
	if !flags.Changed("puppet-version") {
		return puppetconf.InstalledVersion()
	}
	version, _ := strconv.Atoi(flags.Lookup("puppet-version").Value.String()) // the flag takes only 7 and 8
	return version
}

// setting returns one of Puppet's settings: from its flag, its variable, puppet.conf or Puppet's default.
// Errors collect in err, so that several can be read in a row.
func (a *app) setting(name string, err *error) string {
	value, getErr := a.puppet.Get(name)
	*err = errors.Join(*err, getErr)
	return value
}

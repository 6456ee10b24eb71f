package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tautcm/taut/engine/daemon"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/internal/puppetconf"
)

// liveSettings are those of puppet.conf that a running daemon follows. A change to any other needs a restart.
var liveSettings = append([]string{
	"basemodulepath", "codedir", "default_manifest", "environment", "environmentpath", "hiera_config",
	"modulepath", "noop", "skip_tags", "tags",
}, puppetconf.HTTPSettings...)

// followPuppetConf has the daemon read puppet.conf again whenever it changes. Flags and variables still outrank it.
func (a *app) followPuppetConf(flags *pflag.FlagSet, config *daemon.Config) (err error) {
	config.SettingsFile = cmp.Or(a.puppet.Path, a.setting("config", &err))
	atStart := daemon.Settings{Input: config.Input, Selection: config.Selection}
	// A file that was once there and has gone is an error, not a wish for the defaults.
	lastRead := a.puppet.Path
	config.RereadSettings = func() (daemon.Settings, error) {
		now, err := puppetconf.Load(lastRead, a.puppetVersion, givenSettings(flags))
		if err != nil {
			return atStart, err
		}
		lastRead = now.Path
		settings, err := withLiveSettings(atStart, now, flags)
		settings.Unapplied = needRestart(a.puppet, now)
		return settings, errors.Join(err, now.Check())
	}
	return err
}

func withLiveSettings(settings daemon.Settings, now *puppetconf.Settings, flags *pflag.FlagSet) (_ daemon.Settings, err error) {
	get := func(name string) string {
		text, getErr := now.Get(name)
		err = errors.Join(err, getErr)
		return text
	}
	code := &settings.Input.Code
	code.Settings = maps.Clone(code.Settings)
	all := now.All()
	for _, name := range liveSettings {
		if text, hasValue := all[name]; hasValue {
			code.Settings[name] = text
		} else {
			delete(code.Settings, name)
		}
	}
	code.Environment, code.ChosenEnvironment = get("environment"), now.ChosenEnvironment()
	code.EnvironmentPath = filepath.SplitList(get("environmentpath"))
	code.HieraConfig = get("hiera_config")
	code.Modulepath = nil
	if flags.Changed("modulepath") || now.IsSet("modulepath") {
		code.Modulepath = filepath.SplitList(get("modulepath"))
	}

	settings.Selection = plan.Selection{}
	selecting := pflag.NewFlagSet("", pflag.ContinueOnError)
	addSelectionFlags(selecting, &settings.Selection)
	selecting.VisitAll(func(flag *pflag.Flag) {
		if !flags.Changed(flag.Name) && !now.IsSet(flag.Name) {
			return
		}
		if setErr := flag.Value.Set(get(flag.Name)); setErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %s: %w", now.Path, flag.Name, setErr))
		}
	})
	code.Noop = settings.Selection.Noop
	return settings, err
}

// needRestart names the settings that the file now gives other values, and that are not followed.
func needRestart(atStart, now *puppetconf.Settings) error {
	was, is := atStart.All(), now.All()
	either := maps.Clone(was)
	maps.Copy(either, is)
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if (atStart.IsSet(name) || now.IsSet(name)) && was[name] != is[name] && !slices.Contains(liveSettings, name) {
			changed = append(changed, name)
		}
	}
	if changed == nil {
		return nil
	}
	return fmt.Errorf("%s has changed %s; restart taut for that to take effect", now.Path, strings.Join(changed, ", "))
}

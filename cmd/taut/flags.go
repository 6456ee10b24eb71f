package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tautcm/taut/internal/suggest"
)

// normalizeFlagName takes - and _ alike, and keeps Puppet's spelling for Puppet's settings.
func normalizeFlagName(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if setting := strings.ReplaceAll(name, "-", "_"); slices.Contains(puppetSettings, setting) {
		return pflag.NormalizedName(setting)
	}
	return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
}

func flagHint(cmd *cobra.Command, err error) string {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		if hint := suggest.Hint("--"+unknown.GetSpecifiedName(), names); hint != "" {
			return hint
		}
	}
	return "; see '" + cmd.CommandPath() + " --help'"
}

// refuseEmpty keeps a script's unset variable from standing for a flag's default.
func refuseEmpty(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
			return fmt.Errorf("--%s is empty; give it a path, or leave it out", name)
		}
	}
	return nil
}

// optionalRef takes one reference or none. An empty one must not come to mean the whole node.
func optionalRef(cmd *cobra.Command, args []string) error {
	if slices.Contains(args, "") {
		return errors.New("the reference is empty; leave it out to mean the whole node")
	}
	return cobra.MaximumNArgs(1)(cmd, args)
}

// switchFlag defines --name, and Puppet's --no-name to turn off what a file or variable turned on.
func switchFlag(flags *pflag.FlagSet, target *bool, name, usage string) {
	flags.BoolVar(target, name, false, usage)
	flags.BoolFunc("no-"+name, "", func(string) error { return flags.Set(name, "false") })
	flags.Lookup("no-" + name).Hidden = true
}

// choiceFlag defines a flag that takes one of a few words, the first by default.
func choiceFlag(flags *pflag.FlagSet, target *string, name, usage string, choices ...string) {
	*target = choices[0]
	flags.Var(choiceValue{target, choices}, name, usage)
}

type choiceValue struct {
	target  *string
	choices []string
}

func (c choiceValue) String() string { return *c.target }
func (c choiceValue) Type() string   { return strings.Join(c.choices, "|") }

func (c choiceValue) Set(value string) error {
	if !slices.Contains(c.choices, value) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.choices, ", "))
	}
	*c.target = value
	return nil
}

// durationFlag defines a flag that takes Go's durations and Puppet's: 90 (seconds), 30m, 1h30m, 2d, 1y.
func durationFlag(flags *pflag.FlagSet, target *time.Duration, name string, initial time.Duration, usage string) {
	*target = initial
	flags.Var((*durationValue)(target), name, usage)
}

type durationValue time.Duration

func (d *durationValue) Type() string { return "duration" }

func (d *durationValue) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (d *durationValue) Set(text string) error {
	const day = 24 * time.Hour
	for suffix, unit := range map[string]time.Duration{"": time.Second, "d": day, "y": 365 * day} {
		digits, hasSuffix := strings.CutSuffix(text, suffix)
		if n, err := strconv.ParseInt(digits, 10, 64); hasSuffix && err == nil && n >= 0 && n <= math.MaxInt64/int64(unit) {
			*d = durationValue(time.Duration(n) * unit)
			return nil
		}
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return errors.New("it must be a duration such as 500ms, 90s, 30m, 12h or 2d")
	}
	*d = durationValue(duration)
	return nil
}

// listFlag defines a flag that takes a comma-separated list, and may be repeated.
func listFlag(flags *pflag.FlagSet, target *[]string, name, usage string) {
	flags.Var((*listValue)(target), name, usage)
}

type listValue []string

func (l *listValue) Type() string   { return "list" }
func (l *listValue) String() string { return strings.Join(*l, ",") }

func (l *listValue) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			*l = append(*l, item)
		}
	}
	return nil
}

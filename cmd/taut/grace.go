package main

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tautcm/taut/engine/daemon"
)

const defaultGrace = 2 * time.Second

var typeOrTag = regexp.MustCompile(`^[\pL\pN_][\pL\pN_:.-]*$`)

// graceFlag defines --grace, which may be repeated.
func graceFlag(flags *pflag.FlagSet, target *daemon.Grace) {
	*target = daemon.Grace{Default: defaultGrace, Own: map[string]time.Duration{}}
	flags.Var((*graceValue)(target), "grace", "how long drift must be left alone before it is repaired, and how long for a type or tag, as in 2s,service=1m")
}

type graceValue daemon.Grace

func (g *graceValue) Type() string { return "list" }

func (g *graceValue) String() string {
	items := []string{g.Default.String()}
	for _, name := range slices.Sorted(maps.Keys(g.Own)) {
		items = append(items, name+"="+g.Own[name].String())
	}
	return strings.Join(items, ",")
}

func (g *graceValue) Set(text string) error {
	if strings.Trim(text, ", ") == "" {
		return errors.New("it must be a list such as 2s,service=1m,database=30m")
	}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		if err := g.setOne(item); err != nil {
			return fmt.Errorf("in %q: %w", item, err)
		}
	}
	return nil
}

func (g *graceValue) setOne(item string) error {
	name, duration, isNamed := strings.Cut(item, "=")
	if !isNamed {
		return (*durationValue)(&g.Default).Set(item)
	}
	if name = strings.ToLower(strings.TrimSpace(name)); !typeOrTag.MatchString(name) {
		return errors.New("a type or a tag must come before the =")
	}
	var own durationValue
	if err := own.Set(strings.TrimSpace(duration)); err != nil {
		return err
	}
	g.Own[name] = time.Duration(own)
	return nil
}

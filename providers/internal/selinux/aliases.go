package selinux

import (
	"slices"
	"strings"
)

// A substitution has one directory labelled as another is, as `semanage fcontext --equal` asks.
type substitution struct{ from, to string }

type substitutions []substitution

func parseSubstitutions(text string) *substitutions {
	var all substitutions
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 2 && !strings.HasPrefix(fields[0], "#") {
			all = append(all, substitution{from: fields[0], to: fields[1]})
		}
	}
	return &all
}

// apply makes the last substitution that fits, and no other.
func (all *substitutions) apply(path string) string {
	if all == nil {
		return path
	}
	for _, s := range slices.Backward(*all) {
		rest, hasPrefix := strings.CutPrefix(path, s.from)
		switch {
		case !hasPrefix || rest != "" && rest[0] != '/':
		case s.to == "/" && rest != "":
			return rest
		default:
			return s.to + rest
		}
	}
	return path
}

// rangeNames maps a name in setrans.conf, such as SystemLow, to the range that it stands for.
type rangeNames map[string]string

func parseRangeNames(text string) *rangeNames {
	names := rangeNames{}
	for line := range strings.Lines(text) {
		raw, name, isMapping := strings.Cut(strings.Join(strings.Fields(line), ""), "=")
		if _, isKnown := names[name]; isMapping && !isKnown && !strings.HasPrefix(raw, "#") {
			names[name] = raw
		}
	}
	return &names
}

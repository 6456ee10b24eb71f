// Package guards watches what an exec's unless and onlyif commands read.
//
// A command may read anything, so only a few are known: those with which widely used modules manage the
// kernel's state, for want of a type. Each is recognised by its whole text. A watch only has the guard
// asked again, so it never runs a command that Puppet would not.
package guards

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kernel"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/watchers"
)

// literal matches a word in which the shell expands nothing.
const literal = `(?:[\w@%+=:,./-]+|'[^']*'|"[^"$` + "`" + `\\]*")`

var (
	// thias-sysctl compares a parameter's value.
	parameterGuard = regexp.MustCompile(`^(?:/usr/bin/|/bin/)?test "\$\((?:/usr/sbin/|/sbin/)?sysctl -n ([\w./@:+-]+)\)" = ` + literal + `$`)
	// puppet-kmod looks for a module.
	moduleGuard = regexp.MustCompile(`^(?:egrep -q|grep -qE) '\^([\w-]+) ' /proc/modules$`)
	// puppet-nftables compares the ruleset with a digest that it stored when it last loaded it.
	rulesetGuard = regexp.MustCompile(`^test -s ([\w./-]+) -a "\$\((?:/usr/sbin/|/sbin/)?nft -s list ruleset \| sha1sum\)" = "\$\(cat (/[\w./-]+)\)"$`)
)

// Watch returns the watchers for an exec's guards, and names each guard that it does not know as unwatched.
func Watch(files *watchers.Files, params graph.Params) kit.Watches {
	var all kit.Watches
	for _, attribute := range []string{"unless", "onlyif"} {
		isKnown := true
		for _, command := range params.Texts(attribute) {
			watches := watchCommand(files, strings.TrimSpace(command))
			// What is watched is shown to users.
			if watches == nil || graph.HasSensitive(params.Get(attribute)) {
				isKnown = false
				continue
			}
			all = append(all, watches...)
		}
		if !isKnown {
			all = append(all, kit.Unwatched("what its "+attribute+" command finds"))
		}
	}
	return all
}

// ComparesRuleset reports whether an exec runs whenever anyone has changed the packet filter.
func ComparesRuleset(params graph.Params) bool {
	return slices.ContainsFunc(params.Texts("unless"), func(command string) bool {
		return rulesetGuard.MatchString(strings.TrimSpace(command))
	})
}

func watchCommand(files *watchers.Files, command string) kit.Watches {
	if match := parameterGuard.FindStringSubmatch(command); match != nil {
		return kit.Watches{kernel.WatchParameter(files.Poller(), match[1])}
	}
	if match := moduleGuard.FindStringSubmatch(command); match != nil {
		return kit.Watches{kernel.WatchModule(files.Poller(), match[1])}
	}
	if match := rulesetGuard.FindStringSubmatch(command); match != nil && match[1] == match[2] {
		// Reloading the ruleset for each new element would lift every ban of fail2ban's within seconds.
		return kit.Watches{
			kernel.WatchRuleset(files.Poller()),
			kit.WatchPaths(files, watchers.Itself, match[1]),
			kit.Unwatched("the elements of its sets"),
		}
	}
	return nil
}

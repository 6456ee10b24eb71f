package service

import (
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/watchers"
)

// Watchers watches the services that Puppet applies.
type Watchers struct {
	settings kit.Settings
	systemd  *watchers.Systemd
}

// NewWatchers connects to systemd only once something is watched.
func NewWatchers(settings kit.Settings) *Watchers {
	return &Watchers{settings, newSystemd(settings)}
}

// Close ends the connection.
func (w *Watchers) Close() error { return w.systemd.Close() }

// For returns the watchers of a service, given the provider that Puppet chose if that is known.
func (w *Watchers) For(declaration *graph.Resource, provider string) kit.Watches {
	name, params := declaration.Name(), declaration.Params
	if !isPlainName(name) || graph.HasSensitive(params.Get("name")) {
		return kit.Watches{kit.Unwatched("the units that it names")}
	}
	isUnit := provider == "systemd" || provider == "" && watchers.HasSystemd()
	hasScript := provider == "init" || provider == "debian" || provider == "redhat"
	hasStatus, _ := kit.Flag(params, "hasstatus", true) // Puppet refuses a bad value.

	var watches kit.Watches
	// Under systemd, the distributions' init scripts hand their work over to it.
	if isUnit || hasScript && watchers.HasSystemd() {
		watches = append(watches, &unitWatch{systemd: w.systemd, name: UnitName(name)})
	}
	switch {
	case !params.Has("ensure"):
	case params.Has("status"):
		watches = append(watches, kit.Unwatched("what its status command finds"))
	case isUnit:
	case provider == "base" || !hasStatus:
		watches = append(watches, newProcesses(w.settings, declaration).watches("")...)
	default:
		watches = append(watches, kit.Unwatched("what its init script's status finds"))
	}
	switch {
	case !params.Has("enable"):
	case isUnit:
		watches = append(watches, watchLinks(w.settings.Files, UnitName(name)))
	case hasScript:
		watches = append(watches, watchLinks(w.settings.Files, name))
	default:
		watches = append(watches, kit.Unwatched("whether it is enabled"))
	}
	return watches
}

func newSystemd(settings kit.Settings) *watchers.Systemd {
	if settings.Files == nil {
		return watchers.NewSystemd(nil) // Nothing will be watched.
	}
	return watchers.NewSystemd(settings.Files.Poller())
}

// Package packagewatch watches the packages that Puppet's Ruby manages, by way of their manager's database.
//
// A check through Ruby is dear, and reading a database can itself make events. So an event only starts a review
// (database.go), which waits until no transaction is under way and then wakes the packages whose last check began
// before the database changed. One transaction thus gives one batch of checks, and a query gives none.
package packagewatch

import (
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/watchers"
)

// A Hub shares each database's watch among the packages that follow it.
type Hub struct {
	files *watchers.Files

	mutex sync.Mutex
	// databases has those with a follower, by what they are called.
	databases map[string]*database
}

// New returns a hub that watches nothing yet.
func New(files *watchers.Files) *Hub { return &Hub{files: files, databases: map[string]*database{}} }

// rpmAftermath covers the checks that one transaction leads to, and the pauses between a script's commands.
const rpmAftermath = time.Minute

// IsJustAfterRpmTransaction reports whether rpm's database is followed, and has only just been written.
func (h *Hub) IsJustAfterRpmTransaction() bool {
	h.mutex.Lock()
	d := h.databases[rpmDatabase.what]
	h.mutex.Unlock()
	if d == nil {
		return false
	}
	store, isRpm := d.store.(rpmStore)
	return isRpm && store.watch.Places().WrittenSince(time.Now().Add(-rpmAftermath))
}

// A Package is what decides where a package's state is kept.
type Package struct {
	// Lineage names its provider, and then that provider's ancestors as far as they are known. If it is empty,
	// the package has the host's default provider.
	Lineage []string
	// Command and Source are the attributes of those names, or empty.
	Command, Source string
	// IsLatest says that a newer version would be drift.
	IsLatest bool
}

// These are the providers that Puppet ships. One from a module is known by its ancestors.
var (
	dpkgProviders = []string{"dpkg", "apt", "aptitude"}
	aptProviders  = []string{"apt", "aptitude"}
	rpmProviders  = []string{"rpm", "yum", "dnf", "dnfmodule", "tdnf", "zypper", "urpmi", "aptrpm", "rug", "up2date"}
)

// Follow returns the watchers of a package.
func (h *Hub) Follow(p Package) kit.Watches {
	if len(p.Lineage) == 0 {
		p.Lineage = defaultLineage()
	}
	installed, isKnown := p.installed()
	if !isKnown {
		return kit.Watches{kit.Unwatched("its state in its package manager")}
	}
	watches := kit.Watches{&follower{hub: h, kind: installed}}
	if p.descendsFrom("dnfmodule") {
		watches = append(watches, kit.WatchPaths(h.files, watchers.Entries, "/etc/dnf/modules.d"))
	}
	switch provider := p.Lineage[0]; {
	case !p.IsLatest:
	case p.descendsFrom(aptProviders...):
		watches = append(watches, &follower{hub: h, kind: aptLists})
	case (provider == "rpm" || provider == "dpkg") && filepath.IsAbs(p.Source):
		watches = append(watches, kit.WatchPaths(h.files, watchers.Itself, p.Source))
	default:
		watches = append(watches, kit.Unwatched("whether there is a newer version"))
	}
	return watches
}

// defaultLineage stands in for Puppet's choice under the plain protocol, which does not tell it. Puppet goes
// by the family of the distribution, and every default outside Debian's that taut can watch is built on rpm.
func defaultLineage() []string {
	switch {
	case unix.Access("/etc/debian_version", unix.F_OK) == nil:
		return []string{"apt"}
	case command.Installed("dnf") || command.Installed("yum") || command.Installed("zypper") || command.Installed("tdnf"):
		return []string{"yum"}
	}
	return []string{"unknown"}
}

func (p Package) descendsFrom(providers ...string) bool {
	return slices.ContainsFunc(p.Lineage, func(name string) bool { return slices.Contains(providers, name) })
}

// installed says where the package's manager records what is installed.
func (p Package) installed() (kind, bool) {
	switch {
	case p.descendsFrom(rpmProviders...):
		return rpmDatabase, true
	case p.descendsFrom(dpkgProviders...):
		return dpkgDatabase, true
	}
	// A descendant of these runs a program of its own, which keeps its packages elsewhere.
	switch provider := p.Lineage[0]; provider {
	case "gem":
		return gemsOf(p.programs("gem")), true
	case "puppet_gem":
		return gemsOf(p.programs("/opt/puppetlabs/puppet/bin/gem")), true
	case "pip":
		return pythonPackagesOf(p.programs("pip", "pip-python", "pip2", "pip-2")), true
	case "pip2", "pip3":
		return pythonPackagesOf(p.programs(provider)), true
	case "snap":
		return snaps, true
	}
	return kind{}, false
}

// programs lists those of which Puppet runs the first that it finds.
func (p Package) programs(defaults ...string) []string {
	if p.Command != "" {
		return []string{p.Command}
	}
	return defaults
}

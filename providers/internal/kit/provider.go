// Package kit is what the providers share: the interface that each implements, and what they are given.
package kit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/displaced"
	"github.com/tautcm/taut/internal/memory"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// A Provider implements one or more resource types. It lives as long as the process, and if it is an
// io.Closer it is closed at the end.
type Provider interface {
	// Prepare validates all of a catalog's declarations of the provider's types and builds their units,
	// returning a result for each, in order. The catalog may never be put in force, so it changes nothing
	// on the machine, and leaves to Site.OnCommit whatever a running resource could notice. It is cheap:
	// a reload calls it again and throws away every unit that turns out to be unchanged.
	Prepare(ctx context.Context, site *Site, declarations []*graph.Resource) []Prepared
}

// Prepared is the unit for one declaration, or why there is none. An *UnsupportedError sends the
// declaration to the fallback, a *ResourceError fails its resource, and any other error refuses
// the whole catalog. The caller adds the
// resource's name and position to errors, and fills in the unit's Declaration and Schedule, and its
// Identity if that is simply Type[name].
type Prepared struct {
	Unit resource.Unit
	Err  error
}

// Each adapts a function that prepares one declaration at a time.
type Each func(site *Site, declaration *graph.Resource) (resource.Unit, error)

// Prepare implements Provider.
func (prepare Each) Prepare(_ context.Context, site *Site, declarations []*graph.Resource) []Prepared {
	results := make([]Prepared, len(declarations))
	// Declarations that share one large value each get their own copy, and their own automatic relationships.
	var exhausted error
	for i, declaration := range declarations {
		if exhausted == nil {
			exhausted = memory.Check()
		}
		if exhausted != nil {
			results[i].Err = exhausted
			continue
		}
		results[i].Unit, results[i].Err = prepare(site, declaration)
	}
	return results
}

// An UnsupportedError names a valid attribute or value that a native provider does not implement.
type UnsupportedError struct{ What string }

func (e *UnsupportedError) Error() string { return e.What + " is not implemented natively" }

// Unsupported returns an *UnsupportedError.
func Unsupported(format string, args ...any) error {
	return &UnsupportedError{fmt.Sprintf(format, args...)}
}

// A Site is one catalog and where its code came from. Units must not keep it, or its index, since they
// outlive the catalog that they came with.
type Site struct {
	*graph.Index
	Environment string
	Modulepath  []string
	// FileserverConfig is the path of fileserver.conf, or empty.
	FileserverConfig string
	// Files pins the module files and the Ruby that the catalog uses. With none, they are read where they are.
	Files *pinned.Set
	// Late is true when a declaration of the catalog in force is prepared again, with its Deferred values.
	// Its revision is sealed by then, so nothing more is pinned.
	Late bool
	// IgnoreSchedules has every resource applied whatever schedule it names.
	IgnoreSchedules bool
	// Noop is true if resources are only checked, unless they say otherwise.
	Noop bool
	// Commitment gathers the calls of OnCommit. It is nil for a site whose units are used at once.
	Commitment *Commitment
	// Unproven holds the origins of the new or changed exports in the catalog. Prepare may refuse what comes
	// from them for a flaw that would otherwise show only later, at a cost to others' exports.
	Unproven map[*graph.Origin]bool
	// IsLeftAlone reports whether a pause or the tags keep a declaration from being applied, so that none of its
	// commands may run. Prepare adds to Untried those of Unproven that it could not try for that reason.
	// Both are set if Unproven is.
	IsLeftAlone func(*graph.Resource) bool
	Untried     map[*graph.Origin]bool
}

// ErrUnreadable marks such a refusal that can end with no change to the catalog.
var ErrUnreadable = errors.New("it cannot be joined here")

// Settings are what every provider is given when it is made.
type Settings struct {
	// Vardir is taut's own folder. A provider keeps its state in a subfolder, made on first need.
	Vardir   string
	Certname string
	// Daemon is true under `taut run`, where displaced content is kept.
	Daemon   bool
	ShowDiff bool
	// SyncCommand replaces the fallback's embedded script.
	SyncCommand string
	// SyncTimeout bounds one request to the fallback. Zero means its default.
	SyncTimeout time.Duration
	// PuppetVersion is 7 or 8, and picks whose behaviour applies where they differ. Zero means 7.
	PuppetVersion int
	// Puppet holds the texts of the node's Puppet settings, and PuppetConf the path of its puppet.conf if
	// it has one. They are for the fallback.
	Puppet     map[string]string
	PuppetConf string
	// Web fetches sources on the web. Its settings follow puppet.conf while the daemon runs.
	Web *puppethttp.Client
	Log *zap.Logger
	// Files is the one file watcher that all resources share. Files.Poller is the one poller.
	Files *watchers.Files
	// Displaced keeps the content that is overwritten or removed. It is nil outside the daemon.
	Displaced *displaced.Store
}

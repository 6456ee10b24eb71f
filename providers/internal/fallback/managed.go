package fallback

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/packagewatch"
	"github.com/tautcm/taut/providers/internal/service"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// managed is what a watchRule is told of one declaration. The plain protocol can add nothing to what is declared.
type managed struct {
	settings    kit.Settings
	shared      *sharedWatches
	declaration *graph.Resource
	// provider is the one that Puppet chose, and lineage has its name and then those of its ancestors.
	provider string
	lineage  []string
	// defaults are the values that the type gave to attributes which were not declared.
	defaults map[string]string
	// paths are those in its path, target or incl, or else its provider's own file.
	paths []string
	// editsFileOnly is set if the provider is of a family that keeps all state in those files.
	editsFileOnly bool
}

// sharedWatches are those that serve many of a provider's resources at once.
type sharedWatches struct {
	firewall *firewallWatch
	packages *packagewatch.Hub
	services *service.Watchers
}

func newSharedWatches(settings kit.Settings) *sharedWatches {
	return &sharedWatches{
		firewall: &firewallWatch{files: settings.Files},
		packages: packagewatch.New(settings.Files),
		services: service.NewWatchers(settings),
	}
}

// hides reports whether an attribute is Sensitive. What is watched is shown to users, so rules never see such a value.
func (m managed) hides(attribute string) bool {
	return graph.HasSensitive(m.declaration.Params.Get(attribute))
}

func (m managed) texts(attribute string) []string {
	if m.hides(attribute) {
		return nil
	}
	return m.declaration.Params.Texts(attribute)
}

// text returns an attribute's declared value, or else its default.
func (m managed) text(attribute string) string {
	if texts := m.texts(attribute); len(texts) > 0 {
		return texts[0]
	}
	return m.defaults[attribute]
}

func (m managed) name() string { return cmp.Or(m.text("name"), m.declaration.Ref.Title) }

func (m managed) isTrue(attribute string) bool { return isTrue(m.declaration, attribute) }

// onlyPath is for a type that has one file. It is "" while that is not known.
func (m managed) onlyPath() string {
	if len(m.paths) == 0 {
		return ""
	}
	return m.paths[0]
}

func (m managed) files(paths ...string) resource.Watcher { return m.watchPaths(watchers.Itself, paths) }

func (m managed) entries(paths ...string) resource.Watcher {
	return m.watchPaths(watchers.Entries, paths)
}

func (m managed) tree(paths ...string) resource.Watcher { return m.watchPaths(watchers.Tree, paths) }

// watchPaths passes over an attribute that is not set.
func (m managed) watchPaths(depth watchers.Depth, paths []string) resource.Watcher {
	absolute := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !filepath.IsAbs(path) })
	return kit.WatchPaths(m.settings.Files, depth, absolute...)
}

// stateless is the watcher of a resource that only feeds others, and so cannot drift.
type stateless struct{}

func (stateless) Watch(func()) {}

func (stateless) Unwatch() {}

func (stateless) Watching() []watchers.Sight {
	return []watchers.Sight{{What: "only the catalog, as it has no state of its own"}}
}

// Package file manages files, folders and links.
//
// A check turns the declaration into a goal for each entry concerned (walk.go), and compares it with
// the machine to get a step (plan.go). An apply takes those steps (perform.go).
package file

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/internal/writers"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/secrets"
	"github.com/tautcm/taut/providers/internal/selinux"
	"github.com/tautcm/taut/providers/internal/sources"
	"github.com/tautcm/taut/providers/resource"
)

// group is the Traits.Group of plain files.
const group = "file"

// A Provider implements the file type, and lends it to the types that are built on files.
type Provider struct {
	settings     kit.Settings
	warnOfOwners sync.Once
	writers      writers.Memory
	policyWatch  selinux.Watch
	// labelWarnings holds what has been said of SELinux contexts.
	labelWarnings sync.Map
}

// New returns the provider.
func New(settings kit.Settings) *Provider { return &Provider{settings: settings} }

// Prepare implements kit.Provider.
func (p *Provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	catalog := p.For(site)
	results := make([]kit.Prepared, len(declarations))
	var links []safefile.Link
	for i, declaration := range declarations {
		results[i].Unit, results[i].Err = catalog.Unit(ctx, declaration, declaration.Params, nil)
		if f, isFile := results[i].Unit.Resource.(*file); isFile && f.ensure == link && f.recursion == nil {
			links = append(links, safefile.Link{Path: f.path, Target: f.target})
		}
	}
	site.TrustLinks(links)
	return results
}

// Close makes the new files of a one-off apply durable, with one sync for them all. The daemon leaves
// that to the kernel: it would repair a file that a power cut spoiled, and must stop promptly.
func (p *Provider) Close() error {
	if p.settings.Daemon {
		return nil
	}
	return safefile.Flush()
}

// Removal returns a resource that removes whatever is at a path, with all that it holds.
func (p *Provider) Removal(path string) resource.Resource {
	return &file{
		provider: p, marks: secrets.Marks{Vardir: p.settings.Vardir}, undeclared: true,
		spec: spec{path: path, ensure: absent, replace: true, force: true, showDiff: true},
	}
}

// A Catalog prepares the files of one site.
type Catalog struct {
	Sources *sources.Resolver

	provider *Provider
	site     *kit.Site
	// managers finds the file or joined file for a path.
	managers map[string]*graph.Resource
	sorted   func() []string
	// nearest remembers, for a folder, the manager of it or of its closest managed ancestor.
	nearest map[string]*graph.Resource
}

// For indexes a site's files.
func (p *Provider) For(site *kit.Site) *Catalog {
	c := &Catalog{
		Sources:  sources.NewResolver(site, p.settings.Certname),
		provider: p,
		site:     site,
		nearest:  map[string]*graph.Resource{},
		managers: make(map[string]*graph.Resource, len(site.OfType("File"))),
	}
	c.Sources.FetchWith(p.settings.Web)
	if p.settings.Daemon {
		c.Sources.AwaitWriters(&p.writers)
	}
	for _, typeName := range []string{"Concat_file", "File"} {
		for _, declaration := range site.OfType(typeName) {
			c.managers[filepath.Clean(declaration.Name())] = declaration
		}
	}
	c.sorted = sync.OnceValue(func() []string {
		paths := make([]string, 0, len(c.managers))
		for path := range c.managers {
			paths = append(paths, path)
		}
		slices.Sort(paths)
		return paths
	})
	return c
}

// Manager returns the declaration that manages a path, or nil.
func (c *Catalog) Manager(path string) *graph.Resource { return c.managers[path] }

// ManagedWithin lists the managed paths beneath a folder, sorted.
func (c *Catalog) ManagedWithin(folder string) []string {
	paths, prefix := c.sorted(), strings.TrimSuffix(folder, "/")+"/"
	start, _ := slices.BinarySearch(paths, prefix)
	end := start
	for end < len(paths) && strings.HasPrefix(paths[end], prefix) {
		end++
	}
	return slices.Clone(paths[start:end])
}

// Generated is content that is worked out at each check.
type Generated struct {
	Text func(ctx context.Context, scope resource.Scope) (string, error)
	// Inputs are what the text is made from. Those that are live are watched.
	Inputs    sources.List
	Sensitive bool
}

// Unit prepares the file that a declaration names, from a file's attributes and any generated content.
func (c *Catalog) Unit(ctx context.Context, declaration *graph.Resource, params graph.Params, generated *Generated) (resource.Unit, error) {
	s, err := c.parse(declaration.Name(), params)
	if err != nil {
		return resource.Unit{}, err
	}
	if declaration.Origin != nil {
		s.sources = s.sources.Anonymous()
	}
	if s.recursion != nil {
		s.recursion.spared = c.ManagedWithin(s.path)
	}
	if err := c.pinSources(ctx, &s); err != nil {
		return resource.Unit{}, err
	}
	inputs := s.sources
	if generated != nil {
		inputs, s.sensitive = generated.Inputs, generated.Sensitive
	}
	context := inputs.Paths()
	if entries := inputs.Pinned(); entries != nil {
		context = append(context, pinned.Fingerprint(entries))
	}
	if s.backup.bucket != "" {
		context = append(context, s.backup.bucket)
	}
	if s.recursion != nil {
		context = append(context, s.recursion.spared...)
	}
	return resource.Unit{
		Resource:  &file{provider: c.provider, spec: s, generated: generated, marks: secrets.Marks{Vardir: c.provider.settings.Vardir, ReadOnly: c.site.Noop}},
		Traits:    s.traits(inputs),
		Identity:  subject(s.path),
		Context:   strings.Join(context, "\x00"),
		Automatic: c.requirements(declaration, &s),
	}, nil
}

func subject(path string) string { return "File[" + path + "]" }

func (s *spec) traits(inputs sources.List) resource.Traits {
	traits := resource.Traits{
		Passive:    s.validateCommand == "" && !inputs.Fetches(),
		Aggregates: s.recursion != nil && s.recursion.purge,
		Directory:  s.ensure == folder || s.ensure == link || s.recursion != nil,
		Path:       s.path,
	}
	plain := s.ensure != folder && s.ensure != link && s.target == "" && s.recursion == nil && !s.force && !s.follow
	if plain && traits.Passive && len(inputs) == 0 && s.backup.suffix == "" {
		traits.Group = group
	}
	return traits
}

// requirements are the nearest managed ancestor, a link's target, the owner and the group.
func (c *Catalog) requirements(declaration *graph.Resource, s *spec) (edges []graph.Dependency) {
	require := func(before *graph.Resource) {
		if before != nil && before != declaration {
			edges = append(edges, graph.Dependency{Before: before, After: declaration})
		}
	}
	require(c.nearestAbove(s.path))
	if s.target != "" {
		require(c.findFile(s.target))
	}
	requireAccount := func(typeName string, names []string) {
		if len(names) == 0 {
			return
		}
		if _, isNumber := accounts.Number(names[0]); !isNumber {
			require(c.site.Find(graph.Ref{Type: typeName, Title: names[0]}))
		}
	}
	requireAccount("User", s.owners)
	requireAccount("Group", s.groups)
	return edges
}

func (c *Catalog) nearestAbove(path string) *graph.Resource {
	if path == "/" {
		return nil
	}
	parent := filepath.Dir(path)
	nearest, known := c.nearest[parent]
	if !known {
		if nearest = c.findFile(parent); nearest == nil {
			nearest = c.nearestAbove(parent)
		}
		c.nearest[parent] = nearest
	}
	return nearest
}

func (c *Catalog) findFile(name string) *graph.Resource {
	if declaration := c.site.Find(graph.Ref{Type: "File", Title: name}); declaration != nil {
		return declaration
	}
	return c.managers[name]
}

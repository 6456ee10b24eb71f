package fallback

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/writers"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/sources"
)

// A code is all that a process runs on, apart from the catalog: the modules' Ruby, the module files that
// the catalog's resources name, and the settings. It never changes once made.
type code struct {
	// id is the same for codes that one process can serve.
	id          string
	environment string
	modulepath  []string
	fileserver  string

	// store is nil if the modules are read where they are, and then so is all else that is pinned.
	store   *pinned.Store
	modules *sources.Modules
	entries []*pinned.Entry
	sources map[graph.Ref][]*pinned.Entry

	// live holds the sources of each file that has any on this machine which are not pinned.
	live map[graph.Ref]sources.List

	// needs sums up, for each resource that is synced, the part of the code that its outcome depends on.
	needs map[graph.Ref]string
}

// pinCode pins the code for the declarations, if the site has a revision to pin it in.
func pinCode(ctx context.Context, settings kit.Settings, site *kit.Site, synced []*graph.Resource) (*code, error) {
	c := &code{environment: site.Environment, modulepath: site.Modulepath, fileserver: site.FileserverConfig}
	c.live = liveSources(ctx, settings, site, synced)
	if site.Files != nil {
		err := c.pin(ctx, site, synced)
		// A file that only a Deferred value names was not known in time, and is read where it is.
		if _, unpinned := errors.AsType[*pinned.UnpinnedError](err); err != nil && (!unpinned || !site.Late) {
			return nil, secretsIn(site).hideError(err)
		}
	}
	var ruby, unpinned string
	if c.store != nil {
		ruby = pinned.Fingerprint(c.modules.Lib)
	} else {
		ruby, unpinned = liveDigest(site.Modulepath), "unpinned"
	}
	c.id = fmt.Sprintf("%q %q %q %s %s", c.environment, c.modulepath, c.fileserver, ruby, pinned.Fingerprint(c.entries))
	c.needs = make(map[graph.Ref]string, len(synced))
	for _, declaration := range synced {
		need := pinned.Fingerprint(c.sources[declaration.Ref])
		if _, native := site.Catalog.Types.Native(declaration.Ref.Type); !native {
			need += ruby
		}
		if site.Files != nil {
			need += unpinned
		}
		c.needs[declaration.Ref] = need
	}
	return c, nil
}

func (c *code) pin(ctx context.Context, site *kit.Site, synced []*graph.Resource) error {
	resolver := sources.NewResolver(site, "")
	modules, err := resolver.PinModules(ctx)
	if err != nil {
		return err
	}
	entries, named := slices.Concat(modules.Others, modules.Lib), map[graph.Ref][]*pinned.Entry{}
	for _, declaration := range synced {
		for _, reader := range append(fragmentsFor(site, declaration), declaration) {
			for _, text := range addressesIn(reader.Params) {
				more, err := resolver.PinForPuppet(ctx, modules, text, useBy(reader))
				if err != nil {
					return err
				}
				entries, named[declaration.Ref] = append(entries, more...), append(named[declaration.Ref], more...)
			}
		}
	}
	// The order of the catalog, and a second use of a file, are no reason for another process.
	slices.SortFunc(entries, pinned.Compare)
	c.store, c.modules, c.entries, c.sources = site.Files.Store(), modules, slices.Compact(entries), named
	return nil
}

// liveSources leaves what cannot be resolved to Puppet, with the sources after it.
func liveSources(ctx context.Context, settings kit.Settings, site *kit.Site, synced []*graph.Resource) map[graph.Ref]sources.List {
	resolver, live := sources.NewResolver(site, settings.Certname), map[graph.Ref]sources.List{}
	if settings.Daemon {
		resolver.AwaitWriters(new(writers.Memory))
	}
	for _, declaration := range synced {
		if declaration.Ref.Type != "File" {
			continue
		}
		var list sources.List
		for _, text := range declaration.Params.Texts("source") {
			more, err := resolver.Resolve([]string{text})
			if err != nil || more.Fetches() {
				break
			}
			list = append(list, more...)
		}
		if list, err := resolver.Pin(ctx, list, useBy(declaration)); err == nil && list.Live() != nil {
			live[declaration.Ref] = list
		}
	}
	return live
}

// fragmentsFor lists the fragments that a concat_file may join. They are not synced, but it reads their sources.
func fragmentsFor(site *kit.Site, declaration *graph.Resource) (fragments []*graph.Resource) {
	if declaration.Ref.Type != "Concat_file" {
		return nil
	}
	tags := declaration.Params.Texts("tag")
	for _, fragment := range site.OfType("Concat_fragment") {
		target := fragment.Params.Text("target")
		sharesTag := slices.ContainsFunc(fragment.Params.Texts("tag"), func(tag string) bool { return slices.Contains(tags, tag) })
		if target == declaration.Name() || target == declaration.Ref.Title || sharesTag {
			fragments = append(fragments, fragment)
		}
	}
	return fragments
}

// addressesIn looks at every attribute, since a Ruby type may take a source under any name.
func addressesIn(params graph.Params) (addresses []string) {
	for _, param := range params {
		graph.Contains(param.Value, func(value graph.Value) bool {
			if text, ok := value.(graph.String); ok && strings.HasPrefix(string(text), "puppet:///") {
				addresses = append(addresses, string(text))
			}
			return false
		})
	}
	return addresses
}

// useBy says how a declaration reads its sources. Of a Ruby type, it assumes that all is read.
func useBy(declaration *graph.Resource) sources.Use {
	if declaration.Ref.Type != "File" {
		return sources.Use{Want: pinned.Follow | pinned.Content, Depth: math.MaxInt}
	}
	params, use := declaration.Params, sources.Use{Want: pinned.Content}
	if params.Text("links") == "follow" {
		use.Want |= pinned.Follow
	}
	if strings.HasPrefix(params.Text("source_permissions"), "use") {
		use.Want |= pinned.Access
	}
	if strings.HasSuffix(params.Text("checksum"), "time") {
		use.Want |= pinned.Times
	}
	if isTrue(declaration, "recurse") {
		use.Depth = math.MaxInt
	}
	return use
}

// serves reports whether resources that were prepared with another code have the same outcome with this one.
func (c *code) serves(other *code, refs []graph.Ref) bool {
	return c.id == other.id || len(refs) > 0 && !slices.ContainsFunc(refs, func(ref graph.Ref) bool {
		need, synced := c.needs[ref]
		return !synced || need != other.needs[ref]
	})
}

// liveDigest sums up the names, sizes and times of the modules' Ruby files. What cannot be read
// here cannot be loaded by Ruby either, and is left out.
func liveDigest(modulepath []string) string {
	digest := sha256.New()
	for _, folder := range modulepath {
		modules, _ := os.ReadDir(folder)
		for _, module := range modules {
			lib := filepath.Join(folder, module.Name(), "lib") + "/"
			_ = filepath.WalkDir(lib, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return nil //nolint:nilerr // See above.
				}
				if info, err := os.Stat(path); err == nil {
					fmt.Fprintln(digest, path, info.Size(), info.ModTime().UnixNano())
				}
				return nil
			})
		}
	}
	return hex.EncodeToString(digest.Sum(nil))
}

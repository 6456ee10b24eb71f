package sources

import (
	"context"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/pinned"
)

// Modules is what Puppet needs of a module path in order to apply resources.
type Modules struct {
	// Folders lists every module, shadowed or not.
	Folders []string
	// Lib holds the Ruby and whatever else is in their lib folders, and Others the rest that is pinned.
	Lib, Others []*pinned.Entry
}

// PinModules needs a site that has a revision.
func (r *Resolver) PinModules(ctx context.Context) (*Modules, error) {
	modules := &Modules{}
	for _, parent := range r.modulepath {
		parent, _ = filepath.Abs(parent)
		listing, err := r.pinPath(ctx, parent, pinned.Follow|pinned.Names)
		if err != nil {
			return nil, err
		}
		modules.Others = append(modules.Others, listing)
		for _, name := range listing.Names {
			if err := r.pinModule(ctx, filepath.Join(parent, name), modules); err != nil {
				return nil, err
			}
		}
	}
	return modules, nil
}

func (r *Resolver) pinModule(ctx context.Context, path string, modules *Modules) error {
	folder, err := r.pinPath(ctx, path, pinned.Follow)
	if err != nil || !folder.IsFolder() {
		return err
	}
	metadata, err := r.pinPath(ctx, filepath.Join(path, "metadata.json"), pinned.Follow|pinned.Content)
	if err != nil {
		return err
	}
	// The mode matters to a script that a provider runs.
	lib, err := r.pinTree(ctx, filepath.Join(path, "lib"), Use{Want: pinned.Follow | pinned.Content | pinned.Access, Depth: math.MaxInt})
	if err != nil {
		return err
	}
	modules.Folders, modules.Others = append(modules.Folders, path), append(modules.Others, folder, metadata)
	if lib[0].IsMissing() {
		modules.Others = append(modules.Others, lib...)
	} else {
		modules.Lib = append(modules.Lib, lib...)
	}
	return nil
}

// PinForPuppet pins whatever Puppet's own file server would read of the modules for a text. Most texts are
// no such address, and give nothing.
func (r *Resolver) PinForPuppet(ctx context.Context, modules *Modules, text string, use Use) (entries []*pinned.Entry, err error) {
	path, served := strings.CutPrefix(text, "puppet:///")
	if !served || slices.Contains(strings.Split(path, "/"), "..") {
		return nil, nil
	}
	var places List
	switch mount, rest, _ := strings.Cut(strings.Trim(path, "/"), "/"); mount {
	case "modules":
		places, err = r.inModule(text, "files", rest)
	case "scripts", "tasks":
		places, err = r.inModule(text, mount, rest)
	case "pluginfacts", "locales":
		for _, folder := range modules.Folders {
			places = append(places, Source{Path: filepath.Join(folder, strings.Replace(mount, "pluginfacts", "facts.d", 1), rest)})
		}
	}
	if err != nil {
		return nil, err
	}
	for _, place := range places {
		more, err := r.pinTree(ctx, place.Path, use)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

package concat

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/file"
	"github.com/tautcm/taut/providers/internal/kit"
)

// check fails for each unproven fragment that would keep the file from being joined. Found only as the
// file is synced, that would hold up every other node's fragment too. validate may be nil.
func (j *join) check(ctx context.Context, catalog *file.Catalog, web *webCheck, validate file.Validator) error {
	merges := j.format != "plain"
	needsAll := merges || validate != nil
	if !slices.ContainsFunc(j.fragments, func(f *fragment) bool { return f.unproven && (needsAll || f.sources != nil) }) {
		return nil
	}
	var flaws []error
	var proven, unproven []*fragment
	pieces, webErrors := map[*fragment]string{}, web.failures(ctx, j.fragments)
	for _, f := range j.fragments {
		piece, err := "", webErrors[f]
		if err == nil {
			if f.sources.Fetches() || !needsAll && !f.unproven {
				continue
			}
			piece, err = j.read(ctx, f)
		}
		switch {
		case err == nil && f.unproven:
			unproven, pieces[f] = append(unproven, f), piece
		case err == nil:
			proven, pieces[f] = append(proven, f), piece
		case f.unproven && f.err == nil && !f.accompanied &&
			!slices.ContainsFunc(f.sources.Paths(), func(path string) bool { return mayMake(catalog, path) }):
			flaws = append(flaws, &graph.ExportError{Origin: f.origin, Err: fmt.Errorf("%w: %w", kit.ErrUnreadable, j.blame(f, err))})
		}
	}
	if merges {
		flaws = append(flaws, j.mergeFlaws(proven, unproven, pieces)...)
	}
	if flaws == nil && validate != nil && len(pieces) == len(j.fragments) {
		flaws = j.validationFlaws(ctx, validate, pieces)
	}
	return graph.JoinFailures(flaws, 1)
}

// mergeFlaws takes the unproven fragments last, so that they are the ones to meet any conflict. It finds
// nothing if the others fail by themselves, which the sync reports.
func (j *join) mergeFlaws(proven, unproven []*fragment, pieces map[*fragment]string) (flaws []error) {
	merge := func(fragments []*fragment) error {
		texts := make([]string, len(fragments))
		for i, f := range fragments {
			texts[i] = pieces[f]
		}
		_, err := (&join{format: j.format, force: j.force, fragments: fragments}).mergeAll(texts)
		return err
	}
	for {
		err := merge(slices.Concat(proven, unproven))
		if err == nil || flaws == nil && merge(proven) != nil {
			return flaws
		}
		blamed, named := errors.AsType[*fragmentError](err)
		if !named {
			return append(flaws, err)
		}
		flaws = append(flaws, &graph.ExportError{Origin: blamed.fragment.origin, Err: err})
		unproven = slices.DeleteFunc(unproven, func(f *fragment) bool { return f == blamed.fragment })
	}
}

// exportsThatWork finds the unproven exports that bring something other than fragments.
func exportsThatWork(site *kit.Site) map[*graph.Origin]bool {
	works := map[*graph.Origin]bool{}
	if len(site.Unproven) > 0 {
		for _, r := range site.Catalog.Resources {
			if site.Unproven[r.Origin] && r.Ref.Type != "Concat_fragment" && !site.IsContainer(r) {
				works[r.Origin] = true
			}
		}
	}
	return works
}

// mayMake reports whether applying the catalog is likely to put a file at the path.
func mayMake(catalog *file.Catalog, path string) bool {
	for above := filepath.Dir(path); above != "/"; above = filepath.Dir(above) {
		if manager := catalog.Manager(above); manager != nil && (manager.Params.Has("source") || manager.Params.Has("target")) {
			return true
		}
	}
	return catalog.Manager(path) != nil
}

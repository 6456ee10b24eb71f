package concat

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/file"
	"github.com/tautcm/taut/providers/internal/kit"
)

// try fails if a fragment that is on trial would keep the file from being joined. Found only as the
// file is synced, that would hold up every other node's fragment too.
func (j *join) try(ctx context.Context, catalog *file.Catalog) error {
	merges := j.format != "plain"
	if !slices.ContainsFunc(j.fragments, func(f *fragment) bool { return f.onTrial && (merges || f.sources != nil) }) {
		return nil
	}
	all, proven := &join{format: j.format, force: j.force}, &join{format: j.format, force: j.force}
	var allPieces, provenPieces []string
	for _, f := range j.fragments {
		if f.sources.Fetches() || !merges && !f.onTrial {
			continue
		}
		piece, err := j.read(ctx, f)
		switch {
		case err == nil:
			all.fragments, allPieces = append(all.fragments, f), append(allPieces, piece)
			if !f.onTrial {
				proven.fragments, provenPieces = append(proven.fragments, f), append(provenPieces, piece)
			}
		case f.onTrial && f.err == nil && !f.accompanied &&
			!slices.ContainsFunc(f.sources.Paths(), func(path string) bool { return mayMake(catalog, path) }):
			return fmt.Errorf("%w: %w", kit.ErrUnreadable, j.blame(f, err))
		}
	}
	if !merges {
		return nil
	}
	_, err := all.mergeAll(allPieces)
	if err == nil {
		return nil
	}
	if _, alreadyBroken := proven.mergeAll(provenPieces); alreadyBroken != nil {
		return nil //nolint:nilerr // No newcomer is to blame, and the sync reports it.
	}
	return err
}

// exportsThatWork finds the exports on trial that bring something other than fragments.
func exportsThatWork(site *kit.Site) map[*graph.Origin]bool {
	works := map[*graph.Origin]bool{}
	if len(site.OnTrial) > 0 {
		for _, r := range site.Catalog.Resources {
			if site.OnTrial[r.Origin] && r.Ref.Type != "Concat_fragment" && !site.IsContainer(r) {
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

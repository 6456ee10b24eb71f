package entries

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// A Purger is a provider whose type `resources` can purge.
type Purger interface {
	// Purge returns a unit that removes what the site does not declare.
	Purge(site *kit.Site) resource.Unit
}

// Names returns every name by which a catalog knows the resources of a type.
func Names(site *kit.Site, typeName string) map[string]bool {
	names := map[string]bool{}
	for _, r := range site.OfType(typeName) {
		names[r.Name()], names[r.Ref.Title] = true, true
		for _, alias := range r.Params.Texts("alias") {
			names[alias] = true
		}
	}
	return names
}

// Digest sums a set up for a unit's Context.
func Digest(set map[string]bool) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", slices.Sorted(maps.Keys(set)))))
}

// Targets lists the default file and every other that the declarations have as their target.
func Targets(declarations []*graph.Resource, fallback File) []Store {
	stores, seen := []Store{fallback}, map[string]bool{fallback.Path: true}
	for _, declaration := range declarations {
		if path, err := Target(declaration.Params, fallback.Path); err == nil && !seen[path] {
			stores, seen[path] = append(stores, File{Path: path, NewMode: fallback.NewMode}), true
		}
	}
	return stores
}

// PurgeUnit returns the unit that purges one file of a kind of Table.
func PurgeUnit(kind *Kind[*Table], file File, typeName string, spared map[string]bool) resource.Unit {
	purge := func(ctx context.Context, session *Session[*Table]) ([]resource.Change, error) {
		return Purge(ctx, session, file, typeName, spared)
	}
	unit := kind.unitOf(kind.ResourceIn(purge, file.Path), file.Path)
	unit.Context = Digest(spared)
	return unit
}

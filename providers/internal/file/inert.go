package file

import (
	"fmt"
	"path/filepath"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// Inert returns the unit for a declaration that only tells files something, and does nothing itself.
func Inert() resource.Unit {
	unit := kit.Inert()
	unit.Traits.Group = group
	return unit
}

// PrepareBucket implements the filebucket type, which files read as they are prepared.
func PrepareBucket(_ *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
	if path := declaration.Params.Get("path"); path != nil && !kit.IsFalse(path) && !filepath.IsAbs(graph.Text(path)) {
		return resource.Unit{}, fmt.Errorf("path must be absolute or false, not %s", graph.Describe(path))
	}
	return Inert(), nil
}

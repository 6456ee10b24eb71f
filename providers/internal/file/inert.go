package file

import (
	"github.com/tautcm/taut/engine/resource"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
)

// Inert returns the unit for a declaration that only tells files something, and does nothing itself.
func Inert() resource.Unit {
	unit := kit.Inert()
	unit.Traits.Group = group
	return unit
}

// PrepareBucket implements the filebucket type, which files read as they are prepared.
func PrepareBucket(*kit.Site, *graph.Resource) (resource.Unit, error) { return Inert(), nil }

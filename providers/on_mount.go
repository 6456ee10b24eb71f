package providers

import (
	"path/filepath"
	"slices"

	"github.com/tautcm/taut/providers/internal/mount"
	"github.com/tautcm/taut/providers/resource"
)

// A pointSet holds the directories on which a catalog keeps something mounted.
type pointSet map[string]bool

func mountPoints(site *Site) pointSet {
	points := pointSet{}
	for _, declaration := range site.OfType("Mount") {
		if slices.Contains(declaration.Params.Texts("ensure"), "mounted") {
			points[mount.Point(declaration)] = true
		}
	}
	return points
}

// mark gives the trait OnMount to a unit that writes at or beneath one of the points, whoever implements
// either. The root file system does not count, since it cannot be lost.
func (points pointSet) mark(unit *resource.Unit) {
	if len(points) == 0 {
		return
	}
	for path := unit.Traits.Path; path != filepath.Dir(path) && filepath.IsAbs(path); path = filepath.Dir(path) {
		if points[path] {
			unit.Traits.OnMount = true
			return
		}
	}
}

package graph

import "slices"

// Enclosing lists all that holds a declaration, at any depth, nearest first.
func (x *Index) Enclosing(declaration *Resource) []*Resource {
	all := slices.Clone(x.Containers(declaration))
	for i := 0; i < len(all); i++ {
		for _, container := range x.Containers(all[i]) {
			if !slices.Contains(all, container) {
				all = append(all, container)
			}
		}
	}
	return all
}

// Within reports whether a declaration is the target, or is held by it at any depth.
func (x *Index) Within(declaration, target *Resource) bool {
	return declaration == target || slices.Contains(x.Enclosing(declaration), target)
}

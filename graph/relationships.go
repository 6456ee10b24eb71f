package graph

// relationships lists the metaparameters that make edges.
var relationships = []struct {
	name       string
	comesFirst bool // the resource that has the attribute comes first
	refreshes  bool
}{
	{"require", false, false},
	{"subscribe", false, true},
	{"before", true, false},
	{"notify", true, true},
}

// explicitDependencies resolves every relationship metaparameter of the catalog.
func (x *Index) explicitDependencies() ([]Dependency, error) {
	var dependencies []Dependency
	for _, r := range x.Catalog.Resources {
		for _, relationship := range relationships {
			for _, text := range r.Params.Texts(relationship.name) {
				ref, err := ParseRef(text)
				if err != nil {
					return nil, r.Errorf("%s: %w", relationship.name, err)
				}
				other := x.Find(ref)
				if other == nil {
					return nil, r.Errorf("%s names %s, which is not in the catalog", relationship.name, ref)
				}
				dependency := Dependency{other, r, relationship.refreshes}
				if relationship.comesFirst {
					dependency.Before, dependency.After = r, other
				}
				dependencies = append(dependencies, dependency)
			}
		}
	}
	return dependencies, nil
}

// mergeDependencies leaves one dependency for each pair of resources. As in Puppet, an automatic one
// gives way to any direct edge between the same two, in either direction.
func mergeDependencies(explicit, automatic []Dependency) []Dependency {
	merged := make([]Dependency, 0, len(explicit)+len(automatic))
	places := make(map[[2]*Resource]int, cap(merged))
	for _, d := range explicit {
		if i, seen := places[[2]*Resource{d.Before, d.After}]; seen {
			merged[i].Refresh = merged[i].Refresh || d.Refresh
			continue
		}
		places[[2]*Resource{d.Before, d.After}] = len(merged)
		merged = append(merged, d)
	}
	for _, d := range automatic {
		_, seen := places[[2]*Resource{d.Before, d.After}]
		_, opposed := places[[2]*Resource{d.After, d.Before}]
		if !seen && !opposed && d.Before != d.After {
			places[[2]*Resource{d.Before, d.After}] = len(merged)
			merged = append(merged, d)
		}
	}
	return merged
}

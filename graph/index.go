package graph

import (
	"fmt"
	"slices"
	"strings"
)

// An Index finds the resources of a catalog by title, alias, name or type.
type Index struct {
	Catalog *Catalog

	byRef      map[Ref]*Resource
	byType     map[string][]*Resource
	containers map[*Resource][]*Resource
	hasMembers map[*Resource]bool
}

// NewIndex indexes a catalog. It refuses one that uses a title or alias twice, or whose containment
// names a resource that it lacks.
func NewIndex(catalog *Catalog) (*Index, error) {
	x := &Index{
		Catalog:    catalog,
		byRef:      make(map[Ref]*Resource, len(catalog.Resources)),
		byType:     map[string][]*Resource{},
		containers: make(map[*Resource][]*Resource, len(catalog.Edges)),
		hasMembers: map[*Resource]bool{},
	}
	for _, r := range catalog.Resources {
		if first, taken := x.byRef[r.Ref]; taken {
			return nil, r.Errorf("is declared twice; the other is %s", first.Describe())
		}
		x.byRef[r.Ref] = r
		x.byType[r.Ref.Type] = append(x.byType[r.Ref.Type], r)
	}
	for _, edge := range catalog.Edges {
		container, member := x.byRef[NewRef(edge.Container.Type, edge.Container.Title)], x.byRef[edge.Member]
		if container == nil || member == nil {
			return nil, fmt.Errorf("the catalog has %s contain %s, but lacks one of them", edge.Container, edge.Member)
		}
		x.containers[member] = append(x.containers[member], container)
		x.hasMembers[container] = true
	}
	for _, r := range catalog.Resources {
		if err := x.addOtherNames(r); err != nil {
			return nil, err
		}
	}
	return x, nil
}

func (x *Index) addOtherNames(r *Resource) error {
	for _, alias := range r.Params.Texts("alias") {
		ref := NewRef(r.Ref.Type, alias)
		if other, taken := x.byRef[ref]; taken && other != r {
			return r.Errorf("its alias %q already names %s", alias, other.Describe())
		}
		x.byRef[ref] = r
	}
	if schema, ok := Builtin(r.Ref.Type); x.IsContainer(r) || ok && !schema.Isomorphic {
		return nil
	}
	// Types with several namevars may share the first; a reference then means the earliest.
	if ref := (Ref{r.Ref.Type, r.Name()}); x.byRef[ref] == nil {
		x.byRef[ref] = r
	}
	return nil
}

// Find returns the resource that a reference means, or nil.
func (x *Index) Find(ref Ref) *Resource {
	if r := x.byRef[ref]; r != nil {
		return r
	}
	return x.byRef[Ref{ref.Type, canonicalName(ref.Type, ref.Title)}]
}

// OfType lists the resources of a type such as "File", in manifest order.
func (x *Index) OfType(typeName string) []*Resource { return slices.Clip(x.byType[typeName]) }

// Containers lists what directly contains a resource.
func (x *Index) Containers(r *Resource) []*Resource { return slices.Clip(x.containers[r]) }

// IsContainer reports whether r is a stage, class, node or defined type, which no provider applies.
func (x *Index) IsContainer(r *Resource) bool {
	switch r.Ref.Type {
	case "Stage", "Class", "Node":
		return true
	}
	return r.Kind == KindDefined || x.hasMembers[r] || strings.Contains(r.Ref.Type, "::")
}

// Describe names the resource and, if it is known, where it was declared.
func (r *Resource) Describe() string {
	if r.Position.File == "" {
		return r.Ref.String()
	}
	return r.Ref.String() + " at " + r.Position.String()
}

// A Dependency makes Before be applied ahead of After. With Refresh, a change to Before refreshes After.
type Dependency struct {
	Before, After *Resource
	Refresh       bool
}

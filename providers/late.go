package providers

import (
	"context"
	"errors"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/concat"
	"github.com/tautcm/taut/providers/internal/fallback"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// A declaration whose Deferred values wait until it is applied is prepared twice. Without those values
// it gives an outline, which has its identity and automatic relationships. When its turn comes it is
// prepared again with them, and that unit runs in the outline's place.

// LateValues computes the Deferred values of declarations. Any goroutine may call its methods.
type LateValues interface {
	// Compute returns copies of the declarations with their values in place.
	Compute(ctx context.Context, declarations []*graph.Resource) ([]*graph.Resource, error)
	// Known returns such a copy if all of its values have been computed before, and otherwise nil.
	Known(declaration *graph.Resource) *graph.Resource
}

// CanWait reports whether an attribute can be left uncomputed until its resource is applied. Those
// that the graph is built from cannot, nor can those that other resources read as they are prepared.
func CanWait(declaration *graph.Resource, attribute string) bool {
	switch typeName := declaration.Ref.Type; {
	case graph.IsMetaparameter(attribute), attribute == "name", attribute == "provider":
		return false
	case typeName == "Schedule", typeName == "Filebucket":
		return false
	case typeName == "Concat_fragment" && attribute == "target":
		return false
	}
	schema, isBuiltin := graph.Builtin(declaration.Ref.Type)
	return !isBuiltin || !schema.Isomorphic || !slices.Contains(schema.Namevars, attribute)
}

// PrepareLate is Prepare for a catalog that may still hold Deferred values, all of which CanWait.
func (r *Registry) PrepareLate(ctx context.Context, site *Site, values LateValues) ([]resource.Unit, error) {
	late := &lateCatalog{registry: r, site: site, values: values, waiting: map[*graph.Resource]bool{}}
	for _, declaration := range site.Catalog.Resources {
		if slices.ContainsFunc(declaration.Params, isDeferred) && !site.IsContainer(declaration) {
			late.waiting[declaration] = true
		}
	}
	if len(late.waiting) == 0 {
		return r.Prepare(ctx, site)
	}
	return late.outlines(ctx)
}

func isDeferred(param graph.Param) bool { return graph.HasDeferred(param.Value) }

type lateCatalog struct {
	registry *Registry
	site     *Site
	values   LateValues
	// waiting holds the declarations that have Deferred values.
	waiting map[*graph.Resource]bool
}

func (l *lateCatalog) outlines(ctx context.Context) ([]resource.Unit, error) {
	site, err := l.siteWith(l.withoutDeferred)
	if err != nil {
		return nil, err
	}
	units, err := l.registry.Prepare(ctx, site)
	if err != nil {
		return nil, err
	}
	inputs := l.inputs()
	for i := range units {
		unit := &units[i]
		unit.Declaration = l.original(unit.Declaration)
		for j, edge := range unit.Automatic {
			unit.Automatic[j].Before, unit.Automatic[j].After = l.original(edge.Before), l.original(edge.After)
		}
		awaited := slices.DeleteFunc(append(inputs[unit.Declaration], unit.Declaration), func(r *graph.Resource) bool { return !l.waiting[r] })
		if len(awaited) > 0 {
			l.makeOutline(unit, awaited)
		}
	}
	return units, nil
}

func (l *lateCatalog) original(declaration *graph.Resource) *graph.Resource {
	return l.site.Find(declaration.Ref)
}

// inputs maps a declaration to the others whose values go into its unit.
func (l *lateCatalog) inputs() map[*graph.Resource][]*graph.Resource {
	inputs := concat.Inputs(l.site)
	// A Ruby type that rewrites a resource, as datacat_collector does, may do so from any of its kin.
	var rubyDeclarations []*graph.Resource
	for _, declaration := range l.site.Catalog.Resources {
		if l.waiting[declaration] && !l.isNative(declaration) {
			rubyDeclarations = append(rubyDeclarations, declaration)
		}
	}
	for rewritten := range fallback.Entangled(l.site) {
		inputs[rewritten] = append(inputs[rewritten], rubyDeclarations...)
	}
	return inputs
}

func (l *lateCatalog) isNative(declaration *graph.Resource) bool {
	_, native := l.site.Catalog.Types.Native(declaration.Ref.Type)
	return native
}

func (l *lateCatalog) makeOutline(unit *resource.Unit, awaited []*graph.Resource) {
	declaration := unit.Declaration
	for _, input := range awaited {
		if input != declaration {
			unit.Context += string(graph.AppendResource(nil, &graph.Resource{Ref: input.Ref, Params: input.Params}))
		}
	}
	mayPurge := slices.ContainsFunc(declaration.Params, func(param graph.Param) bool {
		return isDeferred(param) && slices.Contains([]string{"purge", "recurse", "purge_ssh_keys"}, param.Name)
	})
	if path := unit.Traits.Path; path != "" && unit.Edits == nil {
		unit.Edits = func(context.Context) []string { return []string{path} }
	}
	// The path stays, since a paused unit is never completed, and nothing is to be purged beside it.
	unit.Traits = resource.Traits{Path: unit.Traits.Path, Aggregates: unit.Traits.Aggregates || mayPurge}
	if _, refreshes := unit.Resource.(resource.Refresher); refreshes {
		unit.Resource = refreshingOutline{}
	} else {
		unit.Resource = outline{}
	}
	unit.Complete = func(ctx context.Context) (resource.Unit, error) { return l.complete(ctx, declaration, awaited) }
}

// complete computes what one declaration awaits, and prepares it among its neighbours as they now stand.
func (l *lateCatalog) complete(ctx context.Context, declaration *graph.Resource, awaited []*graph.Resource) (resource.Unit, error) {
	computed, err := l.values.Compute(ctx, awaited)
	if err != nil {
		return resource.Unit{}, err
	}
	site, err := l.siteWith(func(other *graph.Resource) *graph.Resource {
		if i := slices.Index(awaited, other); i >= 0 {
			return computed[i]
		}
		if known := l.values.Known(other); known != nil {
			return known
		}
		return l.withoutDeferred(other)
	})
	if err != nil {
		return resource.Unit{}, err
	}
	site.Unproven = nil
	site.Late = true
	complete := site.Find(declaration.Ref)
	result := l.registry.prepareOne(ctx, site, complete)
	result.Unit.Declaration = complete
	mountPoints(site).mark(&result.Unit)
	return result.Unit, result.Err
}

// siteWith returns a copy of the site in which each waiting declaration has been replaced.
func (l *lateCatalog) siteWith(replace func(*graph.Resource) *graph.Resource) (*kit.Site, error) {
	catalog := *l.site.Catalog
	catalog.Resources = slices.Clone(catalog.Resources)
	for i, declaration := range catalog.Resources {
		if l.waiting[declaration] {
			catalog.Resources[i] = replace(declaration)
		}
	}
	index, err := graph.NewIndex(&catalog)
	site := *l.site
	site.Index = index
	return &site, err
}

// requiredAttributes are those without which a declaration may be refused, given its others.
var requiredAttributes = map[string][]string{
	"Concat_fragment":    {"content", "source"},
	"Exec":               {"command", "path"},
	"File":               {"source"},
	"File_line":          {"line", "match", "path"},
	"Ini_setting":        {"path", "setting"},
	"Service":            {"start", "status", "stop"},
	"Ssh_authorized_key": {"target", "user"},
}

// placeholder is valid for each of those attributes. Nothing is ever applied with it.
const placeholder = graph.String("/deferred")

// withoutDeferred leaves the Deferred values out of a native type's declaration. Puppet has its own way
// with those of a Ruby type.
func (l *lateCatalog) withoutDeferred(declaration *graph.Resource) *graph.Resource {
	if !l.isNative(declaration) {
		return declaration
	}
	stripped := *declaration
	stripped.Params = nil
	for _, param := range declaration.Params {
		switch {
		case !isDeferred(param):
			stripped.Params = append(stripped.Params, param)
		case slices.Contains(requiredAttributes[declaration.Ref.Type], param.Name):
			stripped.Params = append(stripped.Params, graph.Param{Name: param.Name, Value: placeholder})
		}
	}
	return &stripped
}

var errOutline = errors.New("its Deferred values have not been computed")

// An outline replaces the resource that was prepared without its values, so that this can never be run.
type outline struct{}

func (outline) Check(context.Context, resource.Scope) ([]resource.Change, error) {
	return nil, errOutline
}

func (outline) Apply(context.Context, []resource.Change) ([]resource.Change, error) {
	return nil, errOutline
}

type refreshingOutline struct{ outline }

func (refreshingOutline) Refresh(context.Context) ([]resource.Change, error) { return nil, errOutline }

package daemon

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang"
	"github.com/tautcm/taut/providers"
)

// deferredValues computes each Deferred value once a round. A round ends with a new revision of the code
// and data, and at each run interval; a compile for another node's export is in the same round, and so
// gets the same values. They are kept in memory only, and never put into the catalog that is saved.
type deferredValues struct {
	compiler *lang.Compiler

	mu       sync.Mutex
	revision int
	round    int
	values   map[deferredKey]computedValue
}

// A deferredKey is one attribute of one resource, with the calls that it makes.
type deferredKey struct {
	ref       graph.Ref
	attribute string
	calls     [sha256.Size]byte
}

func keyOf(declaration *graph.Resource, param graph.Param) deferredKey {
	return deferredKey{declaration.Ref, param.Name, sha256.Sum256(graph.AppendValue(nil, param.Value))}
}

type computedValue struct {
	value graph.Value // nil for undef
	round int
}

func newDeferredValues(compiler *lang.Compiler) *deferredValues {
	return &deferredValues{compiler: compiler, values: map[deferredKey]computedValue{}}
}

// startRound has each value computed again when it is next needed.
func (d *deferredValues) startRound() {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.values, func(_ deferredKey, computed computedValue) bool { return computed.round < d.round })
	d.round++
}

// startRevision starts a round, and has the next plan ask for every value.
func (d *deferredValues) startRevision() {
	d.startRound()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.revision++
}

func (d *deferredValues) currentRevision() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.revision
}

// beforeCatalog returns the catalog with the values that do not wait for their resource's turn.
func (d *deferredValues) beforeCatalog(ctx context.Context, catalog *graph.Catalog) (*graph.Catalog, error) {
	early := everyAttribute
	if !d.compiler.PreprocessesDeferred() {
		early = func(declaration *graph.Resource, attribute string) bool {
			return !providers.CanWait(declaration, attribute)
		}
	}
	resources, err := d.compute(ctx, catalog.Resources, early)
	resolved := *catalog
	resolved.Resources = resources
	return &resolved, err
}

// Compute implements providers.LateValues.
func (d *deferredValues) Compute(ctx context.Context, declarations []*graph.Resource) ([]*graph.Resource, error) {
	return d.compute(ctx, declarations, everyAttribute)
}

// Known implements providers.LateValues.
func (d *deferredValues) Known(declaration *graph.Resource) *graph.Resource {
	d.mu.Lock()
	defer d.mu.Unlock()
	results := map[deferredKey]graph.Value{}
	for _, param := range deferredParams(declaration, everyAttribute) {
		key := keyOf(declaration, param)
		computed, known := d.values[key]
		if !known {
			return nil
		}
		results[key] = computed.value
	}
	return withResults(declaration, results)
}

// An attributeFilter chooses which attributes are to be computed.
type attributeFilter func(declaration *graph.Resource, attribute string) bool

var everyAttribute attributeFilter = func(*graph.Resource, string) bool { return true }

func deferredParams(declaration *graph.Resource, chosen attributeFilter) (params graph.Params) {
	for _, param := range declaration.Params {
		if graph.HasDeferred(param.Value) && chosen(declaration, param.Name) {
			params = append(params, param)
		}
	}
	return params
}

// compute returns the declarations with the chosen values in place. It changes none of those that it is given.
func (d *deferredValues) compute(ctx context.Context, declarations []*graph.Resource, chosen attributeFilter) ([]*graph.Resource, error) {
	results, due, round := d.lookUp(declarations, chosen)
	resolved, err := d.compiler.ResolveDeferred(ctx, &graph.Catalog{Resources: due})
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	for i, declaration := range due {
		for _, param := range declaration.Params {
			key := keyOf(declaration, param)
			results[key] = resolved.Resources[i].Params.Get(param.Name)
			d.values[key] = computedValue{results[key], round}
		}
	}
	d.mu.Unlock()

	if len(results) == 0 {
		return declarations, nil
	}
	complete := make([]*graph.Resource, len(declarations))
	for i, declaration := range declarations {
		complete[i] = withResults(declaration, results)
	}
	return complete, nil
}

// lookUp returns the values that this round has already computed, and declarations of only the others.
func (d *deferredValues) lookUp(declarations []*graph.Resource, chosen attributeFilter) (results map[deferredKey]graph.Value, due []*graph.Resource, round int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	results = map[deferredKey]graph.Value{}
	for _, declaration := range declarations {
		var missing graph.Params
		for _, param := range deferredParams(declaration, chosen) {
			key := keyOf(declaration, param)
			if computed, known := d.values[key]; known && computed.round == d.round {
				results[key] = computed.value
			} else {
				missing = append(missing, param)
			}
		}
		if missing != nil {
			due = append(due, &graph.Resource{Ref: declaration.Ref, Position: declaration.Position, Params: missing})
		}
	}
	return results, due, d.round
}

func withResults(declaration *graph.Resource, results map[deferredKey]graph.Value) *graph.Resource {
	if deferredParams(declaration, everyAttribute) == nil {
		return declaration
	}
	changed := *declaration
	changed.Params = slices.Clone(declaration.Params)
	for i, param := range changed.Params {
		if result, computed := results[keyOf(declaration, param)]; computed {
			changed.Params[i].Value = result
		}
	}
	changed.Params = slices.DeleteFunc(changed.Params, func(param graph.Param) bool { return param.Value == nil })
	return &changed
}

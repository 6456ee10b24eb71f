package plan

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"

	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang"
	"github.com/tautcm/taut/providers"
)

// deferredValues computes each Deferred value once a round. A round ends with a new revision of the code
// and data, and at each run interval; a compile for another node's export is in the same round, and so
// gets the same values. They are kept in memory only, and never put into the catalog that is saved.
//
// The planner has the live values. Each Prepare works on a fork of them, which only its commit brings back.
type deferredValues struct {
	mu       sync.Mutex
	compiler *lang.Compiler
	// code gives the revision that has the functions, or nil while that is what is on disk.
	code     func() *lang.Snapshot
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

func newDeferredValues() *deferredValues {
	return &deferredValues{values: map[deferredKey]computedValue{}}
}

// newRound has each value computed again when it is next needed.
func (d *deferredValues) newRound() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.endRound()
}

// endRound needs the mutex. It forgets the values that the round did not use.
func (d *deferredValues) endRound() {
	maps.DeleteFunc(d.values, func(_ deferredKey, computed computedValue) bool { return computed.round < d.round })
	d.round++
}

// fork returns a copy for one Prepare. That of a new revision is in a round of its own.
func (d *deferredValues) fork(compiler *lang.Compiler, newRevision bool) *deferredValues {
	d.mu.Lock()
	defer d.mu.Unlock()
	fork := &deferredValues{compiler: compiler, revision: d.revision, round: d.round, values: maps.Clone(d.values)}
	if newRevision {
		fork.endRound()
		fork.revision++
	}
	return fork
}

// commit takes over what a fork has computed.
func (d *deferredValues) commit(fork *deferredValues) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if fork.revision != d.revision {
		d.endRound()
	}
	d.compiler, d.code, d.revision = fork.compiler, fork.code, fork.revision
	for key, computed := range fork.values {
		if live, known := d.values[key]; computed.round == fork.round && (!known || live.round <= computed.round) {
			d.values[key] = computed
		}
	}
}

// beforeCatalog returns the catalog with the values that do not wait for their resource's turn.
// It is for a fork, which no other goroutine uses.
func (d *deferredValues) beforeCatalog(ctx context.Context, compiled *origin.Compiled) (*graph.Catalog, error) {
	d.code = compiled.Code
	catalog := compiled.Catalog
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
	d.mu.Lock()
	compiler, code, round := d.compiler, d.code, d.round
	results, due := d.lookUp(declarations, chosen)
	d.mu.Unlock()
	resolved, err := compiler.ResolveDeferred(ctx, &graph.Catalog{Resources: due}, code())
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
// It needs the mutex.
func (d *deferredValues) lookUp(declarations []*graph.Resource, chosen attributeFilter) (results map[deferredKey]graph.Value, due []*graph.Resource) {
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
			due = append(due, &graph.Resource{Ref: declaration.Ref, Position: declaration.Position, Origin: declaration.Origin, Params: missing})
		}
	}
	return results, due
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

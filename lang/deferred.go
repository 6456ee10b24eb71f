package lang

import (
	"context"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/eval"
	"github.com/tautcm/taut/lang/internal/source"
)

// PreprocessesDeferred reports whether Deferred values are to be computed before anything is applied.
// Otherwise each waits for its resource.
func (c *Compiler) PreprocessesDeferred() bool {
	return c.options.Settings["preprocess_deferred"] != "false"
}

// ResolveDeferred returns a catalog in which each Deferred value has become its result. It changes
// nothing in the one that it is given, and needs no earlier compile.
func (c *Compiler) ResolveDeferred(ctx context.Context, catalog *graph.Catalog) (*graph.Catalog, error) {
	if !slices.ContainsFunc(catalog.Resources, eval.HasDeferred) {
		return catalog, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errOutOfTime)
	defer cancel()
	n, err := c.openClassified(ctx, source.NewReader(c.cache))
	if err != nil {
		return nil, err
	}
	return eval.ResolveDeferred(ctx, n.config, catalog, !c.PreprocessesDeferred())
}

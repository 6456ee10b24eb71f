package eval

import (
	"context"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// HasDeferred reports whether any attribute of the resource is left for the node to compute.
func HasDeferred(r *graph.Resource) bool {
	return slices.ContainsFunc(r.Params, func(param graph.Param) bool { return graph.HasDeferred(param.Value) })
}

// ResolveDeferred returns a copy of the catalog in which each Deferred value has become its result.
// With hideDerived, the result of a call is Sensitive if anything that went into it was.
func ResolveDeferred(ctx context.Context, config *Config, catalog *graph.Catalog, hideDerived bool) (*graph.Catalog, error) {
	top := TopScope(ctx, config)
	resolved := *catalog
	resolved.Resources = slices.Clone(catalog.Resources)
	for i, r := range catalog.Resources {
		if !HasDeferred(r) {
			continue
		}
		changed := *r
		changed.Params = nil
		for _, param := range r.Params {
			if !graph.HasDeferred(param.Value) {
				changed.Params = append(changed.Params, param)
				continue
			}
			resolver := &deferredResolver{top: top}
			result, err := resolver.resolve(value.FromGraph(param.Value))
			if err != nil {
				return nil, r.Errorf("the deferred value of '%s': %w", param.Name, err)
			}
			if value.Unwrap(result) == nil {
				continue
			}
			if _, isCall := param.Value.(graph.Deferred); isCall && hideDerived && resolver.sawSensitive {
				result = value.Sensitive{Value: value.Unwrap(result)}
			}
			changed.Params = append(changed.Params, graph.Param{Name: param.Name, Value: value.ToGraph(result)})
		}
		resolved.Resources[i] = &changed
	}
	return &resolved, nil
}

// A deferredResolver computes the value of one attribute.
type deferredResolver struct {
	top call.Context
	// sawSensitive is set once a function has been given a Sensitive value.
	sawSensitive bool
}

func (d *deferredResolver) resolve(v value.Value) (value.Value, error) {
	switch v := v.(type) {
	case value.Array:
		return d.resolveAll(v)
	case *value.Hash:
		values, err := d.resolveAll(v.Values())
		hash := value.NewHash(len(values))
		for i, item := range values {
			hash.Set(v.Entries()[i].Key, item)
		}
		return hash, err
	case value.Sensitive:
		inner, err := d.resolve(v.Value)
		return value.Sensitive{Value: value.Unwrap(inner)}, err
	case value.Binary:
		return value.String(v), nil // Puppet hands functions the bytes as a string
	case value.Deferred:
		return d.invoke(v)
	}
	return v, nil
}

func (d *deferredResolver) invoke(deferred value.Deferred) (value.Value, error) {
	args, err := d.resolveAll(deferred.Arguments)
	if err != nil {
		return nil, err
	}
	d.sawSensitive = d.sawSensitive || graph.HasSensitive(value.ToGraph(args))
	name, isVariable := strings.CutPrefix(deferred.Name, "$")
	if !isVariable {
		return d.top.Invoke(name, args, nil)
	}
	root, _ := d.top.Variable(name)
	if len(args) == 0 {
		return root, nil
	}
	return d.top.Invoke("dig", append(value.Array{root}, args...), nil)
}

func (d *deferredResolver) resolveAll(items value.Array) (value.Array, error) {
	resolved := make(value.Array, len(items))
	for i, item := range items {
		var err error
		if resolved[i], err = d.resolve(item); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

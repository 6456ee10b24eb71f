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
func ResolveDeferred(ctx context.Context, config *Config, catalog *graph.Catalog) (*graph.Catalog, error) {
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
			v, err := resolve(top, value.FromGraph(param.Value))
			if err != nil {
				return nil, r.Errorf("the deferred value of '%s': %w", param.Name, err)
			}
			if !graph.HasDeferred(param.Value) {
				changed.Params = append(changed.Params, param)
			} else if v != nil {
				changed.Params = append(changed.Params, graph.Param{Name: param.Name, Value: value.ToGraph(v)})
			}
		}
		resolved.Resources[i] = &changed
	}
	return &resolved, nil
}

func resolve(top call.Context, v value.Value) (value.Value, error) {
	switch v := v.(type) {
	case value.Array:
		return resolveAll(top, v)
	case *value.Hash:
		values, err := resolveAll(top, v.Values())
		hash := value.NewHash(len(values))
		for i, item := range values {
			hash.Set(v.Entries()[i].Key, item)
		}
		return hash, err
	case value.Sensitive:
		inner, err := resolve(top, v.Value)
		return value.Sensitive{Value: value.Unwrap(inner)}, err
	case value.Deferred:
		args, err := resolveAll(top, v.Arguments)
		if err != nil {
			return nil, err
		}
		if name, ok := strings.CutPrefix(v.Name, "$"); ok {
			root, _ := top.Variable(name)
			if len(args) == 0 {
				return root, nil
			}
			return top.Invoke("dig", append(value.Array{root}, args...), nil)
		}
		return top.Invoke(v.Name, args, nil)
	}
	return v, nil
}

func resolveAll(top call.Context, items value.Array) (value.Array, error) {
	resolved := make(value.Array, len(items))
	for i, item := range items {
		var err error
		if resolved[i], err = resolve(top, item); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

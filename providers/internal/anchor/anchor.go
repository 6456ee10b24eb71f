// Package anchor provides the anchor type: a point in the graph that does nothing but pass on refreshes.
package anchor

import (
	"context"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// New returns the provider.
func New(kit.Settings) kit.Provider {
	return kit.Each(func(*kit.Site, *graph.Resource) (resource.Unit, error) {
		return Unit(), nil
	})
}

// Unit returns an anchor.
func Unit() resource.Unit {
	return resource.Unit{Resource: anchor{}, Traits: resource.Traits{Passive: true}}
}

type anchor struct{}

func (anchor) Check(context.Context, resource.Scope) ([]resource.Change, error)    { return nil, nil }
func (anchor) Apply(context.Context, []resource.Change) ([]resource.Change, error) { return nil, nil }
func (anchor) Refresh(context.Context) ([]resource.Change, error)                  { return nil, nil }

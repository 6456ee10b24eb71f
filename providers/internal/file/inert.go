package file

import (
	"context"

	"github.com/tautcm/taut/engine/resource"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
)

// Inert returns the unit for a declaration that only tells files something, and does nothing itself.
func Inert() resource.Unit {
	return resource.Unit{Resource: inert{}, Traits: resource.Traits{Group: group, Passive: true}}
}

// PrepareBucket implements the filebucket type, which files read as they are prepared.
func PrepareBucket(*kit.Site, *graph.Resource) (resource.Unit, error) { return Inert(), nil }

type inert struct{}

func (inert) Check(context.Context, resource.Scope) ([]resource.Change, error)    { return nil, nil }
func (inert) Apply(context.Context, []resource.Change) ([]resource.Change, error) { return nil, nil }

package kit

import (
	"context"

	"github.com/tautcm/taut/providers/resource"
)

// Inert returns the unit of a declaration that only informs others, and is always in sync.
func Inert() resource.Unit {
	return resource.Unit{Resource: inert{}, Traits: resource.Traits{Passive: true}}
}

type inert struct{}

func (inert) Check(context.Context, resource.Scope) ([]resource.Change, error)    { return nil, nil }
func (inert) Apply(context.Context, []resource.Change) ([]resource.Change, error) { return nil, nil }

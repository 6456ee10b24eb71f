package kit

import (
	"context"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// A bad value has one of three outcomes, and Puppet decides which. What its type's validation refuses
// is an ordinary error from Prepare, and refuses the catalog. What only its provider trips over fails
// the one resource. Anything else is applied.

// A ResourceError is a flaw that Prepare can see, but for which Puppet fails only the one resource.
type ResourceError struct{ Err error }

func (e *ResourceError) Error() string { return e.Err.Error() }
func (e *ResourceError) Unwrap() error { return e.Err }

// FailAlone returns a *ResourceError.
func FailAlone(err error) error { return &ResourceError{err} }

// Failing returns the unit of a declaration that has such a flaw.
func Failing(err error) resource.Unit {
	return resource.Unit{Resource: failing{err}, Traits: resource.Traits{Passive: true}}
}

type failing struct{ err error }

func (f failing) Check(context.Context, resource.Scope) ([]resource.Change, error) { return nil, f.err }

func (f failing) Apply(context.Context, []resource.Change) ([]resource.Change, error) {
	return nil, f.err
}

// RefuseIfCollected returns the flaw only for a declaration from another node. Refused, that export keeps
// its last good value, where applying it could spoil other entries or hold back their dependents.
func RefuseIfCollected(declaration *graph.Resource, flaw error) error {
	if declaration.Origin == nil {
		return nil
	}
	return flaw
}

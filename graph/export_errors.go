package graph

import (
	"errors"
	"fmt"
	"slices"
)

// The compiler and the providers only fail for a bad export. These errors tell their caller what they
// know of its part in that, and add nothing to the message.

// An ExportError is a failure of a collected resource, or of something that it declares.
type ExportError struct {
	Origin *Origin
	Err    error
}

func (e *ExportError) Error() string { return e.Err.Error() }
func (e *ExportError) Unwrap() error { return e.Err }

// A ClashError is a failure to declare something, because of what is declared already.
type ClashError struct {
	// With lists the exports that are behind the other declaration. It is empty if this node's own code is.
	With []*Origin
	Err  error
}

func (e *ClashError) Error() string { return e.Err.Error() }
func (e *ClashError) Unwrap() error { return e.Err }

// An UndeclaredError is a relationship with a resource that the catalog lacks.
type UndeclaredError struct {
	Ref Ref
	Err error
}

func (e *UndeclaredError) Error() string { return e.Err.Error() }
func (e *UndeclaredError) Unwrap() error { return e.Err }

// Failures are all that went wrong with one catalog, so that any number of bad exports is found at once.
type Failures struct {
	All []error
	// Shown is how many the message gives. Where that is one, the others may only follow from it, and are not counted.
	Shown int
}

func (f *Failures) Error() string {
	shown := f.All[:min(f.Shown, len(f.All))]
	if more := len(f.All) - len(shown); more > 0 && f.Shown > 1 {
		shown = append(slices.Clip(shown), fmt.Errorf("and %d more", more))
	}
	return errors.Join(shown...).Error()
}

func (f *Failures) Unwrap() []error { return f.All }

// JoinFailures returns a *Failures, or nil if there are none.
func JoinFailures(all []error, shown int) error {
	if len(all) == 0 {
		return nil
	}
	return &Failures{all, shown}
}

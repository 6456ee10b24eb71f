// Package stdlib stands in for the most used functions of the puppetlabs-stdlib module, so that code
// which calls only those needs no Ruby.
//
// A stand-in is used only where the module's files for that function are in the table of package releases,
// which means that the two were compared. Even then it answers only what it is sure of. For any other
// arguments it declines, before it has had any effect, and the module's own code runs.
package stdlib

import (
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// errDeclined is returned for arguments whose result only the module's own code knows.
var errDeclined = errors.New("these arguments are left to Ruby")

// A misfitError declines a call that fits no signature. It keeps the reason, since the call may simply be wrong.
type misfitError struct{ mismatch error }

func (e *misfitError) Error() string { return e.mismatch.Error() }
func (*misfitError) Unwrap() error   { return errDeclined }

// An unsureError declines with an answer that is usually right, which stands if there is no Ruby to ask.
type unsureError struct {
	result value.Value
	err    error
}

func (*unsureError) Error() string { return errDeclined.Error() }
func (*unsureError) Unwrap() error { return errDeclined }

func unsure(result value.Value, err error) (value.Value, error) {
	return nil, &unsureError{result, err}
}

// Short names for the types in signatures.
var (
	anything = value.Any
	str      = value.StringType
	integer  = value.IntegerType
	numeric  = value.NumericType
	boolean  = value.BooleanType
	array    = value.ArrayType
	hash     = value.HashType
)

// legacy makes a function of Puppet's older API. To such a function an undef argument is an empty
// string, and Puppet copies what it returns.
func legacy(function call.Function) call.Function {
	converting := call.Legacy(function)
	return func(c *call.Call) (value.Value, error) {
		if c.Block != nil || slices.ContainsFunc(c.Args, isIterator) {
			return nil, errDeclined
		}
		result, err := converting(c)
		return markReferences(result), err
	}
}

// markReferences marks, in place, the references in a legacy function's result. Puppet has turned them
// into resources on the way in, and writes those without quotes.
func markReferences(v value.Value) value.Value {
	switch v := v.(type) {
	case value.ResourceType:
		v.Passed = true
		return v
	case value.ClassType:
		v.Passed = true
		return v
	case value.Array:
		for i, item := range v {
			v[i] = markReferences(item)
		}
	case *value.Hash:
		for key, item := range v.All() {
			v.Set(key, markReferences(item))
		}
	}
	return v
}

func isIterator(v value.Value) bool {
	_, ok := v.(*value.Iterator)
	return ok
}

// old makes a legacy function that takes exactly what the signature says.
func old(signature call.Signature, run call.Function) call.Function {
	return legacy(signature.Does(run))
}

// oldOrRuby is old for a function that Ruby's loose typing lets take more than the signature says.
func oldOrRuby(signature call.Signature, run call.Function) call.Function {
	return legacy(orRuby(signature.Runs(run)))
}

// orRuby declines a call that fits none of the signatures.
func orRuby(signatures ...call.Signature) call.Function {
	strict := call.Overloads(signatures...)
	decline := func(c *call.Call) (value.Value, error) {
		_, mismatch := strict(c)
		return nil, &misfitError{mismatch}
	}
	return call.Overloads(append(signatures, call.Takes().Rest(anything).MaybeBlock(0, call.Unlimited).Runs(decline))...)
}

// onData declines unless every argument is plain data. Ruby compares references, Sensitive values and
// other objects by rules of their own, often by identity.
func onData(run call.Function) call.Function {
	return func(c *call.Call) (value.Value, error) {
		if !isData(value.Array(c.Args)) {
			return nil, errDeclined
		}
		return run(c)
	}
}

func isData(v value.Value) bool {
	switch v := v.(type) {
	case nil, value.Bool, value.Int, value.Float:
		return true
	case value.String:
		return utf8.ValidString(string(v))
	case value.Array:
		return !slices.ContainsFunc(v, func(item value.Value) bool { return !isData(item) })
	case *value.Hash:
		return !slices.ContainsFunc(v.Entries(), func(entry value.Entry) bool { return !isData(entry.Key) || !isData(entry.Value) })
	}
	return false
}

// text is Ruby's to_s for an argument of a legacy function, to which a reference has no quotes.
func text(v value.Value) string {
	if ref, ok := value.AsRef(v); ok {
		return ref.String()
	}
	return value.RubyString(v)
}

// haveSureText reports whether text gives what Ruby does for each value. How Ruby writes a collection
// depends on its version.
func haveSureText(values ...value.Value) bool {
	return !slices.ContainsFunc(values, func(v value.Value) bool {
		_, isReference := value.AsRef(v)
		return !isReference && (collection.IsInstance(v) || !isData(v))
	})
}

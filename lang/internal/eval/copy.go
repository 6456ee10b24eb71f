package eval

import (
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// copied is for the places where Puppet copies arrays and hashes, so that a change which Ruby code makes to
// one side does not show on the other.
func (p *pass) copied(v value.Value, pos syntax.Pos) value.Value {
	switch v.(type) {
	case value.Array, *value.Hash:
		return call.Copy(p.bounded(v, pos))
	}
	return v
}

// caughtUp applies the changes that Ruby code has made since there were so many. It is for what an expression
// had read before a later part of it ran, as in [$list, add_to($list)].
func (p *pass) caughtUp(v value.Value, since int) value.Value {
	if _, isCollection := call.IdentityOf(v); isCollection {
		for _, change := range p.changes[since:] {
			v, _ = change.Apply(v)
		}
	}
	return v
}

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

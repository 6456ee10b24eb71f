package rubyhost

import (
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// AskHiera3Backend looks a key up in a backend that is written as a Hiera 3 class. Only Hiera and
// ruby/hiera3.rb know what the request holds.
func (s *Session) AskHiera3Backend(caller call.Context, request *value.Hash, context value.Value) (value.Value, error) {
	return s.ask(caller, "a Hiera 3 backend", "hiera3_lookup", s.scopeNumber(caller), request, context)
}

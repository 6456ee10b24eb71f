package lang

import (
	"errors"

	"github.com/tautcm/taut/lang/internal/syntax"
)

// PlaceOf is the file, line and column at which a compile failed, or empty if its error has none.
func PlaceOf(err error) string {
	if located, is := errors.AsType[*syntax.Error](err); is {
		return located.Pos.String()
	}
	return ""
}

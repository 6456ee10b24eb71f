package bus

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tautcm/taut/bus/internal/record"
)

const faultOfAnotherEnvironment = "it has a fault that concerns a node of another environment; see `taut status` there"

// discreet gives a fault as the node's status may tell it. All who may read this node's environment get that,
// and under a policy they may not be meant to know the nodes that it collects from elsewhere. It needs c.mu.
func (c *Client) discreet(fault, environment string) string {
	if !c.options.hasPolicy() {
		return fault
	}
	isSeparator := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	}
	isOutsider := func(word string) bool {
		name := record.Name(strings.TrimRight(word, "."))
		return name != c.self && c.ledger.IsOutside(name, record.Environment(environment))
	}
	if slices.ContainsFunc(strings.FieldsFunc(fault, isSeparator), isOutsider) {
		return faultOfAnotherEnvironment
	}
	return fault
}

package ledger

import (
	"slices"

	"github.com/tautcm/taut/bus/internal/record"
)

func (l *Ledger) noteSpelling(name record.Token) {
	if folded := name.Folded(); folded != name {
		l.capitalized[folded] = append(l.capitalized[folded], name)
	}
}

// otherSpellings lists the known nodes whose names differ from this one only in case.
func (l *Ledger) otherSpellings(name record.Token) []record.Token {
	if len(l.capitalized) == 0 {
		return nil
	}
	folded := name.Folded()
	return slices.DeleteFunc(append([]record.Token{folded}, l.capitalized[folded]...), func(other record.Token) bool {
		return other == name || l.nodes[other] == nil
	})
}

// activeInAnotherSpelling reports whether an imported node has begun to publish under such a name.
func (l *Ledger) activeInAnotherSpelling(name record.Token) bool {
	return slices.ContainsFunc(l.otherSpellings(name), func(other record.Token) bool {
		home := l.nodes[other].home
		return home != nil && home.State == record.Active
	})
}

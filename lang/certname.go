package lang

import (
	"github.com/tautcm/taut/lang/internal/facts"
	"github.com/tautcm/taut/lang/internal/source"
)

// DefaultCertname is the name of a node that is given none: the one in its facts file, if it has such a
// file, and otherwise the machine's. It is for those who need the name before any compile.
func DefaultCertname(factsFile string) (string, error) {
	if factsFile == "" {
		return facts.MachineCertname(), nil
	}
	known, err := facts.Load(source.NewReader(source.NewCache()), factsFile)
	if err != nil {
		return "", err
	}
	return facts.Certname("", known), nil
}

package lang

import (
	"github.com/tautcm/taut/lang/internal/eval"
	"github.com/tautcm/taut/lang/internal/source"
)

// Validate checks the syntax of a manifest, or of a template if the file's name ends in .epp.
func Validate(path string) error {
	text, err := source.NewReader(nil).Read(path)
	if err != nil {
		return err
	}
	_, err = eval.Parse(path, text)
	return err
}

package lang

import (
	"github.com/tautcm/taut/lang/internal/rubyhost"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/stdlib"
)

func (c *Compiler) newFunctionChooser(files *source.Reader, ruby *rubyhost.Session) *stdlib.Chooser {
	return &stdlib.Chooser{Files: files, Ruby: ruby, PuppetVersion: c.options.PuppetVersion}
}

package daemon

import (
	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/lang"
)

// NewWebClient makes the one client through which the providers fetch sources.
func NewWebClient(code lang.Options) *puppethttp.Client {
	return puppethttp.New(puppethttp.Options{
		Settings:      code.Settings,
		PuppetVersion: code.PuppetVersion,
		Log:           code.Log,
		Certname: func() (string, error) {
			if code.Certname != "" {
				return code.Certname, nil
			}
			return lang.DefaultCertname(code.FactsFile)
		},
	})
}

package daemon

import (
	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/lang"
)

// newWebClient makes the one client through which the providers fetch sources.
func newWebClient(config Config) *puppethttp.Client {
	code := config.Input.Code
	return puppethttp.New(puppethttp.Options{
		Settings:      code.Settings,
		PuppetVersion: code.PuppetVersion,
		Log:           config.Log,
		Certname: func() (string, error) {
			if code.Certname != "" {
				return code.Certname, nil
			}
			return lang.DefaultCertname(code.FactsFile)
		},
	})
}

package puppethttp

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tautcm/taut/internal/puppetconf"
)

// settings are the expanded texts of Puppet's settings. One that is missing has no value.
type settings map[string]string

// optional returns a setting for which "none" means no value.
func (s settings) optional(name string) string {
	if s[name] == "none" {
		return ""
	}
	return s[name]
}

// limit returns a length of time, or zero if there is no limit.
func (s settings) limit(name string) (time.Duration, error) {
	if s[name] == "" {
		return 0, nil
	}
	length, err := puppetconf.Duration(s[name])
	if err != nil {
		return 0, fmt.Errorf("the setting %s is '%s', but must be a length of time such as 30s", name, s[name])
	}
	return length, nil
}

// cipherSuites are those that Go has for TLS 1.2, by OpenSSL's names.
var cipherSuites = map[string]uint16{
	"ECDHE-ECDSA-AES128-GCM-SHA256": tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
	"ECDHE-ECDSA-AES256-GCM-SHA384": tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
	"ECDHE-ECDSA-CHACHA20-POLY1305": tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
	"ECDHE-ECDSA-AES128-SHA256":     tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256,
	"ECDHE-ECDSA-AES128-SHA":        tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA,
	"ECDHE-ECDSA-AES256-SHA":        tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA,
	"ECDHE-RSA-AES128-GCM-SHA256":   tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
	"ECDHE-RSA-AES256-GCM-SHA384":   tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
	"ECDHE-RSA-CHACHA20-POLY1305":   tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
	"ECDHE-RSA-AES128-SHA256":       tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256,
	"ECDHE-RSA-AES128-SHA":          tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA,
	"ECDHE-RSA-AES256-SHA":          tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA,
	"AES128-GCM-SHA256":             tls.TLS_RSA_WITH_AES_128_GCM_SHA256,
	"AES256-GCM-SHA384":             tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
	"AES128-SHA256":                 tls.TLS_RSA_WITH_AES_128_CBC_SHA256,
	"AES128-SHA":                    tls.TLS_RSA_WITH_AES_128_CBC_SHA,
	"AES256-SHA":                    tls.TLS_RSA_WITH_AES_256_CBC_SHA,
}

// ciphers passes over the ciphers that Go lacks, as OpenSSL does with those that it lacks. It refuses
// OpenSSL's groups and operators, such as HIGH and !aNULL, since ignoring one could allow what it forbids.
func (s settings) ciphers() (suites []uint16, err error) {
	names := strings.FieldsFunc(s["ciphers"], func(r rune) bool { return strings.ContainsRune(":, ", r) })
	for _, name := range names {
		namesOneCipher := strings.Index(name, "-") > 0 || strings.HasPrefix(name, "TLS_")
		if !namesOneCipher || strings.ContainsAny(name, "!+@") {
			return nil, fmt.Errorf("the setting ciphers has %s, which is not supported; list each cipher by its name", name)
		}
		if suite, isKnown := cipherSuites[name]; isKnown {
			suites = append(suites, suite)
		}
	}
	if len(names) > 0 && suites == nil {
		return nil, errors.New("the setting ciphers has none that is supported; add one such as ECDHE-RSA-AES256-GCM-SHA384")
	}
	return suites, nil
}

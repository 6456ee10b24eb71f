package fallback

import (
	"encoding/json"
	"regexp"

	"github.com/tautcm/taut/internal/puppetconf"
	"github.com/tautcm/taut/internal/rubyproc"
)

// followHTTPSettings tells the process of a proxy or the like that puppet.conf has changed since the daemon
// started. The certificates need nothing: each sync is a fork that reads them for itself.
func (s *scriptSession) followHTTPSettings(conn *rubyproc.Conn) error {
	if conn.Fresh {
		s.told = s.settings.Puppet
	}
	now := s.settings.Web.Settings()
	changed := map[string]*string{}
	for _, name := range puppetconf.HTTPSettings {
		switch text, hasValue := now[name]; {
		case text == s.told[name]:
		case hasValue:
			changed[name] = &text
		default:
			changed[name] = nil
		}
	}
	if s.told = now; len(changed) == 0 {
		return nil
	}
	request, _ := json.Marshal(map[string]any{"action": "configure", "settings": changed}) // Strings always encode.
	return conn.Send(request)
}

var webAddress = regexp.MustCompile(`\A(?i:https?)://(?:([^/]*:[^/]*)@)?[^?]*(\?.+)?`)

// secretsOfAddress lists the password and the query of a text that is a web address. Puppet quotes both in its errors.
func secretsOfAddress(text string) (found secrets) {
	if parts := webAddress.FindStringSubmatch(text); parts != nil {
		found = append(spellings(parts[1]), spellings(parts[2])...)
	}
	return found
}

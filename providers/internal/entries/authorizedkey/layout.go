package authorizedkey

import (
	"slices"
	"strings"

	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/entries/sshkey"
)

const keyColumn = 2

var layout = &entries.Layout{
	Columns:  []string{"options", "type", "key", "name"},
	Required: []string{"type", "key"},
	Parse:    parse,
	Render:   func(fields []string) string { return strings.TrimLeft(strings.Join(fields, " "), " ") },
}

func parse(line string) (name string, fields []string) {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "#") {
		return "", nil
	}
	for rest := line; rest != ""; {
		options := strings.TrimSpace(line[:len(line)-len(rest)])
		var word string
		if word, rest = cutWord(rest); rest != "" && (isPlainType(word) || isCertificateType(word)) {
			key, name := cutWord(rest)
			return name, []string{options, word, key, name}
		}
	}
	return "", nil
}

// cutWord splits at the first white space outside double quotes.
func cutWord(text string) (word, rest string) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && strings.HasPrefix(text[i+1:], `"`):
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ' ' || c == '\t'):
			return text[:i], strings.TrimLeft(text[i:], " \t")
		}
	}
	return text, ""
}

// undeclarableTypes are the other names that sshd takes for a kind of key.
var undeclarableTypes = []string{"rsa-sha2-256", "rsa-sha2-512", "ssh-xmss@openssh.com", "webauthn-sk-ecdsa-sha2-nistp256@openssh.com"}

func isPlainType(word string) bool {
	return sshkey.IsType(word) || slices.Contains(undeclarableTypes, word)
}

func isCertificateType(word string) bool {
	plain, certificate := strings.CutSuffix(word, "-cert-v01@openssh.com")
	return certificate && (isPlainType(plain) || isPlainType(plain+"@openssh.com"))
}

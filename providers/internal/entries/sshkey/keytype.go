package sshkey

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/suggest"
)

var (
	keyTypes = []string{
		"ssh-dss", "ssh-rsa", "ssh-ed25519", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521",
		"sk-ecdsa-sha2-nistp256@openssh.com", "sk-ssh-ed25519@openssh.com",
	}
	shortNames = map[string]string{
		"dsa": "ssh-dss", "rsa": "ssh-rsa", "ed25519": "ssh-ed25519",
		"ecdsa-sk": "sk-ecdsa-sha2-nistp256@openssh.com", "ed25519-sk": "sk-ssh-ed25519@openssh.com",
	}
)

// IsType reports whether a word names a kind of public key as OpenSSH's files do.
func IsType(word string) bool { return slices.Contains(keyTypes, word) }

// Type gives the full name of a kind of key that a declaration names.
func Type(name string) (string, error) {
	if full, short := shortNames[name]; short {
		return full, nil
	}
	if IsType(name) {
		return name, nil
	}
	hint := suggest.Hint(name, slices.AppendSeq(slices.Clone(keyTypes), maps.Keys(shortNames)))
	return "", fmt.Errorf("type must be one of %s%s", strings.Join(keyTypes, ", "), hint)
}

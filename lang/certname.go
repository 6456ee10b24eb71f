package lang

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/tautcm/taut/lang/internal/facts"
	"github.com/tautcm/taut/lang/internal/source"
)

// DefaultCertname is the name of a node that is given none: the one in its facts file, if it has such a
// file, and otherwise the machine's. It is for those who need the name before any compile.
func DefaultCertname(factsFile string) (string, error) {
	if factsFile == "" {
		name, _ := HostCertname(context.Background(), "")
		return name, nil
	}
	known, err := facts.Load(source.NewReader(source.NewCache()), factsFile)
	if err != nil {
		return "", err
	}
	return facts.Certname("", known), nil
}

// HostCertname is the certname that the host's name gives now. While the resolver fails, its last answer
// stands, which the vardir keeps. If it has never answered, doubt says why, and the name lacks what it would add.
func HostCertname(ctx context.Context, vardir string) (name string, doubt error) {
	return facts.MachineCertname(ctx, resolvedFile(vardir))
}

// CertnameFromFiles is HostCertname without the resolver, which is how earlier releases named a node.
func CertnameFromFiles() string { return facts.CertnameFromFiles() }

// HostNameFiles are the files that HostCertname and the fqdn fact depend on.
func HostNameFiles() []string { return slices.Clone(facts.NameFiles) }

func resolvedFile(vardir string) string {
	if vardir == "" {
		return ""
	}
	return filepath.Join(vardir, "resolved-name")
}

package revision

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/statefile"
)

// LastCertname is that of the newest revision in a vardir, or "" if none can be read. It changes nothing, so the
// vardir need not be locked.
func LastCertname(vardir string) string {
	s := &Store{shelf: &shelf{vardir: vardir, dir: filepath.Join(vardir, "revisions")}}
	found, _ := os.ReadDir(s.dir)
	var serials []int
	for _, file := range found {
		if serial, isRevision := serialOf(file.Name()); isRevision && file.Name() == filepath.Base(s.catalogPath(serial)) {
			serials = append(serials, serial)
		}
	}
	slices.Sort(serials)
	for _, serial := range slices.Backward(serials) {
		if name := certnameInHeader(s.catalogPath(serial)); name != "" {
			return name
		}
	}
	return legacyCertname(s.legacyPath())
}

func certnameInHeader(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadBytes('\n')
	var whose owner
	if _, err := statefile.Decode(path, line, formatVersion, &whose); err != nil {
		return ""
	}
	return whose.Certname
}

// legacyCertname is "" for a catalog that was compiled elsewhere, which need not bear this node's name.
func legacyCertname(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	var header legacyHeader
	body, err := statefile.Decode(path, data, legacyVersion, &header)
	if err != nil || strings.HasPrefix(header.Input, "catalog ") {
		return ""
	}
	catalog, err := graph.ReadCatalog(bytes.NewReader(body))
	if err != nil {
		return ""
	}
	return catalog.Name
}

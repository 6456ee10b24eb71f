// Package releases tells whether a module's Ruby code is code that taut's Go copy was compared with.
//
// known.txt lists what has been compared. Each entry names one function, resource type or fact file, the
// files that decide what it does, and one digest over those files. A version number proves nothing, since
// sites patch modules and pin commits between releases, so only the digest counts. docs/builtins.md says
// how entries are added.
package releases

import (
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tautcm/taut/lang/internal/source"
)

// A Kind is a sort of Ruby code that taut has Go copies of.
type Kind string

// A fact's entry is named after its file, which may define several facts.
const (
	Function Kind = "function"
	Type     Kind = "type"
	Fact     Kind = "fact"
)

// An Entry is one version of a function, type or fact file that the Go copy agrees with.
type Entry struct {
	Kind Kind
	Name string
	// Release is the first release of the module that has these very files.
	Release string
	Digest  string
	// Files are relative to the module's lib directory. The first is the one that Puppet loads by name.
	Files []string
}

// String gives the entry's line in a table.
func (e Entry) String() string {
	return fmt.Sprintf("%s %s %s %s %s", e.Kind, e.Name, e.Release, e.Digest, strings.Join(e.Files, " "))
}

// A Table is a list of entries.
type Table []Entry

//go:embed known.txt
var known string

// Known returns the table of all that has been compared.
var Known = sync.OnceValue(func() Table { return Parse(known) })

// Parse reads a table, skipping its comments.
func Parse(text string) Table {
	var table Table
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 4 && words[0] != "#" {
			table = append(table, Entry{Kind: Kind(words[0]), Name: words[1], Release: words[2], Digest: words[3], Files: words[4:]})
		}
	}
	return table
}

// Match looks for the entry that a Ruby file and the files that it leans on are equal to. It also returns
// the lib directory that holds them.
func (t Table) Match(files *source.Reader, kind Kind, name, path string) (entry Entry, lib string, found bool) {
	for _, entry := range t {
		if entry.Kind != kind || entry.Name != name {
			continue
		}
		lib, isSameFile := strings.CutSuffix(path, "/"+entry.Files[0])
		if isSameFile && Digest(files, lib, entry.Files) == entry.Digest {
			return entry, lib, true
		}
	}
	return Entry{}, "", false
}

// Digest covers the names and contents of some files below a lib directory. It is empty if one of them
// cannot be read.
func Digest(files *source.Reader, lib string, relative []string) string {
	key := "digest of " + lib + "\x00" + strings.Join(relative, "\x00")
	digest, _ := source.Derive(files, key, func() (string, error) {
		all := sha256.New()
		for _, name := range relative {
			sum, err := files.Digest(filepath.Join(lib, name))
			if err != nil {
				return "", err
			}
			fmt.Fprintf(all, "%x  %s\n", sum, name)
		}
		return hex.EncodeToString(all.Sum(nil)[:16]), nil
	})
	return digest
}

// IsKnownFact reports whether a file in a module's lib/facter is one of stdlib's whose facts taut gathers
// itself, with the same results.
func IsKnownFact(files *source.Reader, path string) bool {
	_, _, found := Known().Match(files, Fact, strings.TrimSuffix(filepath.Base(path), ".rb"), path)
	return found
}

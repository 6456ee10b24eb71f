package origin

import (
	"crypto/sha256"
	"io"
	"os"

	"github.com/tautcm/taut/graph"
)

// Inputs are files that were read or looked for.
type Inputs interface {
	// Paths lists files and folders, missing ones too, with their links unresolved.
	Paths() []string
	// Listed returns those of Paths that are folders whose entries matter.
	Listed() []string
	// Changed names an input that would now read differently.
	Changed() (what string, changed bool)
}

// File is one file's content now. The path "" stands for no file at all.
func File(path string) Inputs { return versionOf(path) }

// fileVersion is one file's content at one time. The zero value stands for no file at all.
type fileVersion struct {
	path string
	sum  [sha256.Size]byte // zero if the file could not be read
}

func versionOf(path string) fileVersion {
	version := fileVersion{path: path}
	// Reading a pipe here would leave nothing for the load.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > graph.MaxCatalogBytes {
		return version
	}
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		hash := sha256.New()
		if _, err := io.Copy(hash, io.LimitReader(file, graph.MaxCatalogBytes+1)); err == nil {
			hash.Sum(version.sum[:0])
		}
	}
	return version
}

func (v fileVersion) Paths() []string {
	if v.path == "" {
		return nil
	}
	return []string{v.path}
}

func (fileVersion) Listed() []string { return nil }

func (v fileVersion) Changed() (string, bool) { return v.path, v.path != "" && versionOf(v.path) != v }

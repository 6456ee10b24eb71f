package origin

import (
	"crypto/sha256"
	"io"
	"os"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
)

// Inputs are files that were read or looked for. Any goroutine may use them.
type Inputs interface {
	// Paths lists files and folders, missing ones too, with their links unresolved.
	Paths() []string
	// Listed returns those of Paths that are folders whose entries matter.
	Listed() []string
	// Changed names an input that would now read differently.
	Changed() (what string, changed bool)
}

// Join puts inputs together. Any of them may be nil.
func Join(parts ...Inputs) Inputs {
	var all joined
	for _, part := range parts {
		all = append(all, partsOf(part)...)
	}
	return &all
}

type joined []Inputs

func partsOf(inputs Inputs) []Inputs {
	switch inputs := inputs.(type) {
	case nil:
		return nil
	case *joined:
		return *inputs
	}
	return []Inputs{inputs}
}

func (j *joined) Paths() []string { return j.collect(Inputs.Paths) }

func (j *joined) Listed() []string { return j.collect(Inputs.Listed) }

func (j *joined) collect(of func(Inputs) []string) (all []string) {
	for _, part := range *j {
		all = append(all, of(part)...)
	}
	return all
}

func (j *joined) Changed() (what string, changed bool) {
	for _, part := range *j {
		if what, changed = part.Changed(); changed {
			return what, true
		}
	}
	return "", false
}

// Same reports whether two inputs are the same files with the same content, joined in the same order.
// It touches no disk. Nil is the same as nothing else.
func Same(a, b Inputs) bool {
	return a != nil && b != nil && slices.EqualFunc(partsOf(a), partsOf(b), samePart)
}

func samePart(a, b Inputs) bool {
	switch a := a.(type) {
	case *codeInputs:
		b, isCode := b.(*codeInputs)
		return isCode && a.equal(b)
	case fileVersion:
		return a == b
	case *pinned.Set:
		b, isSet := b.(*pinned.Set)
		return isSet && a.SameOnDisk(b)
	}
	return false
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

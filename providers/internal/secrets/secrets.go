// Package secrets remembers the paths that have held Sensitive content, so that what is found there stays
// hidden once no declaration says so any more. A path is marked by an empty file in the state folder,
// named by its digest. No mark is ever removed: an old copy of the secret may be put back at any time.
package secrets

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"sync"
)

// Marks are those of one state folder.
type Marks struct {
	Vardir string
	// ReadOnly keeps new marks in memory, for a run that is to write nothing.
	ReadOnly bool
}

// made holds the marks of this process, each with whether it is on disk.
var made sync.Map

// Add marks a file, or a folder with all that it holds. A mark that cannot be written holds for this
// process, and the next Add tries again.
func (m Marks) Add(path string) {
	if saved, _ := made.Load(m.fileFor(path)); saved == true {
		return
	}
	for _, name := range namesOf(path) {
		mark := m.fileFor(name)
		made.Store(mark, m.save(mark))
	}
}

func (m Marks) save(mark string) bool {
	if m.ReadOnly || m.Vardir == "" {
		return false
	}
	return os.MkdirAll(m.folder(), 0o700) == nil && os.WriteFile(mark, nil, 0o600) == nil
}

// Cover reports whether a path or a folder above it is marked.
func (m Marks) Cover(path string) bool {
	if _, err := os.Stat(m.folder()); err != nil && !anyMade() {
		return false
	}
	for _, name := range namesOf(path) {
		for ; name != filepath.Dir(name); name = filepath.Dir(name) {
			mark := m.fileFor(name)
			if _, known := made.Load(mark); known {
				return true
			}
			if _, err := os.Lstat(mark); err == nil {
				return true
			}
		}
	}
	return false
}

func anyMade() (found bool) {
	for range made.Range {
		return true
	}
	return false
}

// namesOf gives a path as it is declared and, if that differs, with its links resolved.
func namesOf(path string) []string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		resolved, err = filepath.EvalSymlinks(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	if err != nil || resolved == path {
		return []string{path}
	}
	return []string{path, resolved}
}

func (m Marks) folder() string { return filepath.Join(m.Vardir, "sensitive", "v1") }

func (m Marks) fileFor(path string) string {
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(m.folder(), hex.EncodeToString(sum[:]))
}

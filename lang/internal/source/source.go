// Package source is a compile's only way to the file system. It records what was read or looked for,
// so that the daemon watches exactly that and can tell whether compiling again could change anything.
//
// It tells two kinds of file apart. Those of the deploy, its code and data, can be kept as a Snapshot and
// compiled again when the disk has moved on. Those of the machine, such as its facts, are always read live.
package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Kind is what a path leads to, with symbolic links followed.
type Kind uint8

// Whatever exists and is not a directory counts as a File.
const (
	Missing Kind = iota
	File
	Dir
)

// A Reader serves one compile, or several of one deploy. It gives the same answer each time that it is asked
// the same thing, so they see one state of each file. It is safe for concurrent use.
type Reader struct {
	cache   *Cache
	machine *Reader
	// kept is set if the answers are a Snapshot's. Unless readsOn is too, no others are given.
	kept    *answers
	readsOn bool
	derived sync.Map

	mu sync.Mutex
	// ctx and lack are those of the compile under way.
	ctx  context.Context
	lack error
	// recorded is a copy of the maps, until they next grow.
	recorded *answers
	contents map[string]content
	kinds    map[string]Kind
	globs    map[string]globbed
	programs map[string]bool
}

// NewReader starts a compile. The cache may be nil.
func NewReader(cache *Cache) *Reader {
	if cache == nil {
		cache = NewCache()
	}
	cache.age()
	r := emptyReader(cache)
	r.machine = emptyReader(cache)
	r.machine.machine = r.machine
	return r
}

func emptyReader(cache *Cache) *Reader {
	return &Reader{
		cache:    cache,
		ctx:      context.Background(),
		contents: map[string]content{},
		kinds:    map[string]Kind{},
		globs:    map[string]globbed{},
		programs: map[string]bool{},
	}
}

// Machine returns the reader for files that are no part of a deploy.
func (r *Reader) Machine() *Reader { return r.machine }

// IsKept reports whether the reader serves a Snapshot.
func (r *Reader) IsKept() bool { return r.kept != nil }

// Read returns a file's bytes, which the caller must not change. IsMissing tells a file that is not
// there from one that cannot be read.
func (r *Reader) Read(path string) ([]byte, error) {
	c := r.content(path)
	return c.data, c.err
}

// IsMissing reports whether an error from Read means that there is no such file.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Digest returns the SHA-256 of a file, for keying what is derived from it. A file that a kept reader
// does not know is an error but no Lack: the key then matches nothing, and the caller goes on to read it.
func (r *Reader) Digest(path string) ([sha256.Size]byte, error) {
	if r.kept != nil {
		if file, isKept := r.kept.files[absolute(path)]; isKept {
			return file.digest, file.failure.err()
		}
		if !r.readsOn {
			return [sha256.Size]byte{}, notKept(path)
		}
	}
	c := r.content(path)
	return c.digest, c.err
}

func (r *Reader) content(path string) content {
	path = absolute(path)
	c := remember(r, r.contents, path, func(path string) content {
		r.mu.Lock()
		ctx := r.ctx
		r.mu.Unlock()
		return readFile(ctx, path)
	})
	if r.kept != nil {
		return r.completeKept(path, c)
	}
	return c
}

// Stat says what is at a path. A path that may not be looked at counts as a File, so that reading it
// reports the cause and it is not taken for absent.
func (r *Reader) Stat(path string) Kind {
	return remember(r, r.kinds, absolute(path), kindOf)
}

// IsFile reports whether Stat finds a File.
func (r *Reader) IsFile(path string) bool { return r.Stat(path) == File }

// IsDir reports whether Stat finds a Dir.
func (r *Reader) IsDir(path string) bool { return r.Stat(path) == Dir }

// IsExecutable reports whether this process may run a file.
func (r *Reader) IsExecutable(path string) bool {
	return r.IsFile(path) && remember(r, r.programs, absolute(path), isExecutable)
}

// Glob returns the absolute paths that match a pattern below dir, as Ruby's Dir.glob does: with *, ?,
// [set], {a,b} and **/, each folder in sorted order, and hidden names only where the pattern has the dot.
// An absolute pattern ignores dir. A folder that exists and cannot be listed is an error.
func (r *Reader) Glob(dir, pattern string) ([]string, error) {
	if !filepath.IsAbs(pattern) {
		pattern = QuoteGlob(absolute(dir)) + "/" + pattern
	}
	g := remember(r, r.globs, pattern, glob)
	return append([]string(nil), g.matches...), g.err
}

// NoteTree records the names below a folder, for code that looks for files there by itself. A kept
// reader has a Lack if they have changed.
func (r *Reader) NoteTree(dir string) {
	pattern := QuoteGlob(absolute(dir)) + "/**/*"
	if names := remember(r, r.globs, pattern, glob); r.kept != nil && !names.equal(glob(pattern)) {
		_ = r.noteLack(movedOn(dir))
	}
}

// List returns the sorted names in a folder, without hidden ones. A missing folder has none.
func (r *Reader) List(dir string) ([]string, error) {
	names, err := r.Glob(dir, "*")
	for i, path := range names {
		names[i] = filepath.Base(path)
	}
	return names, err
}

func remember[T any](r *Reader, seen map[string]T, key string, look func(string) T) T {
	r.mu.Lock()
	answer, known := seen[key]
	r.mu.Unlock()
	if known {
		return answer
	}
	if r.kept != nil && !r.readsOn {
		_ = r.noteLack(notKept(key))
		return answer
	}
	// The lock is not held meanwhile, so that a slow file system does not hold up Record.
	answer = look(key)
	r.mu.Lock()
	defer r.mu.Unlock()
	if first, known := seen[key]; known {
		return first
	}
	seen[key], r.recorded = answer, nil
	return answer
}

// absolute does not clean an absolute path: "link/.." is not the folder that holds the link.
func absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func kindOf(path string) Kind {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return File
	case err != nil:
		return Missing
	case info.IsDir():
		return Dir
	}
	return File
}

func isExecutable(path string) bool { return unix.Access(path, unix.X_OK) == nil }

package source

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
)

// A Record is what one compile saw of the file system, without the files' contents.
type Record struct {
	files    map[string]fingerprint
	kinds    map[string]Kind
	globs    map[string]globbed
	programs map[string]bool
}

type fingerprint struct {
	digest  [sha256.Size]byte
	failure string
}

func (c content) fingerprint() fingerprint {
	if c.err != nil {
		return fingerprint{failure: c.err.Error()}
	}
	return fingerprint{digest: c.digest}
}

// Record returns what has been read or looked for so far.
func (r *Reader) Record() *Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	record := &Record{
		files:    make(map[string]fingerprint, len(r.contents)),
		kinds:    maps.Clone(r.kinds),
		globs:    maps.Clone(r.globs),
		programs: maps.Clone(r.programs),
	}
	for path, c := range r.contents {
		if c.stream {
			delete(record.kinds, path)
		} else {
			record.files[path] = c.fingerprint()
		}
	}
	return record
}

// Paths lists, sorted, every path that was read, listed or looked for, whether or not it exists.
// They are absolute, and their symbolic links are not resolved.
func (r *Record) Paths() []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(r.files)), maps.Keys(r.kinds))
	for _, g := range r.globs {
		paths = append(append(paths, g.listed...), g.probed...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Listed returns those of Paths that are folders whose entries matter.
func (r *Record) Listed() []string {
	var dirs []string
	for _, g := range r.globs {
		dirs = append(dirs, g.listed...)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// Changed asks every question again, and names a path or pattern whose answer now differs. It compares
// contents, so neither an edit that keeps the size and time nor a flipped link escapes it.
func (r *Record) Changed() (what string, changed bool) {
	edited := make(chan string, 1)
	go func() { edited <- r.editedFile() }()
	if what, changed = r.changedPath(); changed {
		return what, true
	}
	what = <-edited
	return what, what != ""
}

func (r *Record) editedFile() string {
	for path, was := range r.files {
		if readFile(path).fingerprint() != was {
			return path
		}
	}
	return ""
}

func (r *Record) changedPath() (what string, changed bool) {
	for path, kind := range r.kinds {
		if kindOf(path) != kind {
			return path, true
		}
	}
	for path, was := range r.programs {
		if isExecutable(path) != was {
			return path, true
		}
	}
	for pattern, was := range r.globs {
		if !glob(pattern).equal(was) {
			return pattern, true
		}
	}
	return "", false
}

// Equal reports whether two compiles asked the same questions and had the same answers.
func (r *Record) Equal(other *Record) bool {
	return maps.Equal(r.files, other.files) && maps.Equal(r.kinds, other.kinds) &&
		maps.Equal(r.programs, other.programs) && maps.EqualFunc(r.globs, other.globs, globbed.equal)
}

// equal counts a new folder with no match yet as a difference: it has to be watched from now on.
func (g globbed) equal(other globbed) bool {
	return slices.Equal(g.matches, other.matches) && slices.Equal(g.listed, other.listed) &&
		slices.Equal(g.probed, other.probed) && fmt.Sprint(g.err) == fmt.Sprint(other.err)
}

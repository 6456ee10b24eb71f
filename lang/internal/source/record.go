package source

import (
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"strings"
	"syscall"
)

// A Record is what a Reader saw of the file system, without the files' contents. It never changes.
type Record struct {
	deploy, machine *answers
}

// answers are the questions that were put to the file system, and what it said.
type answers struct {
	files    map[string]fingerprint
	kinds    map[string]Kind
	globs    map[string]globbed
	programs map[string]bool
}

type fingerprint struct {
	digest  [sha256.Size]byte
	failure failure
	stream  bool
}

// A failure is an error in a form that can be compared and stored. The zero value is no error.
type failure struct {
	Text  string        `json:"text"`
	Errno syscall.Errno `json:"errno,omitempty"`
}

func failureOf(err error) failure {
	if err == nil {
		return failure{}
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return failure{Text: err.Error(), Errno: errno}
}

func (f failure) Error() string { return f.Text }

func (f failure) Unwrap() error { return f.Errno }

func (f failure) err() error {
	if f == (failure{}) {
		return nil
	}
	return f
}

func (c content) fingerprint() fingerprint {
	return fingerprint{digest: c.digest, failure: failureOf(c.err), stream: c.stream}
}

// Record returns what has been read or looked for so far. What came from a Snapshot is no part of it.
func (r *Reader) Record() *Record {
	if r.kept != nil {
		return &Record{deploy: &answers{}, machine: r.machine.answers()}
	}
	return &Record{deploy: r.answers(), machine: r.machine.answers()}
}

func (r *Reader) answers() *answers {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recorded != nil {
		return r.recorded
	}
	r.recorded = &answers{
		files:    make(map[string]fingerprint, len(r.contents)),
		kinds:    maps.Clone(r.kinds),
		globs:    maps.Clone(r.globs),
		programs: maps.Clone(r.programs),
	}
	for path, c := range r.contents {
		r.recorded.files[path] = c.fingerprint()
	}
	return r.recorded
}

// Paths lists, sorted, every path that was read, listed or looked for, whether or not it exists.
// They are absolute, and their symbolic links are not resolved.
func (r *Record) Paths() []string {
	paths := append(r.deploy.paths(), r.machine.paths()...)
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (a *answers) paths() []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(a.files)), maps.Keys(a.kinds))
	for _, g := range a.globs {
		paths = append(append(paths, g.listed...), g.probed...)
	}
	// Nobody replaces /dev/stdin. A link to /dev/null, though, may give way to a real file.
	return slices.DeleteFunc(paths, func(path string) bool {
		return (strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/")) && a.files[path].stream
	})
}

// Listed returns those of Paths that are folders whose entries matter.
func (r *Record) Listed() []string {
	var dirs []string
	for _, a := range []*answers{r.deploy, r.machine} {
		for _, g := range a.globs {
			dirs = append(dirs, g.listed...)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// Changed asks every question again, and names a path or pattern whose answer now differs. It compares
// contents, so neither an edit that keeps the size and time nor a flipped link escapes it.
func (r *Record) Changed() (what string, changed bool) {
	if what, changed = r.DeployChanged(); changed {
		return what, true
	}
	return r.machine.changed()
}

// DeployChanged is Changed without the machine's own files.
func (r *Record) DeployChanged() (what string, changed bool) { return r.deploy.changed() }

func (a *answers) changed() (what string, changed bool) {
	edited := make(chan string, 1)
	go func() { edited <- a.editedFile() }()
	if what, changed = a.changedPath(); changed {
		return what, true
	}
	what = <-edited
	return what, what != ""
}

func (a *answers) editedFile() string {
	for path, was := range a.files {
		if !was.isOnDisk(path) {
			return path
		}
	}
	return ""
}

// isOnDisk does not read a stream, which would take its content away from a compile.
func (f fingerprint) isOnDisk(path string) bool {
	now := readUnlessStream(path)
	if now.stream || f.stream {
		return now.stream == f.stream
	}
	return now.fingerprint() == f
}

func (a *answers) changedPath() (what string, changed bool) {
	for path, kind := range a.kinds {
		if kindOf(path) != kind {
			return path, true
		}
	}
	for path, was := range a.programs {
		if isExecutable(path) != was {
			return path, true
		}
	}
	for pattern, was := range a.globs {
		if !glob(pattern).equal(was) {
			return pattern, true
		}
	}
	return "", false
}

// Equal reports whether two compiles asked the same questions and had the same answers.
func (r *Record) Equal(other *Record) bool {
	return r.deploy.equal(other.deploy) && r.machine.equal(other.machine)
}

func (a *answers) equal(other *answers) bool {
	if a == other {
		return true
	}
	novel, agrees := a.compare(other)
	return agrees && novel == 0 && a.count() == other.count()
}

func (a *answers) count() int { return len(a.files) + len(a.kinds) + len(a.globs) + len(a.programs) }

// compare reports whether the questions that both have were answered alike, and counts those that only a has.
func (a *answers) compare(other *answers) (novel int, agrees bool) {
	agrees = agree(a.files, other.files, same, &novel) &&
		agree(a.kinds, other.kinds, same, &novel) &&
		agree(a.programs, other.programs, same, &novel) &&
		agree(a.globs, other.globs, globbed.equal, &novel)
	return novel, agrees
}

func agree[T any](ours, theirs map[string]T, equal func(T, T) bool, novel *int) bool {
	for question, answer := range ours {
		switch other, asked := theirs[question]; {
		case !asked:
			*novel++
		case !equal(answer, other):
			return false
		}
	}
	return true
}

func same[T comparable](a, b T) bool { return a == b }

// equal counts a new folder with no match yet as a difference: it has to be watched from now on.
func (g globbed) equal(other globbed) bool {
	return slices.Equal(g.matches, other.matches) && slices.Equal(g.listed, other.listed) &&
		slices.Equal(g.probed, other.probed) && failureOf(g.err) == failureOf(other.err)
}

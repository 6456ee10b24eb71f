package hiera

import (
	"path/filepath"
	"slices"
	"strings"
)

// A Directory is an absolute path as hiera.yaml gives it, with its variables not yet replaced.
type Directory []string

func (d Directory) String() string { return "/" + strings.Join(d, "/") }

// Holds reports whether another directory is this one, or is inside it.
func (d Directory) Holds(other Directory) bool {
	return len(other) >= len(d) && slices.Equal(d, other[:len(d)])
}

func directoryOf(path string) Directory {
	path, _ = substitute(path, func(expression string) (string, error) {
		return "%{" + strings.TrimPrefix(expression, "::") + "}", nil
	})
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// directory returns where one of a level's paths leads, or nil if the level reads no files.
func (l *level) directory(template string) Directory {
	if l.locator == "" || l.locator == byURI {
		return nil
	}
	return directoryOf(filepath.Dir(under(l.datadir, template)))
}

// Directory is nil for a place that reads no files.
func (p Place) Directory() Directory { return p.level.directory(p.Template) }

// Datadir is where the path of a place starts. For a path that leads out of the level's datadir, that is
// its part before the first variable.
func (p Place) Datadir() Directory {
	datadir, own := directoryOf(p.level.datadir), p.Directory()
	if datadir.Holds(own) {
		return datadir
	}
	if variable := slices.IndexFunc(own, func(name string) bool { return strings.Contains(name, "%{") }); variable >= 0 {
		return own[:variable]
	}
	return own
}

// SharesBackend reports whether two places are read by the same function of the same hiera.yaml.
func (p Place) SharesBackend(other Place) bool {
	return p.level.config == other.level.config && p.level.function == other.level.function
}

// BeginClassifying makes every lookup pass over some directories, until EndClassifying. That covers
// what the remaining data looks up in turn, and lookup_options. A variable that is not set is no error
// meanwhile, since it may yet be bound.
func (h *Hiera) BeginClassifying(excluded []Directory) {
	h.classifying, h.excluded = true, excluded
	h.forget()
}

// EndClassifying returns to Hiera's own rules.
func (h *Hiera) EndClassifying() {
	h.classifying, h.excluded = false, nil
	h.forget()
}

// forget drops what was worked out from the hierarchy as it was shaped until now.
func (h *Hiera) forget() {
	clear(h.options)
	clear(h.located)
	for id := range h.backends {
		// These functions interpolate what they return, and keep the result.
		if id.level.kind != dataHash {
			delete(h.backends, id)
		}
	}
}

func (h *Hiera) isExcluded(directory Directory) bool {
	return slices.ContainsFunc(h.excluded, func(excluded Directory) bool { return excluded.Holds(directory) })
}

// withoutExcluded drops the files of excluded directories that a glob or a variable of another level leads to.
func (s search) withoutExcluded(places []location) []location {
	for _, excluded := range s.excluded {
		// A top directory that is itself a variable has no one place on disk.
		if strings.Contains(excluded[len(excluded)-1], "%{") {
			continue
		}
		path, _, _ := s.expandPath(excluded.String(), inLocator)
		places = slices.DeleteFunc(places, func(at location) bool {
			return at.target != "" && directoryOf(path).Holds(directoryOf(at.target))
		})
	}
	return places
}

package hiera

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

const (
	maxMappedPaths = 10_000
	// Four times what Linux allows a path, since a glob's braces make it longer than the paths that it names.
	maxPathLength = 16 << 10
)

var uriCharacters = regexp.MustCompile(`\A([\w\-.~:/#\[\]@!$&'()*+,;=]|%[[:xdigit:]]{2})*\z`)

// A location is where a level's function is told to look. The zero location is "nowhere in particular".
type location struct {
	template string
	target   string // a path or URI
	missing  bool
}

// resolved is a level's locations, which hold for as long as its variables keep their values.
type resolved struct {
	places   []location
	readings []reading
}

type reading struct {
	key   key
	value value.Value
}

func (s search) locate(l *level) ([]location, error) {
	s.overrides, s.defaults = nil, nil
	if s.why != nil || len(s.extraLevels) > 0 {
		return s.locateAfresh(l)
	}
	r, known := s.located[l]
	if known && !slices.ContainsFunc(r.readings, s.differs) {
		return r.places, nil
	}
	readings := []reading{}
	s.readings = &readings
	places, err := s.locateAfresh(l)
	if err == nil {
		s.located[l] = resolved{places, readings}
	}
	return places, err
}

func (s search) differs(r reading) bool {
	if name := strings.TrimPrefix(r.key.root, "::"); name == "facts" || name == "trusted" {
		return false
	}
	now, _, err := s.variableAt(r.key)
	return err != nil || !value.Same(now, r.value)
}

func (s search) locateAfresh(l *level) ([]location, error) {
	if l.locator == "" {
		return []location{{}}, nil
	}
	templates := l.templates
	if l.locator == byMapped {
		templates = templates[2:]
	} else if s.configVersion == 3 && len(s.extraLevels) > 0 {
		templates = slices.Concat(s.extraLevels, templates)
	}
	places := make([]location, 0, len(templates))
	for _, template := range templates {
		if s.excluded != nil && s.isExcluded(l.directory(template)) {
			continue
		}
		var err error
		if places, err = s.appendLocations(places, l, template); err != nil {
			return nil, fmt.Errorf("%s: level '%s': %w", l.config, l.name, err)
		}
	}
	return s.withoutExcluded(places), nil
}

func (s search) appendLocations(places []location, l *level, template string) ([]location, error) {
	if l.locator == byMapped {
		return s.appendMapped(places, l, template)
	}
	if l.locator == byURI {
		uri, _, err := s.expandPath(template, inLocator)
		// Ruby's parser is not as particular about the query.
		if beforeQuery, _, _ := strings.Cut(uri, "?"); err == nil && !uriCharacters.MatchString(beforeQuery) {
			err = fmt.Errorf("the URI %s has a character that must be percent-encoded, such as a space", template)
		}
		return append(places, location{template: template, target: uri}), err
	}
	dir, path, err := s.resolve(l, template)
	if err != nil {
		return nil, err
	}
	if l.locator == byPath {
		return append(places, s.fileAt(template, dir, path)), nil
	}
	// As in Puppet, the datadir is part of the pattern.
	matches, err := s.files.Glob(".", under(dir, path))
	for _, match := range matches {
		if s.files.IsFile(match) {
			places = append(places, location{template: template, target: match})
		}
	}
	if len(matches) == 0 {
		s.why.note("%s matches no file", under(dir, path))
	}
	return places, err
}

func (s search) appendMapped(places []location, l *level, template string) ([]location, error) {
	collection, err := s.variable(l.templates[0], inLocator)
	if err != nil || collection == nil || collection == value.String("") {
		return places, err
	}
	items, isArray := collection.(value.Array)
	if hash, ok := collection.(*value.Hash); ok {
		items = hash.Pairs()
	} else if !isArray {
		items = value.Array{collection}
	}
	if len(items) > maxMappedPaths {
		return nil, fmt.Errorf("mapped_paths has more than %d items to map", maxMappedPaths)
	}
	for _, item := range items {
		if err := s.ctx.Ctx().Err(); err != nil {
			return nil, err
		}
		s.overrides = value.HashFrom(value.String(l.templates[1]), item)
		s.itemOf = l.templates[0]
		dir, path, err := s.resolve(l, template)
		if err != nil {
			return nil, err
		}
		places = append(places, s.fileAt(template, dir, path))
	}
	return places, nil
}

// resolve interpolates a level's folder and one of its paths.
func (s search) resolve(l *level, template string) (dir, path string, err error) {
	if dir, _, err = s.expandPath(l.datadir, inConfig); err != nil {
		return "", "", err
	}
	path, confined, err := s.expandPath(template, inLocator)
	if confined && !filepath.IsAbs(template) {
		// An empty variable at the start must not hand the others the whole file system.
		path = strings.TrimLeft(path, "/")
	}
	if !strings.HasSuffix(path, l.extension) {
		path += l.extension
	}
	return dir, path, err
}

func (s search) fileAt(template, dir, path string) location {
	target := filepath.Clean(under(dir, path))
	kind := s.files.Stat(target)
	// A last slash, as after an empty variable, names a directory, and a backend function is given it.
	if strings.HasSuffix(path, "/") && target != "/" {
		return location{template, target + "/", kind != source.Dir}
	}
	return location{template, target, kind == source.Missing}
}

// expandPath interpolates a path of hiera.yaml, and tells whether a confined variable went into it.
func (s search) expandPath(template string, where place) (path string, confined bool, err error) {
	if s.itemOf == "" {
		s.overrides = nil
	}
	s.defaults, s.why = nil, nil
	s.expanded = map[expansion]value.Value{}
	path, err = substitute(template, func(expression string) (string, error) {
		v, err := s.evaluate(expression, where)
		text := value.RubyString(v)
		name := rootName(expression)
		if s.overrides.Has(value.String(name)) {
			name = rootName(s.itemOf)
		}
		if origin, ok := s.confined[name]; ok && err == nil {
			confined = true
			err = checkConfined(name, text, origin)
		}
		return text, err
	})
	if len(path) > maxPathLength {
		return "", false, fmt.Errorf("the path %s is longer than %d bytes once interpolated", template, maxPathLength)
	}
	return path, confined, err
}

// Confine keeps variables that data has chosen from leading a path out of its data folder.
// Each name comes with where it was set, for the error.
func (h *Hiera) Confine(origins map[string]string) {
	h.confined = origins
	h.forget()
}

func checkConfined(name, text, origin string) error {
	climbs := strings.HasPrefix(text, "/") || strings.ContainsAny(text, "*?[]{}\\\x00")
	for part := range strings.SplitSeq(text, "/") {
		climbs = climbs || part == "." || part == ".."
	}
	if climbs {
		return fmt.Errorf("%s sets %s to %q, which could lead out of the data folder; use a plain name", origin, name, text)
	}
	return nil
}

// rootName returns the variable that an expression such as "::os.family" reads.
func rootName(expression string) string {
	k, _ := parseKey(expression)
	return strings.TrimPrefix(k.root, "::")
}

package hiera

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// A Place is one path of a hierarchy, before its variables have values.
type Place struct {
	// Template is the path as hiera.yaml has it.
	Template string
	// Reads lists what it interpolates, with no leading "::": "env", "facts.networking.fqdn".
	Reads []string

	hiera         *Hiera
	level         *level
	configVersion int
}

func (p Place) search(ctx call.Context) search {
	s := p.hiera.newSearch(ctx)
	s.configVersion = p.configVersion
	return s
}

// A Hit is a value and the file, or else the function, that gave it.
type Hit struct {
	Value value.Value
	File  string
}

// A Match is an existing file, and the values that variables must have for a Place to name it.
type Match struct {
	File   string
	Values map[string]string
}

// Places lists those of the global and environment layers, highest first.
func (h *Hiera) Places(ctx call.Context) ([]Place, error) {
	var places []Place
	for _, kind := range []layerKind{globalLayer, environmentLayer} {
		c, err := h.newSearch(ctx).layer(layerID{kind: kind})
		if err != nil {
			return nil, err
		}
		if c == nil {
			continue
		}
		for _, l := range c.hierarchy {
			if l.kind == version3Class {
				return nil, fmt.Errorf("%s: the Hiera 3 backend '%s' reads all levels at once, so it cannot classify a node; "+
					"use a data_hash or lookup_key function, or another --node_terminus", l.config, l.function)
			}
			for _, single := range l.split() {
				places = append(places, Place{single.template(), single.reads(), h, single, c.version})
			}
		}
	}
	return places, nil
}

// split gives each path of a level a level of its own.
func (l *level) split() []*level {
	if l.locator == byMapped || len(l.templates) < 2 {
		return []*level{l}
	}
	levels := make([]*level, len(l.templates))
	for i := range levels {
		single := *l
		single.templates = l.templates[i : i+1]
		levels[i] = &single
	}
	return levels
}

func (l *level) template() string {
	if len(l.templates) == 0 {
		return l.name
	}
	return l.templates[len(l.templates)-1]
}

func (l *level) reads() (names []string) {
	if l.locator == "" {
		return nil
	}
	_, _ = substitute(l.datadir+"/"+l.template(), func(expression string) (string, error) {
		if l.locator == byMapped && rootName(expression) == l.templates[1] {
			expression = l.templates[0]
		}
		names = append(names, strings.TrimPrefix(expression, "::"))
		return "", nil
	})
	return names
}

// Read returns the values that the place has for a key. A glob may have several.
func (p Place) Read(ctx call.Context, name string) ([]Hit, error) {
	s := p.search(ctx)
	locations, err := s.locate(p.level)
	var hits []Hit
	for _, at := range locations {
		v, _, err := s.inLocation(p.level, at, key{text: name, root: name})
		if err != nil {
			return nil, err
		}
		if v != nil {
			hits = append(hits, Hit{v, cmp.Or(at.target, p.level.function)})
		}
	}
	return hits, err
}

// Files lists the files that the place names, and that exist.
func (p Place) Files(ctx call.Context) ([]string, error) {
	if p.Directory() == nil {
		return nil, nil
	}
	locations, err := p.search(ctx).locate(p.level)
	var files []string
	for _, at := range locations {
		if !at.missing {
			files = append(files, at.target)
		}
	}
	return files, err
}

// hole stands in a path for an open variable. No file name can hold it.
const hole = "\x00"

// Match finds the files that the place could name, if the open variables may have any value.
// Files that agree on the values are one match.
func (p Place) Match(ctx call.Context, open []string) ([]Match, error) {
	if p.level.locator != byPath && p.level.locator != byGlob {
		return nil, nil
	}
	pattern, holes, err := p.pattern(p.search(ctx), open)
	if err != nil {
		return nil, err
	}
	shape, err := globShape(pattern)
	if err != nil {
		return nil, err
	}
	files, err := p.hiera.files.Glob("/", strings.ReplaceAll(pattern, hole, "*"))
	var matches []Match
	for _, file := range files {
		values := fill(holes, shape.FindStringSubmatch(file))
		if values != nil && p.hiera.files.IsFile(file) && !slices.ContainsFunc(matches, func(m Match) bool { return maps.Equal(m.Values, values) }) {
			matches = append(matches, Match{file, values})
		}
	}
	return matches, err
}

// pattern returns the place as an absolute glob with holes, and the variable that each hole is.
func (p Place) pattern(s search, open []string) (pattern string, holes []string, err error) {
	punch := func(template string) string {
		template, _ = substitute(template, func(expression string) (string, error) {
			if name := strings.TrimPrefix(expression, "::"); slices.Contains(open, name) {
				holes = append(holes, name)
				return hole, nil
			}
			return "%{" + expression + "}", nil
		})
		return template
	}
	l := *p.level
	if filepath.IsAbs(p.Template) {
		l.datadir = "/"
	}
	l.datadir = punch(l.datadir)
	dir, path, err := s.resolve(&l, punch(p.Template))
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if l.locator == byPath {
		path = source.QuoteGlob(path)
	}
	return filepath.Join(source.QuoteGlob(dir), path), holes, err
}

// fill returns nil unless the groups give each variable one value.
func fill(holes, groups []string) map[string]string {
	if len(groups) != len(holes)+1 {
		return nil
	}
	values := map[string]string{}
	for i, name := range holes {
		if earlier, ok := values[name]; ok && earlier != groups[i+1] {
			return nil
		}
		values[name] = groups[i+1]
	}
	return values
}

var globToken = regexp.MustCompile(`(?s)\\.|\*\*/|\[[^\]]+\]|.`)

// globShape turns a glob into an expression that has a group for each hole.
func globShape(pattern string) (*regexp.Regexp, error) {
	depth := 0
	return regexp.Compile(`(?s)\A` + globToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token == hole:
			return "([^/]+)"
		case token == "**/":
			return "(?:.*/)?"
		case token == "*":
			return "[^/]*"
		case token == "?" || token[0] == '[' && len(token) > 1:
			return "[^/]"
		case token == "{":
			depth++
			return "(?:"
		case token == "," && depth > 0:
			return "|"
		case token == "}" && depth > 0:
			depth--
			return ")"
		}
		return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
	}) + `\z`)
}

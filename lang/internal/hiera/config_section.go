package hiera

import (
	"fmt"
	"slices"

	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

// A configParser keeps its first error, so that reading need not stop at each step.
type configParser struct {
	path, module string
	err          error
}

// A section is one hash of hiera.yaml.
type section struct {
	*configParser
	*value.Hash
	name string
}

func (p *configParser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("%s: %s", p.path, fmt.Sprintf(format, args...))
	}
}

func (p *configParser) section(name string, v value.Value) section {
	hash, ok := v.(*value.Hash)
	if !ok && v != nil {
		p.fail("%s must be a hash of settings, but is %s", name, value.KindOf(v))
	}
	return section{p, hash, name}
}

func (s section) fail(format string, args ...any) {
	s.configParser.fail("%s %s", s.name, fmt.Sprintf(format, args...))
}

func (s section) allow(keys ...string) {
	for key := range s.All() {
		if name := value.ToString(key); !slices.Contains(keys, name) {
			s.fail("has the unknown key '%s'%s", name, suggest.Hint(name, keys))
		}
	}
}

// oneOf returns the one key of those that is present, or "".
func (s section) oneOf(keys []string) (present string) {
	for _, key := range keys {
		if !s.Has(value.String(key)) {
			continue
		}
		if present != "" {
			s.fail("has both %s and %s; keep one", present, key)
		}
		present = key
	}
	return present
}

func (s section) text(key string) string {
	if !s.Has(value.String(key)) {
		return ""
	}
	return s.asText(key, s.At(key))
}

func (s section) asText(key string, v value.Value) string {
	switch v := v.(type) {
	case datafile.Symbol:
		return string(v)
	case value.String:
		if v != "" {
			return string(v)
		}
	case *value.Hash:
		if key == "hierarchy" {
			s.fail("has levels in the form of version 5, so it needs the line 'version: 5'")
		}
	}
	s.fail("needs text for %s, but has %s", key, value.Describe(v))
	return ""
}

func (s section) texts(key string) []string {
	items, _ := s.At(key).(value.Array)
	if len(items) == 0 {
		s.fail("needs a list with at least one item for %s", key)
	}
	return s.textsOr(key)
}

// textsOr takes one text as a list of one.
func (s section) textsOr(key string, fallback ...string) []string {
	if s.At(key) == nil {
		return fallback
	}
	var texts []string
	for _, item := range value.Flatten(s.At(key)) {
		texts = append(texts, s.asText(key, item))
	}
	return texts
}

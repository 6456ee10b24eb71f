package graph

import (
	"fmt"
	"strings"
	"sync"

	"github.com/tautcm/taut/internal/rubyregexp"
)

// Key returns the values of a resource's namevars, in the schema's order: each from its attribute, or
// else from the title, or else empty. Two resources of an Isomorphic type with equal keys are the same
// thing. A reference's key is that of its title with no params.
func (s *Schema) Key(title string, params Params) ([]string, error) {
	key := make([]string, len(s.Namevars))
	var fromTitle map[string]string
	for i, namevar := range s.Namevars {
		value := params.Get(namevar)
		if value == nil && len(key) == 1 {
			value = params.Get("name")
		}
		switch {
		case value != nil:
			key[i] = Text(value)
		// Cleaning an absolute path does all that the file's pattern would, and faster.
		case len(s.TitlePatterns) == 0, s == fileSchema && strings.HasPrefix(title, "/"):
			if i == 0 {
				key[i] = title
			}
		default:
			if fromTitle == nil {
				var err error
				if fromTitle, err = s.SplitTitle(title); err != nil {
					return nil, err
				}
			}
			key[i] = fromTitle[namevar]
		}
	}
	if s == fileSchema {
		key[0] = canonicalName("File", key[0])
	}
	return key, nil
}

// SplitTitle returns the attributes that the first matching title pattern gives.
func (s *Schema) SplitTitle(title string) (map[string]string, error) {
	for _, pattern := range s.TitlePatterns {
		compiled, err := compileTitlePattern(pattern.Pattern)
		if err != nil {
			return nil, fmt.Errorf("a title pattern of the type %s: %w", s.Name, err)
		}
		match, err := compiled.Find(title)
		if err != nil {
			return nil, fmt.Errorf("a title pattern of the type %s: %w", s.Name, err)
		}
		if match == nil {
			continue
		}
		parts := make(map[string]string, len(pattern.Attributes))
		for i, attribute := range pattern.Attributes {
			parts[attribute], _ = match.Group(title, i+1)
		}
		return parts, nil
	}
	return nil, fmt.Errorf("the title %q has none of the forms that the type %s allows", title, s.Name)
}

var titlePatterns sync.Map

func compileTitlePattern(source string) (*rubyregexp.Regexp, error) {
	if compiled, ok := titlePatterns.Load(source); ok {
		return compiled.(*rubyregexp.Regexp), nil
	}
	compiled, err := rubyregexp.Compile(source)
	if err == nil {
		titlePatterns.Store(source, compiled)
	}
	return compiled, err
}

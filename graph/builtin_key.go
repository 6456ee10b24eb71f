package graph

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"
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
		case len(s.TitlePatterns) == 0:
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
		match, err := compiled.FindStringMatch(title)
		if err != nil {
			return nil, fmt.Errorf("a title pattern of the type %s: %w", s.Name, err)
		}
		if match == nil {
			continue
		}
		parts := make(map[string]string, len(pattern.Attributes))
		for i, attribute := range pattern.Attributes {
			if group := match.GroupByNumber(i + 1); group != nil {
				parts[attribute] = group.String()
			}
		}
		return parts, nil
	}
	return nil, fmt.Errorf("the title %q has none of the forms that the type %s allows", title, s.Name)
}

var (
	titlePatterns sync.Map
	rubyOnly      = regexp.MustCompile(`\\.|\(\?[mix-]+[:)]`)
)

func compileTitlePattern(source string) (*regexp2.Regexp, error) {
	if compiled, ok := titlePatterns.Load(source); ok {
		return compiled.(*regexp2.Regexp), nil
	}
	// Ruby's m flag is the usual s, and its ^ and $ always match at line ends.
	translated := rubyOnly.ReplaceAllStringFunc(source, func(part string) string {
		switch {
		case part == `\h`:
			return `[0-9a-fA-F]`
		case part[0] == '(':
			return strings.ReplaceAll(part, "m", "s")
		}
		return part
	})
	compiled, err := regexp2.Compile(translated, regexp2.Multiline|regexp2.RE2)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = 5 * time.Second
	titlePatterns.Store(source, compiled)
	return compiled, nil
}

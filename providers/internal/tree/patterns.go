package tree

import (
	"path"
	"slices"
	"strings"
)

// Patterns are shell patterns for the names of entries, with *, ? and [...] but no braces.
type Patterns []string

// NewPatterns prepares patterns as a manifest gives them.
func NewPatterns(texts []string) Patterns {
	patterns := make(Patterns, len(texts))
	for i, text := range texts {
		patterns[i] = dialect.Replace(text)
	}
	return patterns
}

// path.Match negates a class with ^ alone, and wants a dash at either end of one escaped.
var dialect = strings.NewReplacer(`\\`, `\\`, `\[`, `\[`, `\-`, `\-`, "[!-", `[^\-`, "[^-", `[^\-`, "[!", "[^", "[-", `[\-`, "-]", `\-]`)

// Match reports whether any pattern fits a name. A malformed pattern fits none.
func (p Patterns) Match(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool { return match(pattern, name) })
}

// MatchVisible is Match, except that as in a shell only a dot fits a leading dot.
func (p Patterns) MatchVisible(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		dotted := strings.HasPrefix(strings.TrimPrefix(pattern, `\`), ".")
		return (dotted || !strings.HasPrefix(name, ".")) && match(pattern, name)
	})
}

func match(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}

package source

import (
	"fmt"
	"os"
	"path"
	"strings"
)

const (
	// Braces multiply: twenty pairs would make a million patterns.
	maxAlternatives = 10_000
	// So do wildcards, in */../*/../* or over a link that leads back up.
	maxLookups = 50_000
	maxEntries = 2_000_000
)

type globbed struct {
	matches []string
	listed  []string // folders whose entries were read
	probed  []string // single paths that were looked for
	entries int      // in the listed folders
	err     error
}

// QuoteGlob returns a pattern that matches exactly the given text.
func QuoteGlob(text string) string { return globQuoter.Replace(text) }

var globQuoter = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `,`, `\,`)

func glob(pattern string) globbed {
	var g globbed
	pending := []string{pattern}
	for count := 0; len(pending) > 0; count++ {
		if count > maxAlternatives {
			return globbed{err: fmt.Errorf("the pattern %.200s has more than %d alternatives", pattern, maxAlternatives)}
		}
		next := pending[0]
		pending = pending[1:]
		if alternatives := expandFirstBraces(next); alternatives != nil {
			pending = append(alternatives, pending...)
			continue
		}
		g.walk("", strings.FieldsFunc(next, func(r rune) bool { return r == '/' }))
		if g.isPastLimit() {
			return globbed{err: fmt.Errorf("the pattern %.200s goes through more than %d folders or %d names", pattern, maxLookups, maxEntries)}
		}
	}
	return g
}

func (g *globbed) isPastLimit() bool {
	return len(g.listed)+len(g.probed) > maxLookups || g.entries > maxEntries
}

// expandFirstBraces returns nil if the pattern has no {a,b}.
func expandFirstBraces(pattern string) []string {
	var depth int
	var cuts []int
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			cuts = append(cuts, i)
			alternatives := make([]string, len(cuts)-1)
			for n := range alternatives {
				alternatives[n] = pattern[:cuts[0]] + pattern[cuts[n]+1:cuts[n+1]] + pattern[i+1:]
			}
			return alternatives
		}
	}
	return nil
}

func (g *globbed) walk(dir string, segments []string) {
	probe := len(segments) > 0
	for len(segments) > 0 {
		name, ok := literal(segments[0])
		if !ok {
			g.walkEntries(dir, segments)
			return
		}
		dir, segments = dir+"/"+name, segments[1:]
	}
	if probe {
		g.probed = append(g.probed, dir)
		if _, err := os.Lstat(dir); err != nil {
			return
		}
	}
	g.matches = append(g.matches, dir)
}

func (g *globbed) walkEntries(dir string, segments []string) {
	recursive := false
	for segments[0] == "**" && len(segments) > 1 {
		recursive, segments = true, segments[1:]
	}
	for _, entry := range g.list(dir) {
		if g.isPastLimit() {
			return
		}
		name := entry.Name()
		if matchName(segments[0], name) && (len(segments) == 1 || !entry.Type().IsRegular()) {
			g.walk(dir+"/"+name, segments[1:])
		}
		// As in Ruby, ** enters neither links nor hidden folders.
		if recursive && entry.IsDir() && name[0] != '.' {
			g.walkEntries(dir+"/"+name, append([]string{"**"}, segments...))
		}
	}
}

func (g *globbed) list(dir string) []os.DirEntry {
	if dir == "" {
		dir = "/"
	}
	g.listed = append(g.listed, dir)
	entries, err := os.ReadDir(dir)
	g.entries += len(entries)
	if err != nil && !IsMissing(err) && g.err == nil {
		g.err = err
	}
	return entries
}

// literal returns the one name that a segment matches, if it has no wildcard.
func literal(segment string) (string, bool) {
	var name strings.Builder
	for i := 0; i < len(segment); i++ {
		if strings.IndexByte("*?[", segment[i]) >= 0 {
			return "", false
		}
		if segment[i] == '\\' && i+1 < len(segment) {
			i++
		}
		name.WriteByte(segment[i])
	}
	return name.String(), true
}

func matchName(segment, name string) bool {
	if name[0] == '.' && segment[0] != '.' {
		return false
	}
	// A malformed set matches nothing, as in Ruby.
	matched, _ := path.Match(strings.ReplaceAll(segment, "[!", "[^"), name)
	return matched
}

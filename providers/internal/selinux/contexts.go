package selinux

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/rubyregexp"
	"github.com/tautcm/taut/internal/safefile"
)

// A rule is one line of a file_contexts file.
type rule struct {
	line    int
	pattern string
	// prefix is a text with which every path that matches begins.
	prefix string
	// fileType holds S_IFMT bits, and is zero for a rule that applies to every type of file.
	fileType uint32
	// context may be <<none>>, which leaves the files that match with no default.
	context string

	// A policy has thousands of rules, and most are never tried.
	compile sync.Once
	matcher func(path string) (bool, error)
}

// A ruleIndex holds rules, in the order of their lines, under the directory in which their prefix ends.
type ruleIndex map[string][]*rule

// A contextFile is one file_contexts file. Its rules with no wildcard outrank the others, in whatever file.
type contextFile struct {
	exact, wild ruleIndex
	flaw        error
}

var fileTypes = map[string]uint32{
	"--": unix.S_IFREG,
	"-d": unix.S_IFDIR,
	"-l": unix.S_IFLNK,
	"-b": unix.S_IFBLK,
	"-c": unix.S_IFCHR,
	"-p": unix.S_IFIFO,
	"-s": unix.S_IFSOCK,
}

func parseContexts(text string) *contextFile {
	file := &contextFile{exact: ruleIndex{}, wild: ruleIndex{}}
	number := 0
	for line := range strings.Lines(text) {
		number++
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		if len(fields) == 1 {
			return &contextFile{flaw: fmt.Errorf("line %d has no context", number)}
		}
		r := &rule{line: number, pattern: fields[0], context: fields[1]}
		if len(fields) > 2 {
			r.fileType, r.context = fileTypes[fields[1]], fields[2]
			if r.fileType == 0 {
				return &contextFile{flaw: fmt.Errorf("line %d has the unknown file type %q", number, fields[1])}
			}
		}
		r.prefix = prefixOf(r.pattern)
		index := file.exact
		if hasWildcard(r.pattern) {
			index = file.wild
		}
		directory := r.prefix[:strings.LastIndexByte(r.prefix, '/')+1]
		index[directory] = append(index[directory], r)
	}
	return file
}

// wildcards are the characters that libselinux takes for such, unless they follow a backslash.
const wildcards = ".^$?*+|[({"

func hasWildcard(pattern string) bool {
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '\\' {
			i++
		} else if strings.IndexByte(wildcards, pattern[i]) >= 0 {
			return true
		}
	}
	return false
}

func prefixOf(pattern string) string {
	if hasBareAlternative(pattern) {
		return stemOf(pattern)
	}
	var prefix []byte
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern) && strings.IndexByte(wildcards+"-/", pattern[i+1]) >= 0:
			i++
			prefix = append(prefix, pattern[i])
		case strings.IndexByte("?*{", c) >= 0 && len(prefix) > 0:
			return string(prefix[:len(prefix)-1]) // The last character may be left out.
		case c == '\\' || strings.IndexByte(wildcards, c) >= 0:
			return string(prefix)
		default:
			prefix = append(prefix, c)
		}
	}
	return string(prefix)
}

// hasBareAlternative finds a | that is outside any parentheses.
func hasBareAlternative(pattern string) bool {
	depth := 0
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '(':
			depth++
		case ')':
			depth--
		case '|':
			if depth <= 0 {
				return true
			}
		}
	}
	return false
}

// stemOf gives a pattern's first directory, if that is plain text. libselinux tries the rule only beneath it.
func stemOf(pattern string) string {
	end := strings.IndexByte(pattern[1:], '/')
	if end < 0 || strings.ContainsAny(pattern[:end+1], wildcards) {
		return ""
	}
	return pattern[:end+2]
}

// find returns the last rule that matches, or nil.
func (index ruleIndex) find(path string, fileType uint32) (*rule, error) {
	var best *rule
	for end := len(path); end >= 0; end-- {
		if end > 0 && path[end-1] != '/' {
			continue
		}
		for _, r := range slices.Backward(index[path[:end]]) {
			if best != nil && r.line < best.line {
				break
			}
			matches, err := r.matches(path, fileType)
			if err != nil {
				return nil, fmt.Errorf("the pattern %s: %w", r.pattern, err)
			}
			if matches {
				best = r
				break
			}
		}
	}
	return best, nil
}

func (r *rule) matches(path string, fileType uint32) (bool, error) {
	if r.fileType != 0 && r.fileType != fileType || !strings.HasPrefix(path, r.prefix) {
		return false, nil
	}
	r.compile.Do(func() { r.matcher = compilePattern(r.pattern) })
	return r.matcher(path)
}

// compilePattern anchors a pattern as libselinux does, with no parentheses around it.
func compilePattern(pattern string) func(path string) (bool, error) {
	if plain, err := regexp.Compile("(?s)^" + pattern + "$"); err == nil {
		return func(path string) (bool, error) { return plain.MatchString(path), nil }
	}
	// What PCRE has and Go lacks, such as a look-ahead, is written the same in Ruby.
	backtracking, err := rubyregexp.Compile(`(?m)\A` + pattern + `\z`)
	if err != nil {
		return func(string) (bool, error) { return false, err }
	}
	return backtracking.Matches
}

// label is zero for <<none>>.
func (r *rule) label() safefile.Label { return safefile.ParseLabel(r.context) }

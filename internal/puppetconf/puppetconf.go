// Package puppetconf reads Puppet's settings: those of a puppet.conf, over the defaults of the
// Puppet packaging that the machine has.
package puppetconf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/suggest"
)

// Settings are Puppet's settings, by their names with underscores.
type Settings struct {
	// Path is the puppet.conf that was read, or "" if there is none.
	Path string

	given    map[string]string
	file     map[string]setting
	defaults map[string]string
}

type setting struct {
	text string
	line int
}

// Load reads the named file or, given "", the machine's puppet.conf if it has one. The given settings,
// from the command line, outrank the file and show through its $variables.
func Load(path string, given map[string]string) (*Settings, error) {
	home, _ := os.UserHomeDir()
	return load(path, given, defaultsFor("/", home, os.Geteuid() == 0))
}

func load(path string, given, defaults map[string]string) (*Settings, error) {
	s := &Settings{given: given, defaults: defaults}
	usual, err := s.Get("config")
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(cmp.Or(path, usual))
	if path == "" && errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read Puppet's settings: %w", err)
	}
	s.Path = cmp.Or(path, usual)
	s.file, err = parse(s.Path, string(data))
	return s, err
}

// IsSet reports whether the file has the setting.
func (s *Settings) IsSet(name string) bool {
	_, ok := s.file[name]
	return ok
}

// Get returns a setting with its $variables replaced: as given, else from the file, else the default,
// else "".
func (s *Settings) Get(name string) (string, error) {
	return s.expand(name, nil)
}

// All returns every setting that has a value, leaving out those that cannot be expanded.
func (s *Settings) All() map[string]string {
	all := map[string]string{}
	for _, name := range s.names() {
		if text, err := s.Get(name); err == nil {
			all[name] = text
		}
	}
	return all
}

func (s *Settings) names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.defaults)), maps.Keys(s.file))
	return slices.AppendSeq(names, maps.Keys(s.given))
}

var variable = regexp.MustCompile(`\$(\w+|\{\w+\})`)

func (s *Settings) expand(name string, outer []string) (text string, err error) {
	place := "the setting " + name
	if given, ok := s.given[name]; ok {
		text = given
	} else if set, ok := s.file[name]; ok {
		text, place = set.text, fmt.Sprintf("%s:%d: %s", s.Path, set.line, name)
		if trailingComment.MatchString(text) {
			return "", fmt.Errorf("%s is followed by a comment, which Puppet would take as part of the value; put it on a line of its own", place)
		}
	} else {
		text = s.defaults[name]
	}
	if slices.Contains(outer, name) {
		return "", fmt.Errorf("%s refers to itself: $%s -> $%s", place, strings.Join(outer, " -> $"), name)
	}
	text = variable.ReplaceAllStringFunc(text, func(match string) (replacement string) {
		inner := strings.Trim(match, "${}")
		switch {
		case err != nil:
			return match
		case slices.Contains(s.names(), inner):
			replacement, err = s.expand(inner, append(outer, name))
		default:
			err = fmt.Errorf("%s uses $%s, which is not set%s", place, inner, suggest.Hint(inner, s.names()))
		}
		return replacement
	})
	return text, err
}

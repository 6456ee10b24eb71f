// Package puppetconf reads Puppet's settings. A setting's text comes from the command line, else from
// puppet.conf, else from the defaults of the machine's packaging and of the chosen version of Puppet.
// Texts may name other settings as $variables. Values turns the expanded texts into what code reads,
// and Check refuses the settings that taut cannot follow.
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

// UnknownCertname stands in All for a certname that nothing sets, since its default comes from facts.
const UnknownCertname = "${certname}"

// Settings are Puppet's settings, by their names with underscores.
type Settings struct {
	// Path is the absolute path of the puppet.conf that was read, or "" if there is none.
	Path string

	version  int
	given    map[string]string
	sections map[string]section
	defaults map[string]string
}

var kinds = func() map[string]kind {
	byName := make(map[string]kind, len(definitions))
	for _, d := range definitions {
		byName[d.name] = d.kind
	}
	return byName
}()

// Load reads the named file or, given "", the machine's puppet.conf if it has one. The given settings,
// from the command line, outrank the file and show through its $variables. version is 7 or 8.
func Load(file string, version int, given map[string]string) (*Settings, error) {
	return thisHost().load(file, version, given)
}

func (h host) load(file string, version int, given map[string]string) (*Settings, error) {
	s, err := h.read(file, version, given)
	if err != nil || file != "" || !s.isEmpty() || h.installed == nil {
		return s, err
	}
	// Settings that were meant for taut, such as noop, must not be lost because of where they are.
	h.installed = nil
	if other, err := h.read("", version, given); err == nil && !other.isEmpty() {
		own, _ := s.Get("config")
		return nil, fmt.Errorf("%s has settings, but the installed Puppet reads %s, which has none; move them, or choose a file with --config", other.Path, own)
	}
	return s, nil
}

func (s *Settings) isEmpty() bool {
	return !slices.ContainsFunc(sectionsUsed, func(name string) bool { return len(s.sections[name]) > 0 })
}

func (h host) read(file string, version int, given map[string]string) (*Settings, error) {
	s := &Settings{version: version, given: given, defaults: h.defaults(version)}
	usual, err := s.Get("config")
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(cmp.Or(file, usual))
	switch {
	case err == nil:
		s.Path = absolute(cmp.Or(file, usual))
		if s.sections, err = parse(s.Path, string(data)); err != nil {
			return nil, err
		}
	case file != "" || !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot read Puppet's settings: %w", err)
	}
	s.preferOlderPlaces()
	return s, nil
}

// WithDefaults returns the texts, which are expanded already, with a default for each setting that they lack.
func WithDefaults(version int, texts map[string]string) map[string]string {
	s := &Settings{version: version, given: texts, defaults: thisHost().defaults(version)}
	all := s.All()
	maps.Copy(all, texts)
	return all
}

// assigned returns the line of the file that counts for a setting.
func (s *Settings) assigned(name string) (assignment, bool) {
	for _, section := range sectionsUsed {
		if found, ok := s.sections[section][name]; ok {
			return found, true
		}
	}
	return assignment{}, false
}

// IsSet reports whether the file has the setting.
func (s *Settings) IsSet(name string) bool {
	_, ok := s.assigned(name)
	return ok
}

// Get returns a setting with its $variables replaced, or "" if it has no value.
func (s *Settings) Get(name string) (string, error) {
	expanded, err := expansion{Settings: s, refusesComments: true}.expand(name)
	if name == "certname" && expanded == UnknownCertname {
		return "", err
	}
	return expanded, err
}

// All returns every setting that has a value, leaving out those that cannot be expanded. As in Puppet, a
// name in the file that is not a setting is ignored.
func (s *Settings) All() map[string]string {
	all := make(map[string]string, len(definitions))
	for _, d := range definitions {
		if !s.hasValue(d.name) {
			continue
		}
		if expanded, err := (expansion{Settings: s}).expand(d.name); err == nil {
			all[d.name] = expanded
		}
	}
	if s.Path != "" {
		all["config"] = s.Path
	}
	return all
}

func (s *Settings) hasValue(name string) bool {
	_, isSetting := kinds[name]
	_, isGiven := s.given[name]
	_, hasDefault := s.defaults[name]
	return isSetting && (isGiven || hasDefault || s.IsSet(name))
}

// place names where a setting's text comes from, for an error.
func (s *Settings) place(name string) string {
	_, isGiven := s.given[name]
	if found, ok := s.assigned(name); ok && !isGiven {
		return fmt.Sprintf("%s:%d: %s", s.Path, found.line, name)
	}
	return "the setting " + name
}

var (
	variable        = regexp.MustCompile(`\$(\w+|\{\w+\})`)
	trailingComment = regexp.MustCompile(`\s#`)
)

// An expansion replaces the variables in one setting.
type expansion struct {
	*Settings
	// refusesComments is set for a setting that taut acts on.
	refusesComments bool
	// outer lists the settings that wait for this one.
	outer []string
}

func (s expansion) expand(name string) (string, error) {
	written, isGiven := s.given[name]
	if !isGiven {
		found, isSet := s.assigned(name)
		if written = found.text; !isSet {
			written = s.defaults[name]
		}
		// In a command, the shell takes it for a comment too.
		if s.refusesComments && trailingComment.MatchString(written) && !strings.HasSuffix(name, "run_command") {
			return "", fmt.Errorf("%s is followed by a comment, which Puppet would take as part of the value; put it on a line of its own", s.place(name))
		}
	}
	if name == "certname" && written == UnknownCertname {
		return written, nil
	}
	if slices.Contains(s.outer, name) {
		return "", fmt.Errorf("%s refers to itself: $%s -> $%s", s.place(name), strings.Join(s.outer, " -> $"), name)
	}
	s.outer = append(s.outer, name)
	expanded, err := s.replaceVariables(name, written)
	switch {
	case isGiven: // messages show a path as the user typed it
	case kinds[name] == path:
		expanded = absolute(expanded)
	case kinds[name] == pathList:
		expanded = absoluteList(expanded)
	}
	return expanded, err
}

func (s expansion) replaceVariables(name, written string) (expanded string, err error) {
	if !strings.Contains(written, "$") {
		return written, nil
	}
	expanded = variable.ReplaceAllStringFunc(written, func(match string) (replacement string) {
		inner := strings.Trim(match, "${}")
		switch {
		case err != nil:
			return match
		case inner == "run_mode":
			return "user"
		case inner == "environment" && name != "modulepath":
			// Puppet leaves it, since these settings serve every environment.
			return match
		case s.hasValue(inner):
			replacement, err = s.expand(inner)
		case strings.HasSuffix(name, "password"):
			err = fmt.Errorf("%s has a $, which Puppet takes for the start of a setting's name", s.place(name))
		default:
			hint := suggest.Hint(inner, slices.Sorted(maps.Keys(s.defaults)))
			err = fmt.Errorf("%s uses $%s, which is not set%s", s.place(name), inner, hint)
		}
		return replacement
	})
	return expanded, err
}

// ChosenEnvironment is the environment that the command line, [agent] or [main] names, or "". Puppet
// gives it to code as the fact agent_specified_environment.
func (s *Settings) ChosenEnvironment() string {
	return cmp.Or(s.given["environment"], s.sections["agent"]["environment"].text, s.sections["main"]["environment"].text)
}

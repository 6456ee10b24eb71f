package environment

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/lang/internal/source"
)

// confSettings are all that environment.conf may set. Two need no code: environment_timeout, since
// taut never compiles from stale code, and static_catalogs, which concerns only a server.
var confSettings = []string{
	"manifest", "modulepath", "config_version", "environment_data_provider", "rich_data",
	"environment_timeout", "static_catalogs",
}

// A setting is one line of environment.conf.
type setting struct {
	text  string
	place string // file:line
}

var (
	sectionLine = regexp.MustCompile(`\A\[(\w+)\]\z`)
	settingLine = regexp.MustCompile(`\A(\w+)\s*=\s*(.*)\z`)
	outerQuotes = regexp.MustCompile(`\A["']|["']\z`)
)

// readConf reads environment.conf as Puppet does. Of two lines for one setting the first counts, and
// what Puppet passes over with a warning is added to the Warnings.
func (e *Environment) readConf() (map[string]setting, error) {
	conf := map[string]setting{}
	if e.Dir == "" {
		return conf, nil
	}
	path := e.resolve("environment.conf")
	data, err := e.files.Read(path)
	if source.IsMissing(err) {
		return conf, nil
	}
	if err == nil {
		data, err = source.Text(path, data)
	}
	if err != nil {
		return nil, err
	}
	section := "main"
	for i, line := range strings.Split(string(data), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if parts := sectionLine.FindStringSubmatch(line); parts != nil {
			section = parts[1]
			continue
		}
		place := fmt.Sprintf("%s:%d", path, i+1)
		parts := settingLine.FindStringSubmatch(line)
		if parts == nil {
			return nil, fmt.Errorf("%s: expected 'setting = value', found %q", place, line)
		}
		name := parts[1]
		first, repeated := conf[name]
		switch {
		case section != "main":
			e.warn("%s: %s is ignored, since environment.conf cannot have a section [%s]", place, name, section)
		case !slices.Contains(confSettings, name):
			e.warn("%s: %s is ignored, since environment.conf has no such setting%s", place, name, suggest.Hint(name, confSettings))
		case repeated:
			e.warn("%s: %s is ignored, since %s has already set it", place, name, first.place)
		default:
			conf[name] = setting{strings.TrimSpace(outerQuotes.ReplaceAllString(parts[2], "")), place}
		}
	}
	return conf, nil
}

func (e *Environment) warn(format string, args ...any) {
	e.Warnings = append(e.Warnings, fmt.Sprintf(format, args...))
}

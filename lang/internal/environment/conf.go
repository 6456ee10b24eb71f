package environment

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tautcm/taut/lang/internal/source"
)

// configure settles the manifest and the module path from the settings and environment.conf.
func (e *Environment) configure(s Settings) error {
	conf, err := e.readConf(s)
	if err != nil {
		return err
	}
	e.ConfigVersion = conf["config_version"]
	if e.Manifest == "" {
		e.Manifest = e.resolve(cmp.Or(conf["manifest"], s.DefaultManifest, "manifests"))
	}
	var dirs []string
	if listed, ok := conf["modulepath"]; len(s.ModulePath) > 0 {
		for _, dir := range s.ModulePath {
			dirs = append(dirs, absolute(dir))
		}
	} else if ok {
		dirs = filepath.SplitList(listed)
	} else {
		dirs = append([]string{"modules"}, s.BaseModulePath...)
	}
	for _, dir := range dirs {
		switch dir = e.resolve(dir); {
		case strings.Contains(strings.TrimPrefix(dir, e.Dir), "*"):
			matches, err := e.files.Glob("/", dir)
			if err != nil {
				return err
			}
			e.ModulePath = append(e.ModulePath, matches...)
		case dir != "":
			e.ModulePath = append(e.ModulePath, dir)
		}
	}
	return nil
}

// resolve returns "" for a relative path in an environment with no folder.
func (e *Environment) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	if e.Dir == "" || path == "" {
		return ""
	}
	return filepath.Join(e.Dir, path)
}

var confVariable = regexp.MustCompile(`\$(\w+)|\$\{(\w+)\}`)

func (e *Environment) readConf(s Settings) (map[string]string, error) {
	conf := map[string]string{}
	if e.Dir == "" {
		return conf, nil
	}
	path := filepath.Join(e.Dir, "environment.conf")
	data, err := e.files.Read(path)
	if source.IsMissing(err) {
		return conf, nil
	}
	for i, line := range strings.Split(string(source.TrimBOM(data)), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || line == "[main]" {
			continue
		}
		name, text, ok := strings.Cut(line, "=")
		if !ok {
			return nil, fmt.Errorf("%s:%d: expected 'setting = value', found %q", path, i+1, line)
		}
		text = strings.Trim(strings.TrimSpace(text), `"'`)
		conf[strings.TrimSpace(name)] = confVariable.ReplaceAllStringFunc(text, func(variable string) string {
			switch variable = strings.Trim(variable, "${}"); variable {
			case "environment":
				return e.Name
			case "basemodulepath":
				return strings.Join(s.BaseModulePath, ":")
			}
			if _, ok := s.Variables[variable]; !ok {
				err = fmt.Errorf("%s:%d: there is no setting $%s", path, i+1, variable)
			}
			return s.Variables[variable]
		})
	}
	return conf, err
}

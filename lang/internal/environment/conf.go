package environment

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// configure settles the manifest, the module path and the rest from the settings and environment.conf.
func (e *Environment) configure(s Settings) error {
	conf, err := e.readConf()
	if err != nil {
		return err
	}
	if richData := conf["rich_data"]; strings.EqualFold(richData.text, "false") {
		return fmt.Errorf("%s: rich_data = false is not supported: taut always keeps the types of values in a catalog", richData.place)
	}
	e.DataProvider = cmp.Or(conf["environment_data_provider"].text, s.Variables["environment_data_provider"])
	if e.ConfigVersion, err = e.interpolate(conf, "config_version", s); err != nil {
		return err
	}
	if e.Manifest == "" {
		if e.Manifest, err = e.mainManifest(conf, s); err != nil {
			return err
		}
	}
	e.ModulePath, err = e.modulePath(conf, s)
	return err
}

func (e *Environment) mainManifest(conf map[string]setting, s Settings) (string, error) {
	byDefault := e.resolve(cmp.Or(s.DefaultManifest, "manifests"))
	line, isSet := conf["manifest"]
	if !isSet {
		return byDefault, nil
	}
	manifest, err := e.interpolate(conf, "manifest", s)
	switch {
	case err != nil:
		return "", err
	case manifest == "":
		// Puppet would run every file of the environment, those of its modules too.
		return "", fmt.Errorf("%s: manifest has no value; name a file or folder, or delete the line", line.place)
	case s.Variables["disable_per_environment_manifest"] == "true" && e.resolve(manifest) != byDefault:
		return "", fmt.Errorf("%s: manifest differs from default_manifest, which disable_per_environment_manifest forbids", line.place)
	}
	return e.resolve(manifest), nil
}

func (e *Environment) modulePath(conf map[string]setting, s Settings) ([]string, error) {
	var entries []string
	if _, isSet := conf["modulepath"]; len(s.ModulePath) > 0 {
		for _, dir := range s.ModulePath {
			entries = append(entries, absolute(dir))
		}
	} else if isSet {
		listed, err := e.interpolate(conf, "modulepath", s)
		if err != nil {
			return nil, err
		}
		entries = filepath.SplitList(listed)
	} else {
		entries = append([]string{"modules"}, s.BaseModulePath...)
	}
	var dirs []string
	for _, entry := range entries {
		switch dir := e.resolve(entry); {
		case dir == "":
		case strings.ContainsAny(strings.TrimPrefix(dir, e.Dir), "*?[{"):
			matches, err := e.files.Glob(e.Dir, entry)
			if err != nil {
				return nil, err
			}
			for _, match := range matches {
				dirs = append(dirs, filepath.Clean(match))
			}
		default:
			dirs = append(dirs, dir)
		}
	}
	return dirs, nil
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

// interpolate gives the value of a setting, with each $name replaced by Puppet's setting of that name.
func (e *Environment) interpolate(conf map[string]setting, name string, s Settings) (text string, err error) {
	line := conf[name]
	text = confVariable.ReplaceAllStringFunc(line.text, func(written string) string {
		variable := strings.Trim(written, "${}")
		replacement, known := s.Variables[variable]
		switch {
		case variable == "environment" && name == "config_version":
			return e.Name
		case variable == "environment":
			e.warn("%s: $environment is left as it is in %s, since Puppet replaces it only in config_version", line.place, name)
			return written
		case variable == "basemodulepath" && !known:
			return strings.Join(s.BaseModulePath, ":")
		case !known:
			err = fmt.Errorf("%s: there is no setting $%s", line.place, variable)
		}
		return replacement
	})
	return text, err
}

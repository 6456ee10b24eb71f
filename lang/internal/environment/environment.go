// Package environment finds a Puppet environment's manifests, modules and Hiera configuration.
package environment

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/lang/internal/source"
)

// DefaultName is the environment of a node that names none.
const DefaultName = "production"

// Settings say where code is. Apart from Manifest they are Puppet's settings of the same names.
type Settings struct {
	Name            string
	Manifest        string // a file or folder given as input; empty for the environment's own
	EnvironmentPath []string
	ModulePath      []string // if not empty, replaces the environment's
	BaseModulePath  []string
	DefaultManifest string            // "./manifests" if empty
	Variables       map[string]string // all other settings, which environment.conf may also name
}

// An Environment is the code of one compile. All its paths are absolute.
type Environment struct {
	Name          string
	Dir           string // empty if the environment has no folder
	Manifest      string // a file or folder, which need not exist; empty if there is none
	ModulePath    []string
	ConfigVersion string // the config_version command of environment.conf
	DataProvider  string // the setting environment_data_provider
	// Warnings name the lines of environment.conf that have no effect, in Puppet either.
	Warnings []string

	files   *source.Reader
	modules map[string]*Module
}

var validName = regexp.MustCompile(`\A\w+\z`)

// Open finds the environment. Given X/site.pp, X/manifests or X/manifests/site.pp, its folder is X;
// otherwise it is looked for on the environment path. The default one may be absent, and on a machine
// that has no environments so may any: its name is then only a label.
func Open(files *source.Reader, s Settings) (*Environment, error) {
	e := &Environment{Name: s.Name, files: files, modules: map[string]*Module{}}
	if e.Name == "" {
		e.Name = DefaultName
	}
	if !validName.MatchString(e.Name) {
		return nil, fmt.Errorf("%q cannot name an environment: use only letters, digits and underscores", e.Name)
	}
	if s.Manifest != "" {
		e.Manifest = absolute(s.Manifest)
		if files.Stat(e.Manifest) == source.Missing {
			return nil, fmt.Errorf("there is no manifest file or folder %s%s", s.Manifest, e.hint(e.Manifest))
		}
		e.Dir = folderAround(e.Manifest)
	}
	if e.Dir == "" {
		if err := e.search(s.EnvironmentPath); err != nil {
			return nil, err
		}
	}
	if err := e.configure(s); err != nil {
		return nil, err
	}
	return e, nil
}

func folderAround(manifest string) string {
	dir, name := filepath.Dir(manifest), filepath.Base(manifest)
	switch {
	case name == "site.pp" && filepath.Base(dir) == "manifests":
		return filepath.Dir(dir)
	case name == "site.pp" || name == "manifests":
		return dir
	}
	return ""
}

func (e *Environment) search(environmentPath []string) error {
	for _, parent := range environmentPath {
		if dir := filepath.Join(absolute(parent), e.Name); e.files.IsDir(dir) {
			e.Dir = dir
			return nil
		}
	}
	if e.Name == DefaultName {
		return nil
	}
	var others []string
	for _, parent := range environmentPath {
		names, _ := e.files.List(parent)
		others = append(others, names...)
	}
	if len(others) == 0 {
		return nil
	}
	return fmt.Errorf("there is no environment '%s' in the environment path (%s)%s",
		e.Name, strings.Join(environmentPath, ":"), suggest.Hint(e.Name, others))
}

func (e *Environment) hint(missing string) string {
	siblings, _ := e.files.List(filepath.Dir(missing))
	return suggest.Hint(filepath.Base(missing), siblings)
}

// FilesFor returns the reader for a path that may lie anywhere. What is in the environment's folder or on
// its module path belongs to the deploy, and the rest to the machine.
func (e *Environment) FilesFor(path string) *source.Reader {
	holds := func(dir string) bool {
		rest, isBelow := strings.CutPrefix(path, dir)
		return dir != "" && isBelow && strings.HasPrefix(rest, "/")
	}
	if holds(e.Dir) || slices.ContainsFunc(e.ModulePath, holds) {
		return e.files
	}
	return e.files.Machine()
}

// HieraConfig returns where the environment's hiera.yaml would be, or "" if it has no folder.
func (e *Environment) HieraConfig() string {
	if e.Dir == "" {
		return ""
	}
	return filepath.Join(e.Dir, "hiera.yaml")
}

// Manifests lists the files of the main manifest in the order in which they are evaluated.
func (e *Environment) Manifests() ([]string, error) {
	if e.Manifest == "" {
		return nil, nil
	}
	switch e.files.Stat(e.Manifest) {
	case source.File:
		return []string{e.Manifest}, nil
	case source.Dir:
		paths, err := e.files.Glob(e.Manifest, "**/*.pp")
		slices.Sort(paths)
		return slices.DeleteFunc(paths, e.files.IsDir), err
	default:
		return nil, nil
	}
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

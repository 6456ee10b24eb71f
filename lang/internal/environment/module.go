package environment

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// A Module is a folder on the module path.
type Module struct {
	Name string
	Dir  string

	files *source.Reader
}

// Metadata is the part of metadata.json that compiling uses.
type Metadata struct {
	DataProvider string
}

var validModuleName = regexp.MustCompile(`\A[a-z][a-z0-9_]*\z`)

// Module returns the first module of that name on the module path, or nil.
func (e *Environment) Module(name string) *Module {
	module, known := e.modules[name]
	if known || !validModuleName.MatchString(name) {
		return module
	}
	for _, parent := range e.ModulePath {
		if dir := filepath.Join(parent, name); e.files.IsDir(dir) {
			module = &Module{Name: name, Dir: dir, files: e.files}
			break
		}
	}
	e.modules[name] = module
	return module
}

// Modules lists every module that is not hidden by an earlier one, in the order of the module path.
func (e *Environment) Modules() ([]*Module, error) {
	var modules []*Module
	for _, parent := range e.ModulePath {
		names, err := e.files.List(parent)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if module := e.Module(name); module != nil && module.Dir == filepath.Join(parent, name) {
				modules = append(modules, module)
			}
		}
	}
	return modules, nil
}

// Find returns the file that "module/rest" names in a module's folder, such as "templates" or "files".
// An absolute name stands for itself. The result is "" if nothing is there.
func (e *Environment) Find(folder, name string) string {
	path := name
	if !filepath.IsAbs(name) {
		moduleName, rest, _ := strings.Cut(name, "/")
		module := e.Module(moduleName)
		if module == nil || rest == "" {
			return ""
		}
		path = module.Path(folder, rest)
	}
	if e.FilesFor(path).Stat(path) == source.Missing {
		return ""
	}
	return path
}

// Path joins elements to the module's folder.
func (m *Module) Path(elements ...string) string {
	return filepath.Join(append([]string{m.Dir}, elements...)...)
}

// Metadata reads metadata.json. A module that has none has the zero Metadata.
func (m *Module) Metadata() (Metadata, error) {
	path := m.Path("metadata.json")
	metadata, err := source.Parse(m.files, "metadata", path, func(data []byte) (Metadata, error) {
		parsed, err := datafile.ParseJSON(path, data)
		fields, isHash := parsed.(*value.Hash)
		if err == nil && !isHash {
			err = fmt.Errorf("%s must hold one {...}, but holds %s", path, value.KindOf(parsed))
		}
		return Metadata{DataProvider: value.ToString(fields.At("data_provider"))}, err
	})
	if source.IsMissing(err) {
		return Metadata{}, nil
	}
	return metadata, err
}

package rubyhost

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// Where the functions of Puppet's two Ruby interfaces live, below a lib folder.
const (
	functionFolder = "puppet/functions"
	legacyFolder   = "puppet/parser/functions"
)

// Functions returns those of Puppet's own functions that need Ruby.
func (s *Session) Functions() call.Registry {
	return call.Registry{
		"template":         s.renderer(s.templateFile),
		"inline_template":  s.renderer(inlineTemplate),
		"eyaml_lookup_key": s.Function("eyaml_lookup_key", ""),
		"hocon_data":       s.Function("hocon_data", ""),
	}
}

// FindFunction returns the Ruby file that defines a function, or "".
func (s *Session) FindFunction(name string) (path string, err error) {
	if parts := strings.Split(name, "::"); len(parts) > 1 {
		path, err = s.findByName(functionFolder, parts)
	} else {
		err = s.indexFunctions()
		path = s.functionFiles[name]
	}
	return cmp.Or(path, s.definedFunctions[name]), err
}

// findByName looks for the file of a name in a folder of the libs. A qualified name can only be in the
// environment or in its own module.
func (s *Session) findByName(folder string, parts []string) (string, error) {
	if slices.ContainsFunc(parts, func(part string) bool { return part == "" || strings.ContainsAny(part, "/.\x00") }) {
		return "", nil
	}
	if len(parts) == 1 {
		files, err := s.index(folder)
		return files[parts[0]], err
	}
	dirs := []string{s.env.Dir}
	if module := s.env.Module(parts[0]); module != nil {
		dirs = append(dirs, module.Dir)
	}
	for _, dir := range dirs {
		if path := filepath.Join(dir, "lib", folder, filepath.Join(parts...)+".rb"); dir != "" && s.files.IsFile(path) {
			return path, nil
		}
	}
	return "", nil
}

// legacyFile returns the file that defines a function of the older interface, or "".
func (s *Session) legacyFile(name string) (string, error) {
	err := s.indexFunctions()
	return cmp.Or(s.legacyFiles[name], s.definedFunctions[name]), err
}

func isLegacy(path string) bool { return strings.HasSuffix(filepath.Dir(path), legacyFolder) }

func (s *Session) indexFunctions() (err error) {
	if s.functionFiles != nil {
		return nil
	}
	if s.legacyFiles, err = s.index(legacyFolder); err != nil {
		return err
	}
	s.functionFiles, err = s.index(functionFolder, legacyFolder)
	return err
}

// index maps the names of the Ruby files in these folders of each lib to the first such file.
func (s *Session) index(folders ...string) (map[string]string, error) {
	key := fmt.Sprintf("Ruby files in %q of %q and %q", folders, s.env.Dir, s.env.ModulePath)
	return source.Derive(s.files, key, func() (map[string]string, error) { return s.listRubyFiles(folders) })
}

func (s *Session) listRubyFiles(folders []string) (map[string]string, error) {
	libs, err := s.libs()
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for _, lib := range libs {
		for _, folder := range folders {
			found, err := s.files.Glob(filepath.Join(lib, folder), "*.rb")
			if err != nil {
				return nil, err
			}
			for _, path := range found {
				if name := strings.TrimSuffix(filepath.Base(path), ".rb"); paths[name] == "" {
					paths[name] = path
				}
			}
		}
	}
	return paths, nil
}

// Function returns the function in a file that FindFunction gave. With no file it is one of Puppet's own.
func (s *Session) Function(name, path string) call.Function {
	neededBy := "the function " + name
	return func(c *call.Call) (value.Value, error) {
		scope := s.scopeNumber(c.Context)
		if isLegacy(path) {
			return s.ask(c.Context, neededBy, "legacy_function", scope, value.String(name), list(c.Args))
		}
		return s.ask(c.Context, neededBy, "function", scope, value.String(name), value.String(path), list(c.Args), blockOf(c))
	}
}

// blockOf is undef for a call with no block.
func blockOf(c *call.Call) value.Value {
	switch block := c.Block.(type) {
	case nil:
		return nil
	case rubyBlock:
		return block
	}
	return goBlock{c.Block}
}

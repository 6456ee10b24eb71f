package rubyhost

import (
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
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
func (s *Session) FindFunction(name string) (string, error) {
	parts := strings.Split(name, "::")
	if len(parts) == 1 {
		err := s.indexFunctions()
		return s.functionFiles[name], err
	}
	dirs := []string{s.env.Dir}
	if module := s.env.Module(parts[0]); module != nil {
		dirs = append(dirs, module.Dir)
	}
	for _, dir := range dirs {
		if path := filepath.Join(dir, "lib", functionFolder, filepath.Join(parts...)+".rb"); dir != "" && s.files.IsFile(path) {
			return path, nil
		}
	}
	return "", nil
}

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
		if strings.HasSuffix(filepath.Dir(path), legacyFolder) {
			return s.ask(c.Context, neededBy, "legacy_function", s.nextScope(), value.String(name), value.Array(c.Args))
		}
		var block value.Value
		if c.Block != nil {
			block = goBlock{c.Block}
		}
		return s.ask(c.Context, neededBy, "function", s.nextScope(), value.String(name), value.String(path), value.Array(c.Args), block)
	}
}

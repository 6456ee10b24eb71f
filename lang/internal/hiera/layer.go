package hiera

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tautcm/taut/lang/internal/source"
)

type layerKind int

const (
	globalLayer layerKind = iota
	environmentLayer
	moduleLayer
)

type layerID struct {
	kind   layerKind
	module string
}

func (id layerID) String() string {
	return [...]string{"Global layer", "Environment layer", "Layer of module " + id.module}[id.kind]
}

func (s search) layersFor(module string) []layerID {
	if s.globalOnly {
		return []layerID{{kind: globalLayer}}
	}
	return []layerID{{kind: globalLayer}, {kind: environmentLayer}, {moduleLayer, module}}
}

// lacksEnvironmentLayer tells whether the old functions see the global layer alone.
func (s search) lacksEnvironmentLayer() (bool, error) {
	c, err := s.layer(layerID{kind: environmentLayer})
	return c == nil || c.version < 5, err
}

// layer returns nil for a layer that has no data.
func (s search) layer(id layerID) (c *config, err error) {
	c, known := s.layers[id]
	if known {
		return c, nil
	}
	switch id.kind {
	case globalLayer:
		c, err = s.loadGlobal()
	case environmentLayer:
		c, err = s.loadEnvironment(id)
	case moduleLayer:
		c, err = s.loadModule(id)
	}
	if err == nil {
		s.layers[id] = c
	}
	return c, err
}

func (s search) loadGlobal() (*config, error) {
	if s.globalConfig == "" {
		return nil, nil
	}
	c, err := s.load(s.globalConfig, layerID{kind: globalLayer})
	if c == nil && err == nil {
		return defaultConfig(filepath.Dir(s.globalConfig), ""), nil
	}
	return c, err
}

func (s search) loadEnvironment(id layerID) (*config, error) {
	c, err := s.load(s.env.HieraConfig(), id)
	if err != nil || s.env.Dir == "" {
		return c, err
	}
	return s.withProvider(c, "environment_data_provider", s.env.DataProvider, s.env.Dir, id)
}

func (s search) loadModule(id layerID) (*config, error) {
	module := s.env.Module(id.module)
	if module == nil {
		return nil, nil
	}
	metadata, err := module.Metadata()
	if err != nil && s.Settings.Strict != "off" {
		if err := s.ignore(err.Error()); err != nil {
			return nil, err
		}
	}
	c, err := s.load(module.Path("hiera.yaml"), id)
	if err != nil {
		return nil, err
	}
	return s.withProvider(c, "data_provider", metadata.DataProvider, module.Dir, id)
}

// withProvider honours the settings of environment.conf and metadata.json that came before hiera.yaml
// version 5, and that such a file overrides.
func (s search) withProvider(c *config, setting, provider, dir string, id layerID) (*config, error) {
	if provider == "" {
		return c, nil
	}
	s.deprecated(fmt.Sprintf("%s: Puppet has deprecated %s in favour of a hiera.yaml of version 5", dir, setting))
	switch {
	case c != nil && (c.version == 5 || provider == "hiera"):
		return c, nil
	case provider == "none":
		return nil, nil
	case provider == "hiera":
		return defaultConfig(dir, id.module), nil
	case provider == "function":
		name := cmp.Or(id.module, "environment") + "::data"
		return &config{version: 5, hierarchy: []*level{{name: name, kind: plainFunction, function: name, module: id.module}}}, nil
	}
	return nil, fmt.Errorf("%s: there is no %s '%s'; use hiera, function or none", dir, setting, provider)
}

func (s search) load(path string, id layerID) (*config, error) {
	if path == "" {
		return nil, nil
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	c, err := source.Parse(s.files, "hiera.yaml of "+id.String(), path, func(data []byte) (*config, error) {
		return parseConfig(path, id.module, data)
	})
	if err == nil && c.isMalformed {
		s.warnOnce(path + " holds no settings, so it reads as an empty file of version 3; each key needs a colon and a space after it")
	}
	switch {
	case source.IsMissing(err):
		return nil, nil
	case err != nil:
		return nil, err
	case c.version == 3 && id.kind != globalLayer:
		if global, _ := filepath.Abs(s.globalConfig); global == path {
			return nil, nil
		}
		return nil, s.ignore(path + ": version 3 works only as the global configuration; " +
			"name it with --hiera_config, or convert it to version 5")
	case c.version == 4 && id.kind == globalLayer:
		return nil, fmt.Errorf("%s: the global configuration must be version 3 or 5", path)
	case c.defaultHierarchy != nil && id.kind != moduleLayer:
		return nil, fmt.Errorf("%s: only a module may have a default_hierarchy", path)
	case id.kind != globalLayer && slices.ContainsFunc(slices.Concat(c.hierarchy, c.defaultHierarchy), isClass):
		return nil, fmt.Errorf("%s: only the global configuration may have a hiera3_backend", path)
	case c.version < 5:
		s.deprecated(fmt.Sprintf("%s: Puppet has deprecated version %d of hiera.yaml in favour of version 5", path, c.version))
	}
	return c, nil
}

func isClass(l *level) bool { return l.kind == version3Class }

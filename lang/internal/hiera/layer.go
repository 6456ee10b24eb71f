package hiera

import (
	"fmt"
	"path/filepath"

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
		c, err = s.load(s.env.HieraConfig(), id)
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

// loadModule also honours the data_provider of metadata.json, which came before hiera.yaml version 5.
func (s search) loadModule(id layerID) (*config, error) {
	module := s.env.Module(id.module)
	if module == nil {
		return nil, nil
	}
	c, err := s.load(module.Path("hiera.yaml"), id)
	if err != nil || c != nil && c.version == 5 {
		return c, err
	}
	metadata, err := module.Metadata()
	if err != nil {
		s.warnOnce(err.Error())
	}
	switch {
	case metadata.DataProvider == "none":
		return nil, nil
	case metadata.DataProvider == "function":
		name := id.module + "::data"
		return &config{version: 4, hierarchy: []*level{{name: name, kind: plainFunction, function: name, module: id.module}}}, nil
	case metadata.DataProvider == "hiera" && c == nil:
		return defaultConfig(module.Dir, id.module), nil
	}
	return c, nil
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
	switch {
	case source.IsMissing(err):
		return nil, nil
	case err != nil:
		return nil, err
	case c.version == 3 && id.kind != globalLayer:
		if global, _ := filepath.Abs(s.globalConfig); global != path {
			s.warnOnce(path + " is ignored: version 3 works only as the global configuration; " +
				"name it with --hiera_config, or convert it to version 5")
		}
		return nil, nil
	case c.version == 4 && id.kind == globalLayer:
		return nil, fmt.Errorf("%s: the global configuration must be version 3 or 5", path)
	case c.defaultHierarchy != nil && id.kind != moduleLayer:
		return nil, fmt.Errorf("%s: only a module may have a default_hierarchy", path)
	}
	return c, nil
}

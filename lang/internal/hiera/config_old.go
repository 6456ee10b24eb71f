package hiera

import (
	"cmp"
	"slices"

	"github.com/tautcm/taut/lang/internal/value"
)

// version3 gives each backend one level, which has the whole hierarchy as its paths.
func (p *configParser) version3(c *config, top section) {
	c.version = 3
	backends := top.textsOr("backends", "yaml")
	if top.At("defaults") != nil {
		top.fail("has defaults, so it needs the line 'version: 5'")
	}
	top.allow(append([]string{"version", "backends", "hierarchy", "logger", "merge_behavior", "deep_merge_options"}, backends...)...)
	paths := top.textsOr("hierarchy", "nodes/%{::trusted.certname}", "common")
	for i, name := range backends {
		if slices.Contains(backends[:i], name) {
			top.fail("lists the backend %s twice", name)
		}
		s := p.section("the settings of backend "+name, top.At(name))
		l := &level{
			name: name, config: p.path, locator: byPath, templates: paths,
			datadir: cmp.Or(s.text("datadir"), "%{settings::codedir}/environments/%{::environment}/hieradata"),
		}
		l.useOldBackend(name)
		if extension := s.text("extension"); extension != "" {
			l.extension = "." + extension
		}
		if l.kind == lookupKey {
			l.options = s.Without(value.String("datadir"))
		}
		c.hierarchy = append(c.hierarchy, l)
	}
	switch behavior := top.text("merge_behavior"); behavior {
	case "", "native":
	case "deep", "deeper":
		how, err := deepStrategy(p.section("deep_merge_options", top.At("deep_merge_options")).Hash)
		if err != nil {
			p.fail("%v", err)
		}
		how.lowerWins, how.fromConfig = behavior == "deep", true
		c.hashMerge = &how
	default:
		top.fail("has the merge_behavior '%s'; use native, deep or deeper", behavior)
	}
}

func (l *level) useOldBackend(name string) {
	l.kind, l.function, l.extension = dataHash, name+"_data", "."+name
	switch name {
	case "yaml", "json":
	case "hocon":
		l.extension = ".conf"
	case "eyaml":
		l.kind, l.function = lookupKey, "eyaml_lookup_key"
	default:
		l.kind, l.function = version3Class, name
	}
}

func (p *configParser) version4(c *config, top section) {
	c.version = 4
	top.allow("version", "datadir", "hierarchy")
	entries := top.At("hierarchy")
	if entries == nil {
		entries = value.Array{value.HashFrom(value.String("name"), value.String("common"), value.String("backend"), value.String("yaml"))}
	}
	defaults := level{config: p.path, module: p.module, locator: byPath, datadir: cmp.Or(top.text("datadir"), "data")}
	c.hierarchy = p.levels("hierarchy", entries, defaults, func(s section, l *level) {
		s.allow("name", "backend", "datadir", "path", "paths")
		if l.useOldBackend(s.text("backend")); l.kind != dataHash {
			s.fail("needs the backend yaml, json or hocon")
		}
		l.datadir = cmp.Or(s.text("datadir"), l.datadir)
		l.templates = s.textsOr("paths", cmp.Or(s.text("path"), l.name))
	})
}

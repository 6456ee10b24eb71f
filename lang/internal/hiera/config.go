package hiera

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

// A config is a parsed hiera.yaml. It is shared between compiles.
type config struct {
	path             string // empty if there is no file
	version          int
	isMalformed      bool // the file holds no hash, so it reads as an empty one
	hierarchy        []*level
	defaultHierarchy []*level
	hashMerge        *strategy // what hiera_hash() does in version 3, if not the plain merge
}

// A level is one entry of a hierarchy. Its datadir, templates and options are not yet interpolated.
type level struct {
	name     string
	config   string // the path of hiera.yaml
	module   string
	kind     string // how the function is called
	function string
	options  *value.Hash

	datadir   string
	locator   string // empty if the function takes no location
	templates []string
	extension string // added to a path that lacks it
}

// How a backend function is called.
const (
	dataHash      = "data_hash"
	lookupKey     = "lookup_key"
	dataDig       = "data_dig"
	plainFunction = "v4_data_hash"
	version3Class = "hiera3_backend"
)

// How a level names its locations.
const (
	byPath   = "path"
	byGlob   = "glob"
	byURI    = "uri"
	byMapped = "mapped_paths"
)

var (
	functionKeys = []string{dataHash, lookupKey, dataDig, plainFunction, version3Class}
	locationKeys = []string{"path", "paths", "glob", "globs", "uri", "uris", byMapped}
	optionName   = regexp.MustCompile(`\A[A-Za-z](:?[\w-]*[0-9A-Za-z])?\z`)
)

func (c *config) describe() string {
	if c.path == "" {
		return "no hiera.yaml"
	}
	return fmt.Sprintf("%s, version %d", c.path, c.version)
}

func defaultConfig(dir, module string) *config {
	return &config{version: 5, hierarchy: []*level{{
		name: "Common", module: module, kind: dataHash, function: "yaml_data",
		datadir: filepath.Join(dir, "data"), locator: byPath, templates: []string{"common.yaml"},
	}}}
}

func parseConfig(path, module string, data []byte) (*config, error) {
	document, err := datafile.ParseYAML(path, data)
	if err != nil {
		return nil, err
	}
	p := &configParser{path: path, module: module}
	c := &config{path: path, isMalformed: value.Truthy(document) && value.KindOf(document) != "Hash"}
	settings, _ := document.(*value.Hash)
	top := p.section("the file", settings)
	switch version := value.ToString(top.At("version")); version {
	case "5":
		p.version5(c, top)
	case "4":
		p.version4(c, top)
	case "3", "":
		p.version3(c, top)
	default:
		top.fail("has version %s; Hiera's configuration has versions 3, 4 and 5", version)
	}
	return c, p.err
}

func (p *configParser) version5(c *config, top section) {
	c.version = 5
	top.allow("version", "defaults", "hierarchy", "default_hierarchy", "plan_hierarchy")
	defaults := level{config: p.path, module: p.module, datadir: "data"}
	if top.At("defaults") == nil {
		defaults.kind, defaults.function = dataHash, "yaml_data"
	} else {
		s := p.section("defaults", top.At("defaults"))
		s.allow("datadir", "options", dataHash, lookupKey, dataDig)
		s.readBackend(&defaults)
	}
	entries := top.At("hierarchy")
	if entries == nil {
		entries = value.Array{value.HashFrom(value.String("name"), value.String("Common"), value.String("path"), value.String("common.yaml"))}
	}
	c.hierarchy = p.levels("hierarchy", entries, defaults, section.readLevel)
	if entries := top.At("plan_hierarchy"); entries != nil {
		// Only plans read it, but Puppet checks it.
		p.levels("plan_hierarchy", entries, defaults, section.readLevel)
	}
	if entries := top.At("default_hierarchy"); entries != nil {
		c.defaultHierarchy = p.levels("default_hierarchy", entries, defaults, section.readLevel)
	}
}

func (p *configParser) levels(name string, list value.Value, defaults level, read func(section, *level)) []*level {
	entries, ok := list.(value.Array)
	if !ok {
		p.fail("%s must be a list of levels, but is %s", name, value.KindOf(list))
	}
	levels := make([]*level, 0, len(entries))
	for i, entry := range entries {
		s, l := p.section(fmt.Sprintf("entry %d of %s", i+1, name), entry), defaults
		if l.name = s.text("name"); l.name == "" {
			s.fail("needs a name")
		}
		s.name = fmt.Sprintf("level '%s'", l.name)
		if slices.ContainsFunc(levels, func(other *level) bool { return other.name == l.name }) {
			s.fail("is there twice; give each level a name of its own")
		}
		read(s, &l)
		l.datadir = under(filepath.Dir(p.path), l.datadir)
		levels = append(levels, &l)
	}
	return levels
}

func (s section) readBackend(l *level) {
	l.datadir = cmp.Or(s.text("datadir"), l.datadir)
	if kind := s.oneOf(functionKeys); kind != "" {
		l.kind, l.function = kind, s.text(kind)
	}
	if s.At("options") != nil {
		l.options = s.section("the options of "+s.name, s.At("options")).Hash
		if l.options.At("path") != nil || l.options.At("uri") != nil {
			s.fail("has an option named path or uri; Hiera sets those itself")
		}
		for name := range l.options.All() {
			if text, _ := name.(value.String); !optionName.MatchString(string(text)) {
				s.fail("has an option named %s; a name starts with a letter, and has only letters, digits, _ and -", value.Describe(name))
			}
		}
	}
}

func (s section) readLevel(l *level) {
	s.allow(slices.Concat([]string{"name", "datadir", "options"}, functionKeys, locationKeys)...)
	if s.readBackend(l); l.kind == "" {
		s.fail("names no function; add 'data_hash: yaml_data' to it or to the defaults")
	}
	if l.kind == version3Class && slices.Contains([]string{"yaml", "json", "hocon"}, l.function) {
		s.fail("has 'hiera3_backend: %s'; write 'data_hash: %[1]s_data' instead", l.function)
	}
	switch key := s.oneOf(locationKeys); key {
	case byPath, byGlob, byURI:
		l.locator, l.templates = key, []string{s.text(key)}
	case "paths", "globs", "uris":
		l.locator, l.templates = key[:len(key)-1], s.texts(key)
	case byMapped:
		if l.locator, l.templates = key, s.texts(key); len(l.templates) != 3 {
			s.fail("needs three items in mapped_paths: a variable, a name for each of its items, and a path")
		}
	}
}

// under does not clean the path: what its variables will hold is not known yet.
func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

// Package hiera looks up data in the global, environment and module layers.
//
// A layer has one hiera.yaml, whose hierarchy is a list of levels. A level names a backend function and
// its locations. A lookup asks each location of each level of each layer, highest first, and a strategy
// makes one value of the answers.
package hiera

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/environment"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

const maxRecursion = 1000

// A Hiera serves the lookups of one compile. It is not safe for concurrent use.
type Hiera struct {
	// Settings and BackendClass may be set until the first lookup.
	Settings Settings
	// BackendClass asks a backend that is written as a Hiera 3 class.
	BackendClass func(caller call.Context, request *value.Hash, context value.Value) (value.Value, error)

	files        *source.Reader
	env          *environment.Environment
	globalConfig string

	layers   map[layerID]*config // nil for a layer that has no data
	located  map[*level]resolved
	backends map[backendID]*backend
	options  map[optionsID]*optionTable
	fileData map[string]value.Value // what cached_file_data has given, by path
	ruler    value.Ruler

	confined    map[string]string
	excluded    []Directory
	classifying bool

	active     []string    // the lookups in progress, outermost first
	invocation *invocation // the innermost backend function in progress
}

// New reads nothing until the first lookup. globalConfig is the hiera_config setting, and may be empty.
func New(files *source.Reader, env *environment.Environment, globalConfig string) *Hiera {
	return &Hiera{
		files: files, env: env, globalConfig: globalConfig,
		layers:   map[layerID]*config{},
		located:  map[*level]resolved{},
		backends: map[backendID]*backend{},
		options:  map[optionsID]*optionTable{},
		fileData: map[string]value.Value{},
	}
}

// Lookup finds a key as an automatic parameter lookup does, with variables read from ctx.
func (h *Hiera) Lookup(ctx call.Context, key string) (v value.Value, found bool, err error) {
	v, found, err = h.newSearch(ctx).find(key, nil)
	if err != nil || !found {
		return nil, false, err
	}
	v, err = h.handOver(v)
	return v, err == nil, err
}

func (h *Hiera) newSearch(ctx call.Context) search {
	s := search{Hiera: h, ctx: ctx, expanded: map[expansion]value.Value{}}
	if h.invocation != nil {
		// As in Puppet, a lookup made by a backend function is of the same kind as the one that it serves.
		outer := h.invocation.search
		s.legacy, s.extraLevels, s.globalOnly = outer.legacy, outer.extraLevels, outer.globalOnly
	}
	return s
}

// A search is the setting of one lookup, which the lookups that it leads to inherit.
type search struct {
	*Hiera
	ctx                 call.Context
	why                 *Explanation
	overrides, defaults *value.Hash

	// expanded holds the interpolations that have led to others. Without it, forty keys that each name
	// the next one twice would take a trillion lookups.
	expanded map[expansion]value.Value

	legacy        bool     // called as hiera(), hiera_array() and so on
	extraLevels   []string // their third argument
	globalOnly    bool
	keepsSymbols  bool       // in a deep merge, :undef replaces a lower value, which undef does not
	configVersion int        // of the layer being read; version 3 has variables of its own
	readings      *[]reading // collects the variables that are read, unless nil
	itemOf        string     // the collection of mapped_paths whose item is the only override
}

func (s search) find(text string, merge value.Value) (value.Value, bool, error) {
	key, err := parseKey(text)
	if err != nil || text == optionsKey || strings.HasPrefix(text, optionsKey+".") {
		return nil, false, err
	}
	options, err := s.optionsFor(key)
	if err != nil {
		return nil, false, err
	}
	defer s.why.enter("Searching for %q", text)()
	defer s.why.hideValues(options.isSensitive())()
	if merge == nil && options.merge != nil {
		merge = options.merge
		s.why.note("lookup_options sets the merge to %s", merge)
	}
	v, found, err := s.inLayers(key, merge)
	if err == nil && !found && !s.globalOnly {
		v, found, err = s.inDefaultHierarchy(key)
	}
	if err != nil || !found {
		return nil, false, err
	}
	v, err = s.convert(key, v, options.convertTo)
	return v, err == nil, err
}

func (s search) inLayers(key key, merge value.Value) (value.Value, bool, error) {
	how, err := parseMerge(merge)
	if err != nil {
		return nil, false, err
	}
	s.keepsSymbols = how.kind == mergeDeep
	ids := s.layersFor(key.module())
	v, found, err := s.combine(how, key, len(ids), func(i int) (value.Value, bool, error) {
		return s.inLayer(ids[i], key, how)
	})
	if err != nil || !found {
		return nil, false, err
	}
	if s.keepsSymbols {
		v = withoutSymbols(v)
	}
	if how.kind != mergeFirst {
		s.why.noteValue("Merged result:", v)
	}
	return key.dig(v)
}

func (s search) inLayer(id layerID, key key, how strategy) (value.Value, bool, error) {
	if id.kind == globalLayer {
		if used, err := s.usesGlobalLayer(); !used {
			return nil, false, err
		}
	}
	c, err := s.layer(id)
	if err != nil || c == nil {
		return nil, false, err
	}
	if s.why != nil {
		defer s.why.enter("%s (%s)", id, c.describe())()
	}
	s.configVersion = c.version
	if c.version == 3 {
		return s.inVersion3(c, key, how)
	}
	return s.inHierarchy(c.hierarchy, key, how)
}

// inVersion3 adds what hiera_hash() and the other old functions did with such a configuration.
func (s search) inVersion3(c *config, key key, how strategy) (v value.Value, found bool, err error) {
	alone, err := s.lacksEnvironmentLayer()
	if err != nil {
		return nil, false, err
	}
	s.globalOnly = s.globalOnly || alone
	wantsHash := s.legacy && how.kind == mergeHash
	if wantsHash && c.hashMerge != nil {
		how = *c.hashMerge
	}
	v, found, err = s.inHierarchy(c.hierarchy, key, how)
	switch {
	case !found || !s.legacy:
	case wantsHash && value.KindOf(v) != "Hash":
		return nil, false, fmt.Errorf("the value of '%s' must be a Hash, but is %s", key.text, value.KindOf(v))
	case len(key.path) > 0 && (how.kind == mergeHash || how.kind == mergeUnique):
		return nil, false, fmt.Errorf("a version 3 hierarchy cannot merge the dotted key '%s'; use lookup()", key.text)
	}
	return v, found, err
}

// inDefaultHierarchy is the last resort. Only its own lookup_options say how it merges.
func (s search) inDefaultHierarchy(key key) (value.Value, bool, error) {
	c, err := s.layer(layerID{moduleLayer, key.module()})
	if err != nil || c == nil || len(c.defaultHierarchy) == 0 {
		return nil, false, err
	}
	defer s.why.enter("The default_hierarchy of module %s", key.module())()
	s.configVersion, s.keepsSymbols = c.version, false
	options, err := s.defaultOptionsFor(c, key)
	if err != nil {
		return nil, false, err
	}
	how, err := parseMerge(options.merge)
	if err != nil {
		return nil, false, err
	}
	v, found, err := s.inHierarchy(c.defaultHierarchy, key, how)
	if err != nil || !found {
		return nil, false, err
	}
	return key.dig(v)
}

func (s search) inHierarchy(levels []*level, key key, how strategy) (value.Value, bool, error) {
	if err := s.begin(key.text); err != nil {
		return nil, false, err
	}
	defer s.end()
	return s.combine(how, key, len(levels), func(i int) (value.Value, bool, error) {
		l := levels[i]
		if s.why != nil {
			defer s.why.enter("Level %q", l.name)()
		}
		places, err := s.locate(l)
		if err != nil {
			return nil, false, err
		}
		if l.kind == version3Class {
			return s.askClass(l, places, key, how)
		}
		return s.combine(how, key, len(places), func(i int) (value.Value, bool, error) {
			return s.inLocation(l, places[i], key)
		})
	})
}

func (s search) begin(name string) error {
	if first := slices.Index(s.active, name); first >= 0 {
		return fmt.Errorf("the data refers to itself: %s -> %s", strings.Join(slices.Compact(slices.Clone(s.active[first:])), " -> "), name)
	}
	if len(s.active) >= maxRecursion {
		return fmt.Errorf("looking up '%s' leads through more than %d other keys", s.active[0], maxRecursion)
	}
	if err := s.ctx.Ctx().Err(); err != nil {
		return err
	}
	s.active = append(s.active, name)
	return nil
}

func (h *Hiera) end() { h.active = h.active[:len(h.active)-1] }

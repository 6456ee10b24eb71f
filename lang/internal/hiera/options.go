package hiera

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/value"
)

const optionsKey = "lookup_options"

var lookupOptionsKey = key{text: optionsKey, root: optionsKey}

// keyOptions are what lookup_options say about one key.
type keyOptions struct {
	merge     value.Value
	convertTo value.Array // a type and further arguments to new()
}

// An optionTable is the merged lookup_options that the keys of one module see. As in Puppet, it is
// read once a compile, even if variables later change the hierarchy.
type optionTable struct {
	entries  *value.Hash
	patterns []optionPattern
}

type optionPattern struct {
	regexp  *value.Regexp
	options value.Value
}

type optionsID struct {
	module string
	source optionsSource
}

type optionsSource int

const (
	allLayers optionsSource = iota
	aboveModules
	defaultHierarchy
)

func (s search) optionsFor(k key) (keyOptions, error) {
	table, err := s.optionTable(k.module())
	if err != nil {
		return keyOptions{}, err
	}
	return table.find(k.root)
}

// optionTable keeps what the first lookup for a module sees. As in Puppet, that holds even if the
// lookup was one that reads the global layer alone.
func (s search) optionTable(module string) (*optionTable, error) {
	id := optionsID{module, allLayers}
	if table, ok := s.options[id]; ok {
		return table, nil
	}
	s.why, s.overrides, s.defaults = nil, nil, nil
	s.expanded, s.keepsSymbols = map[expansion]value.Value{}, false
	if s.globalOnly {
		entries, _, err := s.layerOptions(layerID{kind: globalLayer})
		if err != nil {
			return nil, err
		}
		return s.storeOptions(id, entries)
	}
	shared, err := s.sharedOptions()
	if err != nil {
		return nil, err
	}
	own, found, err := s.layerOptions(layerID{moduleLayer, module})
	switch {
	case err != nil:
		return nil, err
	case !found:
		s.options[id] = shared
		return shared, nil
	case own == nil:
		// In Puppet, a module whose lookup_options are undef loses those of the layers above too.
		return s.storeOptions(id, nil)
	}
	return s.storeOptions(id, own.Merge(shared.entries))
}

func (s search) sharedOptions() (*optionTable, error) {
	id := optionsID{source: aboveModules}
	if table, ok := s.options[id]; ok {
		return table, nil
	}
	global, _, err := s.layerOptions(layerID{kind: globalLayer})
	if err != nil {
		return nil, err
	}
	own, _, err := s.layerOptions(layerID{kind: environmentLayer})
	if err != nil {
		return nil, err
	}
	return s.storeOptions(id, own.Merge(global))
}

func (s search) layerOptions(layer layerID) (entries *value.Hash, found bool, err error) {
	v, found, err := s.inLayer(layer, lookupOptionsKey, strategy{kind: mergeHash})
	if err != nil {
		return nil, false, err
	}
	entries, err = checkOptions(v, layer.module)
	return entries, found, err
}

func (s search) defaultOptionsFor(c *config, k key) (keyOptions, error) {
	id := optionsID{k.module(), defaultHierarchy}
	table, ok := s.options[id]
	if !ok {
		s.why, s.overrides, s.defaults = nil, nil, nil
		s.expanded = map[expansion]value.Value{}
		v, _, err := s.inHierarchy(c.defaultHierarchy, lookupOptionsKey, strategy{kind: mergeHash})
		if err != nil {
			return keyOptions{}, err
		}
		entries, err := checkOptions(v, id.module)
		if err != nil {
			return keyOptions{}, err
		}
		if table, err = s.storeOptions(id, entries); err != nil {
			return keyOptions{}, err
		}
	}
	return table.find(k.root)
}

func checkOptions(v value.Value, module string) (*value.Hash, error) {
	entries, ok := v.(*value.Hash)
	if !ok && v != nil {
		return nil, fmt.Errorf("lookup_options must be a hash, but is %s", v.Kind())
	}
	for key := range entries.All() {
		if value.KindOf(key) != "String" {
			return nil, fmt.Errorf("lookup_options has the key %s, which is not a string; put it in quotes", value.Describe(key))
		}
		if name := value.ToString(key); module != "" && !strings.HasPrefix(strings.TrimPrefix(name, "^"), module+"::") {
			return nil, fmt.Errorf("the lookup_options of module %s name '%s', but may name only keys that start with '%s::'", module, name, module)
		}
	}
	return entries, nil
}

func (h *Hiera) storeOptions(id optionsID, entries *value.Hash) (*optionTable, error) {
	table := &optionTable{entries: entries}
	for key, options := range entries.All() {
		if pattern := value.ToString(key); strings.HasPrefix(pattern, "^") {
			re, err := value.NewRegexp(pattern)
			if err != nil {
				return nil, fmt.Errorf("lookup_options: %w", err)
			}
			table.patterns = append(table.patterns, optionPattern{re, options})
		}
	}
	h.options[id] = table
	return table, nil
}

func (t *optionTable) find(name string) (keyOptions, error) {
	v := t.entries.At(name)
	for i := 0; v == nil && i < len(t.patterns); i++ {
		matches, err := t.patterns[i].regexp.Matches(name)
		if err != nil {
			return keyOptions{}, err
		}
		if matches {
			v = t.patterns[i].options
			break
		}
	}
	hash, ok := v.(*value.Hash)
	if !ok && v != nil {
		return keyOptions{}, fmt.Errorf("the lookup_options for '%s' must be a hash, such as {merge: deep}, but are %s", name, v.Kind())
	}
	options := keyOptions{merge: hash.At("merge")}
	if conversion := hash.At("convert_to"); conversion != nil {
		if options.convertTo, ok = conversion.(value.Array); !ok {
			options.convertTo = value.Array{conversion}
		}
	}
	return options, nil
}

func (o keyOptions) isSensitive() bool {
	return len(o.convertTo) > 0 && strings.HasPrefix(value.ToString(o.convertTo[0]), "Sensitive")
}

func (s search) convert(k key, v value.Value, conversion value.Array) (_ value.Value, err error) {
	if len(conversion) == 0 {
		return v, nil
	}
	target := conversion[0]
	if name, ok := target.(value.String); ok {
		target, err = s.ctx.ResolveType(string(name))
	}
	if err == nil {
		s.why.note("lookup_options converts the value to %s", target)
		v, err = s.ctx.Invoke("new", slices.Concat(value.Array{target, v}, conversion[1:]), nil)
	}
	if err != nil {
		return nil, fmt.Errorf("convert_to in the lookup_options for '%s': %w", k.root, err)
	}
	return v, nil
}

package hiera

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// Functions returns lookup, the hiera functions, yaml_data and json_data, and the constructor of lookup contexts.
func (h *Hiera) Functions() call.Registry {
	return call.Registry{
		"lookup":        h.lookupFunction,
		"hiera":         h.legacyFunction("first"),
		"hiera_array":   h.legacyFunction("unique"),
		"hiera_hash":    h.legacyFunction("hash"),
		"hiera_include": h.includeFunction,
		"yaml_data":     h.dataFunction("yaml_data"),
		"json_data":     h.dataFunction("json_data"),
		// The function new() passes this one type on by name.
		"Puppet::LookupContext.new": h.newContext,
	}
}

// The first four are also the positional arguments, in order.
var lookupParameters = []string{"name", "value_type", "merge", "default_value", "override", "default_values_hash"}

func (h *Hiera) lookupFunction(c *call.Call) (value.Value, error) {
	args, err := lookupArguments(c)
	if err != nil {
		return nil, err
	}
	return h.Query(c, args, nil)
}

// Query is lookup() with its arguments in one hash. It tells its story to why, unless that is nil.
func (h *Hiera) Query(c *call.Call, args *value.Hash, why *Explanation) (value.Value, error) {
	s := h.newSearch(c.Context)
	s.why = why
	s.overrides, _ = args.At("override").(*value.Hash)
	s.defaults, _ = args.At("default_values_hash").(*value.Hash)
	names := texts(args.At("name"))
	v, found, err := s.first(names, args.At("merge"))
	if found {
		v, err = h.handOver(v)
	}
	what := "the value of "
	if err == nil && !found {
		what = "the default for "
		v, found = args.Get(value.String("default_value"))
		if c.Block != nil {
			v, err = c.Block.Call(args.At("name"))
		} else if !found {
			err = h.notFound(names)
		}
	}
	if err != nil {
		return nil, err
	}
	if expected, ok := args.At("value_type").(value.Type); ok {
		if mismatch := value.Mismatch(expected, v); mismatch != "" {
			return nil, fmt.Errorf("%s%s has the wrong type: %s", what, quoteAll(names), mismatch)
		}
	}
	return v, nil
}

// lookupArguments turns each way of calling lookup() into the one with a single hash.
func lookupArguments(c *call.Call) (*value.Hash, error) {
	args := value.NewHash(len(c.Args))
	switch count := len(c.Args); {
	case count == 0 || count > 4:
		return nil, fmt.Errorf("takes 1 to 4 arguments, but was given %d", count)
	case count == 4 && c.Block != nil:
		return nil, errors.New("takes a default value or a block, not both")
	case count < 4 && slices.ContainsFunc(c.Args, func(arg value.Value) bool { return arg == nil }):
		return nil, errors.New("takes undef only when it is given a default as well; write Any for any type")
	case count == 1 && c.Hash(0) != nil:
		args = c.Hash(0)
	case count == 2 && c.Hash(1) != nil:
		args = c.Hash(1).Merge(value.HashFrom(value.String("name"), c.Arg(0)))
	default:
		for i, arg := range c.Args {
			args.Set(value.String(lookupParameters[i]), arg)
		}
	}
	if args.At("name") == nil {
		return nil, errors.New("needs the name of a key")
	}
	for key, v := range args.All() {
		if err := checkLookupArgument(value.ToString(key), v); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func checkLookupArgument(name string, v value.Value) error {
	var kinds []string
	switch name {
	case "default_value":
		return nil
	case "name":
		if items, ok := v.(value.Array); ok && !slices.ContainsFunc(items, func(item value.Value) bool { return value.KindOf(item) != "String" }) {
			return nil
		}
		kinds = []string{"String", "Array of Strings"}
	case "value_type":
		kinds = []string{"Type"}
	case "merge":
		kinds = []string{"String", "Hash"}
	case "override", "default_values_hash":
		kinds = []string{"Hash"}
	default:
		return fmt.Errorf("has no option '%s'%s", name, suggest.Hint(name, lookupParameters))
	}
	if v != nil && !slices.Contains(kinds, v.Kind()) {
		return fmt.Errorf("expects %s for %s, got %s", strings.Join(kinds, " or "), name, v.Kind())
	}
	return nil
}

// first returns the value of the first name that has one, and only then turns to the defaults.
func (s search) first(names []string, merge value.Value) (value.Value, bool, error) {
	for _, name := range names {
		if v, ok := s.overrides.Get(value.String(name)); ok {
			return v, true, nil
		}
		if v, found, err := s.find(name, merge); found || err != nil {
			return v, found, err
		}
	}
	for _, name := range names {
		if v, ok := s.defaults.Get(value.String(name)); ok {
			return v, true, nil
		}
	}
	return nil, false, nil
}

// notFound is the error for keys that have no value. It suggests one from the data read so far.
func (h *Hiera) notFound(names []string) error {
	var known []string
	for _, b := range h.backends {
		for key := range b.data.All() {
			known = append(known, value.ToString(key))
		}
	}
	hint := ""
	if len(names) > 0 {
		hint = suggest.Hint(names[0], known)
	}
	return fmt.Errorf("found no value for %s%s", quoteAll(names), hint)
}

// legacyFunction takes (key, default, level) or, with a block for the default, (key, level).
func (h *Hiera) legacyFunction(merge value.String) call.Function {
	return func(c *call.Call) (value.Value, error) {
		args, levelAt := c.Args, 2
		if c.Block != nil {
			levelAt = 1
		}
		if len(args) == 0 || len(args) > levelAt+1 || value.KindOf(args[0]) != "String" {
			return nil, errors.New("takes the name of a key, then optionally a default (or a block) and an extra level")
		}
		s := h.newSearch(c.Context)
		s.legacy = true
		if len(args) > levelAt && len(texts(args[levelAt])) > 0 {
			s.extraLevels = texts(args[levelAt])
		}
		alone, err := s.lacksEnvironmentLayer()
		if err != nil {
			return nil, err
		}
		s.globalOnly = s.globalOnly || alone
		v, found, err := s.find(value.ToString(args[0]), merge)
		switch {
		case err != nil:
			return nil, err
		case found:
			return h.handOver(v)
		case c.Block != nil:
			return c.Block.Call(args[0])
		case len(args) > 1:
			return args[1], nil
		}
		return nil, h.notFound(texts(args[0]))
	}
}

func (h *Hiera) includeFunction(c *call.Call) (value.Value, error) {
	classes, err := h.legacyFunction("unique")(c)
	switch {
	case err != nil:
		return nil, err
	case classes == nil:
		return nil, h.notFound(texts(c.Arg(0)))
	case classes == value.String("") || len(value.Flatten(classes)) == 0:
		return nil, nil
	}
	return c.Invoke("include", []value.Value{classes}, nil)
}

// dataFunction is for backend functions that build on yaml_data or json_data.
func (h *Hiera) dataFunction(name string) call.Function {
	return func(c *call.Call) (value.Value, error) {
		path, _ := c.Hash(0).At("path").(value.String)
		_, hasContext := c.Arg(1).(*LookupContext)
		if len(c.Args) != 2 || path == "" || c.Hash(0).Len() != 1 || !hasContext {
			return nil, errors.New("takes a hash whose only key is 'path', and a Puppet::LookupContext")
		}
		data, err := h.newSearch(c.Context).readDataFile(name, string(path))
		if err != nil {
			return nil, err
		}
		return data, nil
	}
}

func texts(v value.Value) (list []string) {
	for _, item := range value.Flatten(v) {
		if item != nil {
			list = append(list, value.ToString(item))
		}
	}
	return list
}

func quoteAll(names []string) string { return "'" + strings.Join(names, "' or '") + "'" }

package stdlib

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var resources = call.Registry{
	"defined_with_params": old(call.Takes(anything).Maybe(value.Variant(hash, emptyString, value.TypeOf(value.Bool(false)))).Rest(anything), definedWithParams),
	"ensure_resource": oldOrRuby(call.Takes(value.NonEmptyString, anything).Maybe(hash), func(c *call.Call) (value.Value, error) {
		titles := value.Flatten(c.Args[1])
		if !value.ArrayOf(value.Variant(value.NonEmptyString, value.IntegerType)).IsInstance(titles) {
			return nil, errDeclined
		}
		return nil, ensureEach(c, c.Text(0), value.SetOf(titles), c.Hash(2))
	}),
	"ensure_resources": oldOrRuby(call.Takes(value.NonEmptyString, parametersByTitle).Maybe(hash), func(c *call.Call) (value.Value, error) {
		return nil, ensureEach(c, c.Text(0), c.Hash(1), c.Hash(2))
	}),
}

var parametersByTitle = value.HashOf(value.NonEmptyString, value.Optional(hash))

var lookups = call.Registry{
	"getparam":       old(call.Takes(anything, str).Rest(anything), getparam),
	"assert_private": old(call.Takes().Maybe(anything), assertPrivate),
	"fact":           call.Takes(str).Does(fact),
	"is_a": call.Takes(anything, value.TypeType).Does(func(c *call.Call) (value.Value, error) {
		fits, _, err := value.CaseMatch(c.Args[0], c.Args[1])
		return value.Bool(fits), err
	}),
	"get_module_path": old(call.Takes(str), func(c *call.Call) (value.Value, error) {
		if dir, found := c.ModuleDir(c.Text(0)); found {
			return value.String(dir), nil
		}
		return nil, fmt.Errorf("there is no module named %q on the module path", c.Text(0))
	}),
}

// definedWithParams searches a whole type if it is given no title.
func definedWithParams(c *call.Call) (value.Value, error) {
	written := text(c.Args[0])
	if kind, ok := c.Args[0].(value.ResourceType); ok && kind.Title == "" {
		written = kind.TypeName + "[]"
	}
	wanted, err := graph.ParseRef(written)
	if err != nil {
		return nil, err
	}
	if wanted.Title != "" {
		return value.Bool(isDeclaredWith(c, wanted, c.Hash(1))), nil
	}
	return value.Bool(slices.ContainsFunc(c.Resources(), func(ref graph.Ref) bool {
		return ref.Type == wanted.Type && isDeclaredWith(c, ref, c.Hash(1))
	})), nil
}

// isDeclaredWith does not count the resource whose body is asking.
func isDeclaredWith(c *call.Call, ref graph.Ref, wanted *value.Hash) bool {
	actual, isDeclared := c.Parameters(ref)
	if !isDeclared || ref == c.Container() {
		return false
	}
	for name, v := range wanted.All() {
		if !value.EqualExactly(parameterOf(ref, actual, text(name)), v) {
			return false
		}
	}
	return true
}

func parameterOf(ref graph.Ref, parameters *value.Hash, name string) value.Value {
	if name == "title" {
		return value.String(ref.Title)
	}
	return parameters.At(name)
}

// ensureEach declares each resource that is not declared yet with the same parameters.
func ensureEach(c *call.Call, typeName string, byTitle, shared *value.Hash) error {
	for title, own := range byTitle.All() {
		overrides, _ := own.(*value.Hash)
		parameters := shared.Merge(overrides)
		if isDeclaredWith(c, graph.NewRef(typeName, text(title)), parameters) {
			continue
		}
		args := value.Array{value.String(strings.ToLower(typeName)), value.HashFrom(title, parameters)}
		if _, err := c.Invoke("create_resources", args, nil); err != nil {
			return err
		}
	}
	return nil
}

func ensurePackages(c *call.Call) (value.Value, error) {
	installed := value.HashFrom(value.String("ensure"), value.String("installed"))
	shared := installed.Merge(c.Hash(1))
	if shared.At("ensure") == value.String("present") {
		shared = shared.Merge(installed)
	}
	byTitle, isHash := c.Args[0].(*value.Hash)
	if !isHash {
		byTitle = value.SetOf(value.Flatten(c.Args[0]))
	}
	if !parametersByTitle.IsInstance(byTitle) {
		return nil, errDeclined
	}
	return nil, ensureEach(c, "package", byTitle, shared)
}

func getparam(c *call.Call) (value.Value, error) {
	ref, err := graph.ParseRef(text(c.Args[0]))
	if err != nil {
		return nil, errDeclined
	}
	if parameters, isDeclared := c.Parameters(ref); isDeclared {
		if v := parameterOf(ref, parameters, c.Text(1)); v != nil {
			return v, nil
		}
	}
	return value.String(""), nil
}

func assertPrivate(c *call.Call) (value.Value, error) {
	own, _ := c.Variable("module_name")
	caller, _ := c.Variable("caller_module_name")
	switch {
	case value.Same(own, caller):
		return nil, nil
	case str.IsInstance(c.Arg(0)):
		return nil, errors.New(c.Text(0))
	}
	return nil, fmt.Errorf("%s is private to the module %s; use that module's public classes and types", c.Container(), value.Describe(own))
}

var factSegment = regexp.MustCompile(`([^."]+)|"([^"]+)"`)

func fact(c *call.Call) (value.Value, error) {
	segments := factSegment.FindAllStringSubmatch(c.Text(0), -1)
	if len(segments) == 0 {
		all, _ := c.Variable("facts")
		return all, nil
	}
	found := c.FactsFor(segments[0][1] + segments[0][2])
	for _, parts := range segments {
		key := parts[1] + parts[2]
		index, isIndex := value.ParseInteger(key)
		switch h, isHash := found.(*value.Hash); {
		case found == nil:
			return nil, nil
		case isHash:
			found = h.At(key)
		case isIndex && array.IsInstance(found):
			found, _ = value.Access(found, value.Array{index})
		default:
			c.Log(call.Warning, fmt.Sprintf("the fact %s is undef: %s has no part %q", c.Text(0), value.KindOf(found), key))
			return nil, nil
		}
	}
	return found, nil
}

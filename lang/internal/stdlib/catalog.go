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

var (
	definedWithParams = oldOrRuby(call.Takes(anything).Maybe(value.Variant(hash, emptyString)), isAnyDeclaredWith)

	ensureResource = oldOrRuby(call.Takes(value.NonEmptyString, anything).Maybe(hash), func(c *call.Call) (value.Value, error) {
		titles := value.Flatten(c.Args[1])
		if !value.ArrayOf(value.Variant(value.NonEmptyString, integer)).IsInstance(titles) {
			return nil, errDeclined
		}
		return nil, ensureEach(c, c.Text(0), value.SetOf(titles), c.Hash(2))
	})

	ensureResources = oldOrRuby(call.Takes(value.NonEmptyString, parametersByTitle).Maybe(hash), func(c *call.Call) (value.Value, error) {
		return nil, ensureEach(c, c.Text(0), c.Hash(1), c.Hash(2))
	})

	typeOf = call.Takes(anything).Does(func(c *call.Call) (value.Value, error) { return value.TypeOf(c.Args[0]), nil })
)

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
		dir, err := moduleDir(c, c.Text(0))
		return value.String(dir), err
	}),
}

func moduleDir(c *call.Call, name string) (string, error) {
	dir, found := c.ModuleDir(name)
	if !found {
		return "", fmt.Errorf("there is no module named %q on the module path", name)
	}
	return dir, nil
}

// isAnyDeclaredWith takes a reference, the text of one, or a whole resource type.
func isAnyDeclaredWith(c *call.Call) (value.Value, error) {
	if kind, ok := c.Args[0].(value.ResourceType); ok && kind.Title == "" {
		return value.Bool(slices.ContainsFunc(c.Resources(), func(ref graph.Ref) bool {
			return ref.Type == kind.TypeName && isDeclaredWith(c, ref, c.Hash(1))
		})), nil
	}
	ref, isSure := reference(c.Args[0])
	if !isSure {
		return nil, errDeclined
	}
	if str.IsInstance(c.Args[0]) {
		searched, err := typeToSearch(c, ref.Type)
		if err != nil {
			return nil, err
		}
		ref = graph.NewRef(searched, ref.Title)
	}
	return value.Bool(isDeclaredWith(c, ref, c.Hash(1))), nil
}

// reference reads a reference or its text. It is false unless that names a title.
func reference(v value.Value) (graph.Ref, bool) {
	if ref, isReference := value.AsRef(v); isReference {
		return ref, true
	}
	written, _ := v.(value.String)
	ref, err := graph.ParseRef(string(written))
	return ref, err == nil && ref.Title != ""
}

// typeToSearch is the type among whose resources the module looks for the text of a reference. For a type
// that does not exist, such as "@package", Puppet looks among the classes.
func typeToSearch(c *call.Call, typeName string) (string, error) {
	exists, err := c.Invoke("defined", value.Array{value.String(typeName)}, nil)
	if exists == value.Bool(true) {
		return typeName, nil
	}
	return "Class", err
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
	// In Puppet the main stage and class get this attribute only once the catalog is finished.
	if name == "name" && ref.Title == "main" && (ref.Type == "Stage" || ref.Type == "Class") {
		return nil
	}
	return parameters.At(name)
}

// ensureEach declares each resource that is not declared yet with the same parameters.
func ensureEach(c *call.Call, typeName string, byTitle, shared *value.Hash) error {
	if byTitle.Len() == 0 {
		return nil
	}
	searched, err := typeToSearch(c, typeName)
	if err != nil {
		return err
	}
	for title, own := range byTitle.All() {
		overrides, _ := own.(*value.Hash)
		parameters := shared.Merge(overrides)
		if isDeclaredWith(c, graph.NewRef(searched, text(title)), parameters) {
			continue
		}
		args := value.Array{value.String(strings.ToLower(typeName)), value.HashFrom(title, parameters)}
		if _, err := c.Invoke("create_resources", args, nil); err != nil {
			return err
		}
	}
	return nil
}

func getparam(c *call.Call) (value.Value, error) {
	ref, isSure := reference(c.Args[0])
	if !isSure {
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
	keys := make([]string, len(segments))
	for i, parts := range segments {
		keys[i] = parts[1] + parts[2]
	}
	found := c.FactsFor(keys[0], value.Strings(keys[1:])...)
	for _, key := range keys {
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

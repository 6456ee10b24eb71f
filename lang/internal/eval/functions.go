package eval

import (
	"errors"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// evaluatorFunctions are the core functions that need the evaluator's insides.
var evaluatorFunctions call.Registry

// The functions look each other up, so a plain initialiser would be a cycle.
func init() {
	anything, text, hash := value.Any, value.StringType, value.HashType
	evaluatorFunctions = call.Registry{
		"include":          call.Takes(anything).Rest(anything).Does(inside(include)),
		"contain":          call.Takes(anything).Rest(anything).Does(inside(contain)),
		"require":          call.Takes(anything).Rest(anything).Does(inside(require)),
		"realize":          call.Takes(anything).Rest(anything).Does(inside(realize)),
		"defined":          call.Takes(anything).Rest(anything).Does(inside(defined)),
		"tag":              call.Takes(anything).Rest(anything).Does(inside(tag)),
		"tagged":           call.Takes(anything).Rest(anything).Does(inside(tagged)),
		"create_resources": call.Legacy(call.Takes(text, hash).Maybe(hash).Does(inside(createResources))),
		"epp":              call.Takes(text).Maybe(hash).Does(inside(epp)),
		"inline_epp":       call.Takes(text).Maybe(hash).Does(inside(inlineEPP)),
		"break":            call.Takes().Does(jumper("break")),
		"next":             call.Takes().Maybe(anything).Does(jumper("next")),
		"return":           call.Takes().Maybe(anything).Does(jumper("return")),
		"taut::nodes":      call.Takes().Maybe(hash).Does(inside(clusterNodes)),
		"import":           refused("this is no longer part of the language; use a module, or a folder of manifests"),
	}
}

func refused(reason string) call.Function {
	return func(*call.Call) (value.Value, error) { return nil, errors.New(reason) }
}

func jumper(name string) call.Function {
	return func(c *call.Call) (value.Value, error) {
		return nil, &jump{name, c.Arg(0), c.Context.(*site).pos}
	}
}

func (at *site) includeArguments(c *call.Call) ([]*resource, value.Array) {
	var names []string
	references := value.Array{}
	for _, arg := range value.Flatten(c.Args...) {
		name := ""
		switch arg := arg.(type) {
		case value.String:
			name = normalName(string(arg))
		case value.ClassType:
			name = arg.Name
		case value.ResourceType:
			if arg.TypeName == "Class" {
				name = normalName(arg.Title)
			}
		}
		if name == "" {
			at.fail(at.pos, "expected the name of a class, got %s", value.Describe(arg))
		}
		names, references = append(names, name), append(references, value.Reference("Class", name))
	}
	return at.include(names, at.pos), references
}

func include(at *site, c *call.Call) value.Value {
	_, references := at.includeArguments(c)
	return references
}

func contain(at *site, c *call.Call) value.Value {
	classes, references := at.includeArguments(c)
	for _, class := range classes {
		at.contain(class, at.pos)
	}
	return references
}

func require(at *site, c *call.Call) value.Value {
	_, references := at.includeArguments(c)
	if len(references) > 0 {
		at.relate(at.resource, "require", references, at.pos)
	}
	return references
}

func realize(at *site, c *call.Call) value.Value {
	var references []reference
	for _, arg := range value.Flatten(c.Args...) {
		references = append(references, at.reference(arg, at.pos))
	}
	at.newCollector(at.pos).unresolved = references
	return nil
}

func defined(at *site, c *call.Call) value.Value {
	return value.Bool(slices.ContainsFunc(c.Args, at.isDefined))
}

func (at *site) isDefined(v value.Value) bool {
	if ref, ok := value.AsRef(v); ok {
		return len(at.candidates(ref, at.pos)) > 0
	}
	switch v := v.(type) {
	case value.String:
		if name, ok := strings.CutPrefix(string(v), "$"); ok && name != "" {
			return at.hasVariable(name)
		}
		return at.isDefinedName(string(v))
	case value.ResourceType:
		if v.TypeName != "" {
			return at.findResourceType(v.TypeName, at.pos) != nil
		}
	case value.Type:
		if inner, ok := strings.CutPrefix(v.String(), "Type["); ok {
			described := at.parseType(strings.TrimSuffix(inner, "]"), at.pos)
			if class, ok := described.(value.ClassType); ok && class.Name != "" {
				return at.class(class.Name, at.pos) != nil
			}
			return at.isDefined(described)
		}
	}
	at.fail(at.pos, "defined() takes a name, a '$variable', a resource type or a reference, not %s", value.Describe(v))
	return false
}

// isDefinedName looks for a class or a defined type first, since finding a Ruby type means loading it.
func (at *site) isDefinedName(written string) bool {
	if written == "" {
		return false
	}
	name := normalName(written)
	isMainClass := written == "main" || name == ""
	if isMainClass || name == "settings" || at.definition(name, at.pos) != nil {
		return true
	}
	// Puppet takes no name with a colon for a built-in or Ruby type, not even '::file'.
	return !strings.Contains(written, ":") && at.findResourceType(name, at.pos) != nil
}

// hasVariable differs from reading one: Puppet looks for a class's variable in the top scope too.
func (at *site) hasVariable(name string) bool {
	s := at.scope
	if cut := strings.LastIndex(name, "::"); cut >= 0 {
		if s, name = at.classScopes[normalName(name[:cut])], name[cut+2:]; s == nil {
			return false
		}
	}
	if name == "facts" || isAutomatic(name) {
		return true
	}
	_, found := s.lookup(name, at.pos)
	return found
}

func tag(at *site, c *call.Call) value.Value {
	at.addTags(at.resource, value.Array(c.Args), at.pos)
	return nil
}

func tagged(at *site, c *call.Call) value.Value {
	for _, arg := range c.Args {
		if tag := strings.ToLower(value.ToString(arg)); !at.catalogTags.has(tag) && !at.resource.isTagged(tag) {
			return value.Bool(false)
		}
	}
	return value.Bool(true)
}

func createResources(at *site, c *call.Call) value.Value {
	name := c.Text(0)
	how := form{typeName: strings.TrimLeft(name, "@"), virtual: strings.HasPrefix(name, "@"), exported: strings.HasPrefix(name, "@@"), pos: at.pos}
	var shared []param
	if defaults := c.Hash(2); defaults != nil {
		shared = at.paramsFromHash(defaults, at.pos)
	}
	references := value.Array{}
	for key, attributes := range c.Hash(1).All() {
		params := overlay(shared, at.paramsFromHash(attributes, at.pos))
		for _, title := range asArray(key) {
			how.number = nil
			if value.NumericType.IsInstance(title) {
				how.number, title = title, value.String(value.ToString(title))
			}
			references = append(references, at.declare(how, []string{at.title(title, at.pos)}, slices.Clone(params))...)
		}
	}
	return references
}

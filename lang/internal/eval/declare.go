package eval

import (
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A form says how resources are declared.
type form struct {
	typeName          string
	virtual, exported bool
	pos               syntax.Pos
	// number is the title, if create_resources was given a number as one.
	number value.Value
}

type evaluatedBody struct {
	titles []string
	params []param
}

func (s *scope) declaration(node *syntax.Resource) value.Value {
	how := form{typeName: s.declaredType(node.Type), virtual: node.Virtual, exported: node.Exported, pos: node.Pos}
	if node.Exported && !s.storesConfigs() {
		s.warn(node.Pos, "this is not exported, since storeconfigs is false")
	}
	bodies := make([]evaluatedBody, 0, 4)
	var shared []param
	hasShared := false
	for i, body := range node.Bodies {
		titles, isShared := s.titles(body.Title)
		bodies = append(bodies, evaluatedBody{titles, s.attributes(body.Attributes)})
		s.checkDistinct(bodies[i].params, node.Pos)
		if isShared {
			if hasShared {
				s.fail(node.Pos, "only one body can have the title default")
			}
			shared, hasShared = bodies[i].params, true
		}
	}
	references := s.declare(how, bodies[0].titles, overlay(shared, bodies[0].params))
	for _, body := range bodies[1:] {
		references = append(references, s.declare(how, body.titles, overlay(shared, body.params))...)
	}
	return references
}

// overlay returns the params of base with those of top laid over them.
func overlay(base, top []param) []param {
	if len(base) == 0 {
		return top
	}
	params := slices.Clone(base)
	for _, given := range top {
		if current := findParam(params, given.name); current != nil {
			*current = given
		} else {
			params = append(params, given)
		}
	}
	return params
}

func (s *scope) declaredType(node syntax.Node) string {
	if name, ok := node.(*syntax.Name); ok {
		return name.Value
	}
	if index, ok := node.(*syntax.Index); ok {
		_, ok = index.Target.(*syntax.TypeName)
		if ok {
			return s.bareTypeName(node)
		}
	} else if _, ok := node.(*syntax.TypeName); ok {
		return s.bareTypeName(node)
	}
	s.fail(node.Position(), "a declaration starts with a resource type; for a name in a variable, write Resource[$name]")
	return ""
}

func (s *scope) bareTypeName(node syntax.Node) string {
	v := s.eval(node)
	if t, ok := v.(value.ResourceType); ok && t.TypeName != "" && t.Title == "" {
		return t.TypeName
	}
	if t, ok := v.(value.ClassType); ok && t.Name == "" {
		return "class"
	}
	s.fail(node.Position(), "expected a resource type with no title, got %s", value.Describe(v))
	return ""
}

func (s *scope) titles(node syntax.Node) (titles []string, hasDefault bool) {
	listed := value.Flatten(s.eval(node))
	if len(listed) > graph.MaxResources {
		s.exceed(node.Position(), "these titles are more than the limit of %d resources", graph.MaxResources)
	}
	for _, v := range listed {
		if _, ok := v.(value.Default); ok {
			if hasDefault {
				s.fail(node.Position(), "the title default is given twice")
			}
			hasDefault = true
		} else {
			titles = append(titles, s.title(v, node.Position()))
		}
	}
	return titles, hasDefault
}

func (s *scope) title(v value.Value, pos syntax.Pos) string {
	title, _ := v.(value.String)
	if title == "" {
		s.fail(pos, "a title must be a string that is not empty, not %s", value.Describe(v))
	}
	return string(title)
}

func (s *scope) attributes(nodes []syntax.Attribute) []param {
	params := make([]param, 0, len(nodes))
	for _, node := range nodes {
		v := s.eval(node.Value)
		if node.Name == "*" {
			params = append(params, s.paramsFromHash(v, node.Pos)...)
		} else {
			given := s.newParam(node.Name, v, node.Pos)
			given.adds = node.Adds
			params = append(params, given)
		}
	}
	return params
}

func (s *scope) paramsFromHash(v value.Value, pos syntax.Pos) []param {
	hash, ok := v.(*value.Hash)
	if !ok {
		s.fail(pos, "expected a hash of attributes, got %s", value.KindOf(v))
	}
	s.checkAttributeCount(hash.Len(), pos)
	params := make([]param, 0, hash.Len())
	for key, v := range hash.All() {
		name, ok := key.(value.String)
		if !ok {
			s.fail(pos, "an attribute's name must be a string, not %s", value.Describe(key))
		}
		params = append(params, s.newParam(string(name), v, pos))
	}
	return params
}

func (p *pass) checkDistinct(params []param, pos syntax.Pos) {
	for i, given := range params {
		if first := findParam(params[:i], given.name); first != nil {
			p.fail(pos, "the attribute '%s' is given twice, at %s and at %s", given.name, first.pos, given.pos)
		}
	}
}

// declare returns a reference to each new resource. It keeps params.
func (s *scope) declare(how form, titles []string, params []param) value.Array {
	references := make(value.Array, len(titles))
	if normalName(how.typeName) == "class" {
		if how.virtual {
			s.fail(how.pos, "a class cannot be virtual or exported")
		}
		for i, title := range titles {
			d := s.needClass(normalName(title), how.pos)
			s.declareClass(d, slices.Clone(params), how.pos)
			// As in Puppet, this is a reference to a resource of the type Class, which is not the same as Class[name].
			references[i] = value.ResourceType{TypeName: "Class", Title: graph.NewRef("Class", d.name).Title}
		}
		return references
	}
	t, module := s.needResourceType(how.typeName, how.pos), s.moduleAt(how.pos)
	for i, title := range titles {
		own := params
		if i < len(titles)-1 {
			own = slices.Clone(params)
		}
		r := s.newResource(t, title, own, how.pos)
		r.virtual, r.exported, r.number = how.virtual, how.exported, how.number
		if r.number != nil {
			// Only a string can be a tag.
			r.tags = tagSet{}
			s.tagByType(r, how.pos)
		}
		s.add(r)
		references[i] = value.ResourceType{TypeName: t.name, Title: title, Module: module}
	}
	return references
}

func (s *scope) setDefaults(node *syntax.Defaults) value.Value {
	name := s.bareTypeName(node.Type)
	if name == "class" {
		s.fail(node.Pos, "classes cannot have resource defaults")
	}
	if s.defaults == nil {
		s.defaults = map[string][]param{}
	}
	for _, given := range s.attributes(node.Attributes) {
		if first := findParam(s.defaults[name], given.name); first != nil {
			s.fail(given.pos, "%s already has a default for '%s' in this scope, at %s", name, given.name, first.pos)
		}
		s.defaults[name] = append(s.defaults[name], given)
	}
	s.checkAttributeCount(len(s.defaults[name]), node.Pos)
	s.hasDefaults[name] = true
	return value.Reference(name, "")
}

// defaultsFor lists the defaults in force, which reach from a scope into all that it declares.
func (s *scope) defaultsFor(typeName string) []param {
	if s == nil || !s.hasDefaults[typeName] {
		return nil
	}
	var params []param
	for ; s != nil; s = s.declarer {
		if outer := s.defaults[typeName]; len(params) == 0 {
			params = outer
		} else {
			params = overlay(outer, params)
		}
	}
	return params
}

func (s *scope) defaultFor(typeName, attribute string) value.Value {
	if fallback := findParam(s.defaultsFor(typeName), attribute); fallback != nil {
		return fallback.value
	}
	return nil
}

// isDefault reports whether any default in reach, even a hidden one, gives the attribute this value.
func (s *scope) isDefault(typeName string, given param) bool {
	if s == nil || !s.hasDefaults[typeName] {
		return false
	}
	for ; s != nil; s = s.declarer {
		if fallback := findParam(s.defaults[typeName], given.name); fallback != nil && value.Same(fallback.value, given.value) {
			return true
		}
	}
	return false
}

package eval

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

func (p *pass) needClass(name string, pos syntax.Pos) *definition {
	d := p.class(name, pos)
	if d == nil {
		if s := p.classScopes[name]; s != nil && name == "settings" {
			return s.source
		}
		p.fail(pos, "unknown class '%s'%s", name, p.classHint(name))
	}
	if name == "main" {
		p.fail(pos, "the class name main is reserved for the code outside any class; rename the class at %s", d.pos)
	}
	return d
}

func (p *pass) parentOf(d *definition) *definition {
	if d.parentName == "" {
		return nil
	}
	return p.needClass(d.parentName, d.pos)
}

func (p *pass) recordClass(name string) {
	p.classes = append(p.classes, name)
	if isValidTag(name) {
		p.catalogTags.addQualified(name)
	}
}

// include declares every class before it evaluates any.
func (s *scope) include(names []string, pos syntax.Pos) []*resource {
	definitions := make([]*definition, len(names))
	for i, name := range names {
		definitions[i] = s.needClass(name, pos)
	}
	classes := make([]*resource, len(names))
	for i, d := range definitions {
		classes[i] = s.ensureClass(d, pos)
	}
	for _, r := range classes {
		s.evaluate(r, pos)
	}
	return classes
}

func (s *scope) ensureClass(d *definition, pos syntax.Pos) *resource {
	r := s.byName[graph.NewRef("Class", d.name)]
	if r == nil {
		r = s.addClass(d, nil, pos)
		r.source = d
	} else if cause := s.resource.cause; cause != nil {
		r.includers = append(r.includers, cause.origin())
	}
	s.noteInclusion(r)
	return r
}

// contain makes a class a member of the class or instance that is being evaluated.
func (s *scope) contain(class *resource, pos syntax.Pos) {
	if class.containers[s.resource] {
		return
	}
	s.countRelationships(1, pos)
	if class.containers == nil {
		class.containers = map[*resource]bool{}
	}
	class.containers[s.resource] = true
	s.resource.members = append(s.resource.members, class)
}

func (s *scope) addClass(d *definition, params []param, pos syntax.Pos) *resource {
	r := s.newResource(classType, d.name, params, pos)
	r.definition = d
	if parent := s.parentOf(d); parent != nil {
		if s.depth++; s.depth > graph.MaxNesting {
			s.exceed(d.pos, "the class %s inherits from itself, or past the limit of %d levels", d.name, graph.MaxNesting)
		}
		s.inclusions.add(r, s.ensureClass(parent, pos))
		s.depth--
	}
	for _, tag := range r.tags.list {
		s.catalogTags.add(tag)
	}
	s.add(r)
	s.noteInclusion(r)
	return r
}

func (s *scope) declareClass(d *definition, params []param, pos syntax.Pos) {
	s.evaluate(s.addClass(d, params, pos), pos)
}

// evaluate runs the body of a class or of an instance of a defined type, once. askedAt is the code that needs it.
func (p *pass) evaluate(r *resource, askedAt syntax.Pos) {
	if r.evaluated {
		return
	}
	s := p.open(r, askedAt)
	p.enter(r, func() { s.untilJump(r.definition.body, true) })
}

// open makes the scope of a class, node or instance, and binds its parameters.
func (p *pass) open(r *resource, askedAt syntax.Pos) *scope {
	d := r.definition
	p.expectContributions(r)
	r.evaluated = true
	p.inheritTags(r, r.declarer())
	s := p.newScope(r, r.scope)
	if parent := p.parentOf(d); parent != nil {
		p.evaluate(p.byName[graph.NewRef("Class", parent.name)], askedAt)
		if s.declarer = p.classScopes[parent.name]; s.declarer == nil {
			p.fail(askedAt, "%s inherits from %s, which is waiting for its own parent", d.name, parent.name)
		}
		s.outer, s.global = s.declarer, s.declarer.global
	}
	title, name := value.Value(value.String(r.ref.Title)), r.get("name")
	if r.number != nil {
		title = r.number
	}
	if r.resourceType == classType {
		title = value.String(d.name)
		if name != nil {
			name = value.String(strings.ToLower(value.ToString(name)))
		}
	}
	if name == nil {
		name = title
	}
	s.own.bindings = make([]binding, 0, 6+max(len(d.parameters), len(r.params)))
	s.own.bind("module_name", value.String(d.module))
	s.own.bind("caller_module_name", value.String(s.declarer.source.module))
	s.own.bind("title", title)
	s.own.bind("name", name)
	if r.defined == nil {
		p.recordClass(d.name)
	}
	if d.isClass {
		p.classScopes[d.name] = s
	}
	outer := p.current
	p.current = r.declarer()
	p.descend(r.pos)
	s.bindParameters(r)
	p.depth--
	p.current = outer
	if d.isClass {
		p.placeInStage(r)
	}
	return s
}

func (s *scope) bindParameters(r *resource) {
	d := r.definition
	if d.isClass {
		s.lookUpParameters(r)
	}
	bound := &frame{parent: &s.own}
	s.inFrame(bound, func() {
		for i, given := range r.params {
			parameter := d.parameter(given.name)
			takesDefault := given.value == nil && parameter != nil && parameter.Default != nil
			if given.name != "name" && !takesDefault {
				// The parameter and the variable are one value, which Ruby code may change.
				r.params[i].value = passed(s.bounded(given.value, r.pos))
				bound.bind(given.name, r.params[i].value)
			}
		}
		for _, parameter := range d.parameters {
			if parameter.Default != nil && r.get(parameter.Name) == nil {
				s.current = r
				v := passed(s.copied(s.defaultValue(parameter, d.parameters), parameter.Pos))
				s.current = r.declarer()
				s.set(r, param{name: parameter.Name, value: v, pos: parameter.Pos, source: r.source, fromSignature: true})
				bound.bind(parameter.Name, v)
			}
		}
	})
	s.checkParameters(r)
	for _, b := range bound.bindings {
		s.assign(b.name, b.value, r.pos)
	}
}

func (s *scope) lookUpParameters(r *resource) {
	at := &site{s, r.pos}
	for _, parameter := range r.definition.parameters {
		if r.get(parameter.Name) != nil {
			continue
		}
		v, found, err := s.Lookup(at, r.definition.name+"::"+parameter.Name)
		s.check(r.pos, err)
		if found && (v != nil || parameter.Default == nil) {
			s.set(r, param{name: parameter.Name, value: v, pos: parameter.Pos, source: r.source})
		}
	}
}

func (p *pass) checkAttributeNames(r *resource) {
	for _, given := range r.params {
		if r.accepts(given.name) {
			continue
		}
		where := ""
		if given.pos.File != nil && given.pos.Locate().Line != r.pos.Locate().Line {
			where = " (set at " + given.pos.String() + ")"
		}
		p.fail(r.pos, "%s has no attribute '%s'%s%s", r.ref, given.name, where, suggest.Hint(given.name, r.attributeNames()))
	}
}

func (p *pass) checkParameters(r *resource) {
	p.checkAttributeNames(r)
	for _, parameter := range r.definition.parameters {
		given := findParam(r.params, parameter.Name)
		switch {
		case given != nil:
			if err := p.top.checkParameter(parameter, given.value); err != nil {
				p.fail(r.pos, "%s: %w", r.ref, err)
			}
		case parameter.Default != nil:
		case r.definition.isClass:
			p.fail(r.pos, "%s needs a value for '%s'; pass one, or set %s::%[2]s in Hiera", r.ref, parameter.Name, r.definition.name)
		default:
			p.fail(r.pos, "%s needs a value for '%s'", r.ref, parameter.Name)
		}
	}
}

func (p *pass) placeInStage(r *resource) {
	chosen := r.get("stage")
	if chosen == nil {
		chosen = r.declarer().get("stage")
	}
	stage := p.mainStage
	if chosen != nil {
		ref := graph.Ref{Type: "Stage", Title: value.ToString(chosen)}
		if stage = p.byName[ref]; stage == nil {
			p.fail(r.pos, "%s is in the stage '%s', which has not been declared%s", r.ref, ref.Title, p.titleHint(ref))
		}
	}
	if stage != p.mainStage && r.get("stage") == nil {
		p.set(r, param{name: "stage", value: value.String(stage.ref.Title), pos: r.pos, source: r.source})
	}
	stage.members = append(stage.members, r)
}

var notInNodeName = regexp.MustCompile(`[^-\w:.]`)

func (p *pass) defineNode(node *syntax.NodeDefinition) {
	for _, match := range node.Matches {
		d := &definition{name: "default", pos: node.Pos, body: node.Body}
		switch match := match.(type) {
		case *syntax.String:
			d.name = strings.ToLower(match.Value)
		case *syntax.Regexp:
			d.pattern = match
			d.name = "__node_regexp__" + strings.TrimLeft(notInNodeName.ReplaceAllString(strings.ToLower(match.Source), ""), ".")
		}
		if first := p.nodesByName[d.name]; first != nil {
			p.fail(node.Pos, "the node %s is already defined at %s", d.name, first.pos)
		}
		p.nodes, p.nodesByName[d.name] = append(p.nodes, d), d
	}
}

func (p *pass) matchNode() (*definition, value.Array) {
	for _, name := range []string{strings.ToLower(p.nodeName()), "default"} {
		if d := p.nodesByName[name]; d != nil {
			return d, nil
		}
		for _, d := range p.nodes {
			if d.pattern == nil {
				continue
			}
			matched, captures, err := value.Match(value.String(name), p.top.eval(d.pattern))
			p.check(d.pos, err)
			if matched {
				return d, captures
			}
		}
	}
	p.fail(p.nodes[0].pos, "no node definition matches %s; add one, or node default {}", p.nodeName())
	return nil, nil
}

// evaluateNode returns the scope that a classifier's classes are declared in.
func (p *pass) evaluateNode() *scope {
	if len(p.nodes) == 0 {
		return p.top
	}
	d, captures := p.matchNode()
	r := p.top.newResource(nodeType, d.name, nil, d.pos)
	r.definition, r.source = d, d
	for _, tag := range r.tags.list {
		p.catalogTags.add(tag)
	}
	p.top.add(r)
	s := p.open(r, r.pos)
	s.own.captures = captures
	p.enter(r, func() { s.block(d.body) })
	s.own.captures = nil
	return s
}

// declareNodeClasses declares the classes with parameters first. None is evaluated before all are declared.
func (p *pass) declareNodeClasses(s *scope) {
	var classes []*resource
	var plain []*definition
	for name, parameters := range p.Node.Classes.All() {
		d := p.needClass(normalName(value.ToString(name)), syntax.Pos{})
		if hash, _ := parameters.(*value.Hash); hash.Len() > 0 {
			classes = append(classes, s.addClass(d, s.paramsFromHash(hash, d.pos), d.pos))
		} else {
			plain = append(plain, d)
		}
	}
	for _, d := range plain {
		classes = append(classes, s.ensureClass(d, d.pos))
	}
	p.unevaluated = slices.DeleteFunc(append(p.unevaluated, classes...), func(r *resource) bool { return r.evaluated })
}

package eval

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A scope belongs to the main manifest, a node, a class or one instance of a defined type.
type scope struct {
	*pass
	resource *resource
	source   *definition
	// declarer gives resource defaults; outer, the parent class or else the node or top scope, gives variables.
	declarer, outer *scope
	global          *scope
	own             frame
	// frame is own, or that of the innermost lambda, function or template that is running here.
	frame    *frame
	defaults map[string][]param
}

// A frame holds variables, and the groups of the last match.
type frame struct {
	parent *frame
	// suspended is the frame that was innermost before this one, which code in this one may not see.
	suspended *frame
	bindings  []binding
	// index covers the first indexed bindings. It is made by the first look-up for which scanning is too slow,
	// so the settings, which most code never reads, cost little.
	index    map[string]int
	indexed  int
	captures value.Array
	// pending are the parameters being bound, which a default may only read once they are.
	pending []*syntax.Parameter
	output  *templateOutput
}

type binding struct {
	name  string
	value value.Value
}

func (f *frame) get(name string) (value.Value, bool) {
	const worthIndexing = 24
	if len(f.bindings) > worthIndexing {
		f.updateIndex()
		if i, ok := f.index[name]; ok {
			return f.bindings[i].value, true
		}
		return nil, false
	}
	for i := range f.bindings {
		if f.bindings[i].name == name {
			return f.bindings[i].value, true
		}
	}
	return nil, false
}

func (f *frame) updateIndex() {
	if f.index == nil {
		f.index = make(map[string]int, len(f.bindings))
	}
	for ; f.indexed < len(f.bindings); f.indexed++ {
		f.index[f.bindings[f.indexed].name] = f.indexed
	}
}

func (f *frame) bind(name string, v value.Value) {
	f.bindings = append(f.bindings, binding{name, v})
}

func (p *pass) newScope(r *resource, declarer *scope) *scope {
	s := &scope{pass: p, resource: r, source: r.definition, declarer: declarer}
	s.frame, s.global = &s.own, s
	p.scopes = append(p.scopes, s)
	if declarer != nil {
		s.outer = declarer.global
		if r.ref.Type != "Node" {
			s.global = declarer.global
		}
	}
	return s
}

func (p *pass) setUpTopScope() {
	container := func(ref graph.Ref, name string) *resource {
		r := &resource{ref: ref, resourceType: classType, definition: &definition{name: name}, evaluated: true}
		r.tags.add(strings.ToLower(ref.Type))
		return r
	}
	named := []param{{name: "name", value: value.String("main")}}
	p.mainStage = container(graph.Ref{Type: "Stage", Title: "main"}, "")
	p.mainStage.resourceType, p.mainStage.params = builtinType("stage"), named
	settings := container(graph.NewRef("Class", "settings"), "settings")
	settings.tags.add("settings")
	main := container(graph.NewRef("Class", "main"), "")
	main.params = slices.Clone(named)
	p.top = p.newScope(main, nil)
	for _, r := range []*resource{p.mainStage, settings, main} {
		p.resources, p.byName[r.ref] = append(p.resources, r), r
	}
	p.mainStage.members = []*resource{settings, main}

	p.classScopes[""], p.classScopes["settings"] = p.top, p.newScope(settings, p.top)
	p.recordClass("settings")
	settingsFrame := &p.classScopes["settings"].own
	settingsFrame.bindings = make([]binding, 0, p.Settings.Len()+1)
	for name, v := range p.Settings.All() {
		settingsFrame.bind(value.ToString(name), v)
	}
	settingsFrame.bind("all_local", p.Settings)

	environment := value.String(p.Environment.Name)
	variables := value.HashFrom(
		value.String("environment"), environment, value.String("trusted"), p.Node.Trusted,
		value.String("server_facts"), value.HashFrom(value.String("environment"), environment),
		value.String("module_name"), value.String(""), value.String("title"), value.String("main"),
		value.String("name"), value.String("main"))
	for name, v := range p.Node.Variables.Merge(variables).All() {
		p.top.own.bind(value.ToString(name), v)
	}
}

// lookup reads a variable by any form of its name.
func (s *scope) lookup(name string, pos syntax.Pos) (value.Value, bool) {
	s.reads++
	s.lastFactRead = nil
	if name == "" {
		return nil, false
	}
	if name[0] >= '0' && name[0] <= '9' {
		if n, err := strconv.Atoi(name); err == nil {
			return s.capture(n)
		}
	}
	if cut := strings.LastIndex(name, "::"); cut >= 0 {
		return s.lookupQualified(strings.TrimPrefix(name[:cut], "::"), name[cut+2:], pos)
	}
	for holder := s; holder != nil; holder = holder.outer {
		if v, ok := holder.local(name, pos); ok {
			return v, true
		}
	}
	return s.nodeVariable(name, pos)
}

func (s *scope) capture(n int) (value.Value, bool) {
	for holder := s; holder != nil; holder = holder.outer {
		for f := holder.frame; f != nil; f = f.parent {
			if f.captures != nil {
				if n < len(f.captures) {
					return f.captures[n], true
				}
				return nil, true
			}
		}
	}
	return nil, false
}

func (p *pass) lookupQualified(class, name string, pos syntax.Pos) (value.Value, bool) {
	if class == "" {
		if v, ok := p.top.own.get(name); ok {
			return v, true
		}
		return p.nodeVariable(name, pos)
	}
	for s := p.classScopes[class]; s != nil && s.resource.ref.Type == "Class" && s != p.top; s = s.outer {
		if v, ok := s.own.get(name); ok {
			return v, true
		}
		if v, ok := s.local(name, pos); ok {
			return v, true
		}
	}
	return nil, false
}

// local reads a variable of this scope alone, as the code that is running in it would.
func (s *scope) local(name string, pos syntax.Pos) (value.Value, bool) {
	for f := s.frame; f != nil; f = f.parent {
		if v, ok := f.get(name); ok {
			return v, true
		}
		if slices.ContainsFunc(f.pending, func(p *syntax.Parameter) bool { return p.Name == name }) {
			s.fail(pos, "$%s has no value yet; a default can only use the parameters that are given or stand before it", name)
		}
	}
	return nil, false
}

// nodeVariable reads what the top scope has without any code having assigned it.
func (p *pass) nodeVariable(name string, pos syntax.Pos) (value.Value, bool) {
	if name == "facts" {
		p.Node.FactReads.Read()
		all, err := p.Node.Facts.All()
		p.check(pos, err)
		return all, true
	}
	if v, ok := p.Node.Bound.Get(value.String(name)); ok {
		return v, true
	}
	return p.fact(name, pos)
}

func (p *pass) fact(name string, pos syntax.Pos) (value.Value, bool) {
	p.reads++
	v, found, err := p.Node.Facts.Get(name)
	p.lastFactRead = p.Node.FactReads.Read(name)
	p.check(pos, err)
	return v, found
}

func (s *scope) variable(node *syntax.Variable) value.Value {
	v, found := s.lookup(node.Name, node.Pos)
	if !found {
		s.reportUnknown(node)
	}
	return v
}

func (s *scope) reportUnknown(node *syntax.Variable) {
	name := node.Name
	if name[0] <= '9' || isAutomatic(name) {
		return
	}
	level := s.variableStrictness()
	if level == strictOff || level != strictError && !s.once("unknown $"+name) {
		return
	}
	hint := suggest.Hint(name, s.variableNames())
	if cut := strings.LastIndex(name, "::"); cut > 0 {
		if class := strings.TrimPrefix(name[:cut], "::"); s.classScopes[class] == nil {
			hint = "; the class " + class + " has not been evaluated"
		}
	}
	if level == strictError {
		s.fail(node.Pos, "unknown variable $%s%s", name, hint)
	}
	s.warn(node.Pos, "unknown variable $%s%s", name, hint)
}

func isAutomatic(name string) bool {
	name = strings.TrimPrefix(name, "::")
	return name == "module_name" || name == "caller_module_name"
}

// variableNames lists what code has assigned and can be read here without qualifying it.
func (s *scope) variableNames() []string {
	var names []string
	for holder := s; holder != nil; holder = holder.outer {
		for f := holder.frame; f != nil; f = f.parent {
			for _, b := range f.bindings {
				names = append(names, b.name)
			}
		}
	}
	return names
}

func (s *scope) assign(name string, v value.Value, pos syntax.Pos) {
	if name == "facts" || name == "trusted" || name == "server_facts" {
		s.fail(pos, "$%s is reserved, and cannot be assigned", name)
	}
	if _, taken := s.frame.get(name); taken {
		s.fail(pos, "$%s already has a value in this scope, and a variable cannot be assigned twice", name)
	}
	if s.frame == &s.top.own {
		_, isFact, err := s.Node.Facts.Get(name)
		s.check(pos, err)
		if isFact {
			s.fail(pos, "$%s is a fact, and cannot be assigned in the top scope; choose another name", name)
		}
	}
	s.frame.bind(name, v)
}

// inFrame runs work with a new innermost frame.
func (s *scope) inFrame(f *frame, work func()) {
	outer := s.frame
	s.frame, f.suspended = f, outer
	defer func() { s.frame = outer }()
	work()
}

func (s *scope) destructure(target syntax.Node, v value.Value, pos syntax.Pos) {
	if variable, ok := target.(*syntax.Variable); ok {
		s.assign(variable.Name, v, pos)
		return
	}
	targets := target.(*syntax.Array).Items
	switch v := v.(type) {
	case *value.Hash:
		for _, target := range targets {
			key := targetKey(target)
			item, found := v.Get(key)
			if !found {
				s.fail(pos, "the hash has no %s to assign", value.Describe(key))
			}
			s.destructure(target, item, pos)
		}
	case value.ClassType:
		for _, target := range targets {
			variable, ok := target.(*syntax.Variable)
			if !ok {
				s.fail(target.Position(), "only plain variables can take their values from %s", v)
			}
			item, found := s.lookupQualified(v.Name, variable.Name, pos)
			if !found {
				s.fail(pos, "%s has no '%s' to assign", v, variable.Name)
			}
			s.assign(variable.Name, item, pos)
		}
	default:
		items := asArray(v)
		if len(items) != len(targets) {
			s.fail(pos, "%d variables cannot be assigned from %d values", len(targets), len(items))
		}
		for i, target := range targets {
			s.destructure(target, items[i], pos)
		}
	}
}

// targetKey is the key under which a hash holds the value for a target: $a takes 'a', and [$a, $b] takes ['a', 'b'].
func targetKey(target syntax.Node) value.Value {
	if variable, ok := target.(*syntax.Variable); ok {
		return value.String(variable.Name)
	}
	key := value.Array{}
	for _, item := range target.(*syntax.Array).Items {
		key = append(key, targetKey(item))
	}
	return key
}

func asArray(v value.Value) value.Array {
	if items, ok := v.(value.Array); ok {
		return items
	}
	return value.Array{v}
}

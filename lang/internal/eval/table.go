package eval

import (
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A table holds the resources of a pass.
type table struct {
	resources []*resource
	byType    map[string][]*resource
	// byName finds the first resource with a title, alias or key; namesakes lists any further ones.
	byName    map[graph.Ref]*resource
	namesakes map[graph.Ref][]*resource
}

func newTable() table {
	return table{byType: map[string][]*resource{}, byName: map[graph.Ref]*resource{}, namesakes: map[graph.Ref][]*resource{}}
}

func (p *pass) enlist(r *resource) {
	r.key = p.keyOf(r.resourceType, r.ref.Title, r.params, r.pos)
	names := append(make([]string, 0, 2), r.ref.Title)
	if r.key != r.ref.Title {
		names = append(names, r.key)
	}
	if aliases := r.get("alias"); aliases != nil {
		known := map[string]bool{"": true, r.ref.Title: true, r.key: true}
		for _, alias := range value.Flatten(aliases) {
			p.step(r.pos)
			if name := value.ToString(alias); !known[name] {
				known[name] = true
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		for _, other := range p.named(graph.Ref{Type: r.ref.Type, Title: name}) {
			p.reconcile(other, r, name)
		}
	}
	for _, name := range names {
		if ref := (graph.Ref{Type: r.ref.Type, Title: name}); p.byName[ref] == nil {
			p.byName[ref] = r
		} else {
			p.namesakes[ref] = append(p.namesakes[ref], r)
		}
	}
	p.resources = append(p.resources, r)
	p.byType[r.ref.Type] = append(p.byType[r.ref.Type], r)
}

// keyOf gives Puppet's uniqueness key. It is the title for a type that allows any number of resources per thing.
func (p *pass) keyOf(t *resourceType, title string, params []param, pos syntax.Pos) string {
	if t.schema != nil && !t.schema.Isomorphic {
		return title
	}
	namevars := []string{"name"}
	if t.schema != nil && len(t.schema.Namevars) > 0 {
		namevars = t.schema.Namevars
	}
	var key []string
	for i, namevar := range namevars {
		given := findParam(params, namevar)
		if len(namevars) == 1 && (given == nil || given.value == nil) && (t.schema == nil || len(t.schema.TitlePatterns) == 0) {
			given = findParam(params, "name")
		}
		var part string
		if given != nil && given.value != nil {
			part = value.ToString(value.Unwrap(given.value))
		} else {
			part = p.fromTitle(t, title, i, pos)
		}
		if len(namevars) == 1 {
			return part
		}
		key = append(key, part)
	}
	return strings.Join(key, "\x00") + "\x00"
}

// fromTitle gives the value that a title implies for one of the type's namevars.
func (p *pass) fromTitle(t *resourceType, title string, namevar int, pos syntax.Pos) string {
	switch {
	case t.name == "File":
		if trimmed := strings.TrimRight(title, "/"); trimmed != "" {
			return trimmed
		}
		return "/"
	case t.schema != nil && len(t.schema.TitlePatterns) > 0:
		parts, err := t.schema.Key(title, nil)
		p.check(pos, err)
		return parts[namevar]
	case namevar == 0:
		return title
	}
	return ""
}

func (t *table) named(ref graph.Ref) []*resource {
	first := t.byName[ref]
	if first == nil {
		return nil
	}
	return append([]*resource{first}, t.namesakes[ref]...)
}

// candidates lists the resources that a title may mean. Only different modules can give more than one.
func (p *pass) candidates(ref graph.Ref, pos syntax.Pos) []*resource {
	if found := p.named(ref); found != nil {
		return found
	}
	if others := p.byType[ref.Type]; len(others) > 0 && others[0].schema != nil {
		var key string
		if p.try(func() { key = p.keyOf(others[0].resourceType, ref.Title, nil, pos) }) == nil {
			return p.named(graph.Ref{Type: ref.Type, Title: key})
		}
	}
	return nil
}

// A reference is a Ref, and who wrote it.
type reference struct {
	graph.Ref
	module string
	pos    syntax.Pos
}

// reference takes a value such as File['a'] or 'File[a]'.
func (p *pass) reference(v value.Value, pos syntax.Pos) reference {
	p.spend(referenceBytes, pos)
	ref, ok := value.AsRef(v)
	if text, isText := v.(value.String); isText {
		var err error
		ref, err = graph.ParseRef(string(text))
		ok = err == nil && ref.Title != ""
	}
	if !ok {
		p.fail(pos, "expected a reference to a resource or class, such as File['/etc/motd'], got %s", value.Describe(v))
	}
	if t, ok := v.(value.ResourceType); ok && t.Module != "" {
		return reference{ref, t.Module, pos}
	}
	return reference{ref, p.moduleAt(pos), pos}
}

func declaredIn(module string) func(*resource) bool {
	return func(r *resource) bool { return r.module() == module }
}

// find returns nil if there is no such resource.
func (p *pass) find(wanted reference) *resource {
	if r := p.byName[wanted.Ref]; r != nil && len(p.namesakes) == 0 {
		return r
	}
	candidates := p.candidates(wanted.Ref, wanted.pos)
	if len(candidates) == 0 {
		return nil
	}
	if own := slices.IndexFunc(candidates, declaredIn(wanted.module)); own >= 0 {
		return candidates[own]
	}
	first := candidates[0]
	if slices.ContainsFunc(candidates[1:], func(r *resource) bool { return r.twins == nil || r.twins != first.twins }) {
		var list []string
		for _, r := range candidates {
			list = append(list, graph.Ref{Type: r.ref.Type, Title: r.qualifiedTitle()}.String()+" at "+r.pos.String())
		}
		slices.Sort(list)
		p.fail(wanted.pos, "%s could mean %s; write one of those", wanted.Ref, strings.Join(list, " or "))
	}
	return candidates[max(0, slices.IndexFunc(candidates, func(r *resource) bool { return !r.virtual }))]
}

package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A collector realises and changes the resources that match its query, whenever they are declared.
// One that realize() made has references instead. It is a value only so that arrows can chain it.
type collector struct {
	scope  *scope
	pos    syntax.Pos
	serial int

	resourceType *resourceType
	exported     bool
	query        *query
	params       []param
	unresolved   []reference

	collected []*resource
	seen      map[*resource]bool
	asked     bool // the cluster
	// leftNeighbours stand in for a collector that finds nothing in the middle of a chain.
	leftNeighbours value.Array
}

func (*collector) Kind() string { return "Collector" }

func (s *scope) newCollector(pos syntax.Pos) *collector {
	c := &collector{scope: s, pos: pos, serial: len(s.collectors)}
	s.collectors = append(s.collectors, c)
	return c
}

func (s *scope) collect(node *syntax.Collector) value.Value {
	if normalName(node.Type) == "class" {
		s.fail(node.Pos, "classes cannot be collected")
	}
	t, params := s.needResourceType(node.Type, node.Pos), s.attributes(node.Attributes)
	s.checkDistinct(params, node.Pos)
	query := s.query(node.Query)
	if node.Exported && !s.storesConfigs() {
		s.warn(node.Pos, "this collects nothing, since storeconfigs is false")
		return &collector{scope: s, pos: node.Pos}
	}
	if node.Exported && query.tests("environment") && !acceptsAttribute(t.schema, t.defined, "environment") {
		s.log(call.Advice, fmt.Sprintf("%s: %s has no attribute 'environment', so no export has one; "+
			"to test the exporter's environment, use '%s'", node.Pos, t.name, environmentTest))
	}
	c := s.newCollector(node.Pos)
	c.resourceType, c.exported, c.query, c.params = t, node.Exported, query, params
	s.collects = s.collects || node.Exported
	return c
}

// runCollectors reports whether any of them found something new.
func (p *pass) runCollectors() bool {
	found := false
	byTitle := titleIndex{}
	for _, c := range p.collectors {
		p.step(c.pos)
		p.isolate(c.scope.resource, func() {
			p.current = c.scope.resource
			if c.resourceType == nil {
				found = p.realize(c) || found
				return
			}
			if c.exported && !c.asked {
				c.asked = true
				found = p.importMatches(c) || found
			}
			for _, r := range byTitle.narrow(p.byType[c.resourceType.name], c.query) {
				if !c.seen[r] && (r.exported || !c.exported) && c.query.matches(p.subjectFor(r, c.exported)) {
					p.take(c, r)
					found = true
				}
			}
		})
	}
	p.settleAmendments()
	return found
}

func (p *pass) realize(c *collector) bool {
	before := len(c.unresolved)
	c.unresolved = slices.DeleteFunc(c.unresolved, func(wanted reference) bool {
		r := p.find(wanted)
		if r != nil {
			r.virtual = false
		}
		return r != nil
	})
	return len(c.unresolved) < before
}

func (p *pass) take(c *collector, r *resource) {
	if c.seen[r] {
		return
	}
	p.step(c.pos)
	if c.seen == nil {
		c.seen = map[*resource]bool{}
	}
	c.seen[r], c.collected, r.virtual = true, append(c.collected, r), false
	if len(c.params) == 0 {
		return
	}
	p.overriders[c.scope.source] = true
	for _, given := range c.params {
		p.amend(r, amendment{given, c})
	}
	// As in Puppet, the defaults around a collector come along with its attributes.
	for _, fallback := range c.scope.defaultsFor(r.ref.Type) {
		if findParam(c.params, fallback.name) == nil {
			p.overrideParam(r, fallback)
		}
	}
}

// A titleIndex spares a scan of every resource for each collector that asks for one title.
type titleIndex map[string]*titlesOfType

type titlesOfType struct {
	indexed int
	byTitle map[string][]*resource
}

func (x titleIndex) narrow(resources []*resource, q *query) []*resource {
	title, ok := q.onlyTitle()
	if !ok || len(resources) < 16 {
		return resources
	}
	titles := x[resources[0].ref.Type]
	if titles == nil {
		titles = &titlesOfType{byTitle: map[string][]*resource{}}
		x[resources[0].ref.Type] = titles
	}
	for _, r := range resources[titles.indexed:] {
		folded := strings.ToLower(r.ref.Title)
		titles.byTitle[folded] = append(titles.byTitle[folded], r)
	}
	titles.indexed = len(resources)
	return titles.byTitle[strings.ToLower(title)]
}

func (p *pass) checkRealized() {
	for _, c := range p.collectors {
		for _, missing := range c.unresolved {
			p.isolate(c.scope.resource, func() {
				p.current = c.scope.resource
				p.fail(c.pos, "%s is realized here, but never declared%s", missing.Ref, p.titleHint(missing.Ref))
			})
		}
	}
}

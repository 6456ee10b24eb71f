package eval

import (
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// An override is Type['title'] { ... } for one resource.
type override struct {
	target reference
	params []param
	scope  *scope
}

func (s *scope) overrideExpression(node *syntax.Override) value.Value {
	targets := s.eval(node.Target)
	params := s.attributes(node.Attributes)
	s.checkDistinct(params, node.Pos)
	for _, target := range value.Flatten(targets) {
		if t, ok := target.(value.ResourceType); !ok || t.Title == "" {
			s.fail(node.Pos, "only a resource's attributes can be overridden, not those of %s", value.Describe(target))
		}
		o := &override{s.reference(target, node.Pos), params, s}
		// Another module's resource may yet turn out to be a namesake of this module's own.
		if r := s.find(o.target); r != nil && (r.module() == o.target.module || s.mayOverride(s.source, r.source)) {
			s.applyOverride(r, o)
		} else {
			s.overrides = append(s.overrides, o)
		}
	}
	return targets
}

func (p *pass) applyPendingOverrides() {
	for _, o := range p.overrides {
		p.isolate(o.scope.resource, func() {
			p.current = o.scope.resource
			r := p.find(o.target)
			if r == nil {
				p.fail(o.target.pos, "%s is overridden here, but never declared%s", o.target.Ref, p.titleHint(o.target.Ref))
			}
			p.applyOverride(r, o)
		})
	}
}

// mayOverride reports whether code in one definition may replace what code in another has set.
func (p *pass) mayOverride(overrider, owner *definition) bool {
	for d := overrider; d != nil; {
		if p.overriders[d] {
			return true
		}
		if d = p.parentOf(d); d != nil && d == owner {
			return true
		}
	}
	return false
}

func (p *pass) applyOverride(r *resource, o *override) {
	if o.scope.source != r.source && !p.mayOverride(o.scope.source, r.source) {
		p.fail(o.target.pos, "%s can only be overridden by a class that inherits from the one that declares it; use a collector instead", r)
	}
	if r.evaluated {
		p.reportDoubtful(o.target.pos, "%s, declared at %s, has already been evaluated, so its body does not see this override", r.ref, r.pos)
	}
	for _, given := range o.params {
		p.overrideParam(r, given)
	}
}

func (p *pass) overrideParam(r *resource, given param) {
	r.changedLate = r.evaluated
	current := findParam(r.params, given.name)
	if current == nil {
		p.set(r, given)
		return
	}
	if r.scope.isDefault(r.ref.Type, given) {
		return
	}
	replacesOwnDefault := given.source == current.source && r.scope.isDefault(r.ref.Type, *current)
	if !replacesOwnDefault && !p.mayOverride(given.source, current.source) {
		p.fail(given.pos, "'%s' is already set on %s, at %s; only an inheriting class or a collector can change it", given.name, r.ref, current.pos)
	}
	if given.adds {
		given.value, given.flat, given.chained = current.extended(given.value).value, true, nil
	}
	p.set(r, given)
}

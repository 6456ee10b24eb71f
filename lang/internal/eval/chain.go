package eval

import (
	"slices"

	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A chain is one arrow. Each side holds references and collectors.
type chain struct {
	sources, targets value.Array
	attribute        string
	pos              syntax.Pos
	scope            *scope
}

func (s *scope) chainExpression(node *syntax.Chain) value.Value {
	left, right := s.eval(node.Left), s.eval(node.Right)
	arrow := &chain{s.chainOperands(left, node.Pos), s.chainOperands(right, node.Pos), "before", node.Pos, s}
	result := arrow.targets
	if len(result) == 0 {
		result = arrow.sources
	} else if c, ok := result[0].(*collector); ok && len(result) == 1 {
		c.leftNeighbours = arrow.sources
	}
	if node.Op == syntax.Notify || node.Op == syntax.Subscribe {
		arrow.attribute = "notify"
	}
	if node.Op == syntax.Require || node.Op == syntax.Subscribe {
		arrow.sources, arrow.targets = arrow.targets, arrow.sources
	}
	if len(arrow.sources) > 0 && len(arrow.targets) > 0 {
		s.chains = append(s.chains, arrow)
	}
	return result
}

func (s *scope) chainOperands(side value.Value, pos syntax.Pos) value.Array {
	operands := value.Flatten(side)
	for i, operand := range operands {
		if text, ok := operand.(value.String); ok {
			operands[i] = s.parseType(string(text), pos)
		}
		if _, collects := operand.(*collector); !collects {
			s.reference(operands[i], pos)
		}
	}
	if len(operands) < 2 {
		return operands
	}
	var distinct operandSet
	distinct.add(operands...)
	return distinct.list
}

func (p *pass) applyChains() {
	for _, arrow := range p.chains {
		p.isolate(arrow.scope.resource, func() {
			p.current = arrow.scope.resource
			p.applyChain(arrow)
		})
	}
	for _, r := range p.resources {
		for i, given := range r.params {
			if given.chained != nil && len(given.chained.list) > 0 {
				p.countRelationships(len(given.chained.list), given.pos)
				r.params[i] = given.extended(given.chained.list)
			}
		}
	}
}

func (p *pass) applyChain(arrow *chain) {
	p.step(arrow.pos)
	sources, targets := chainEnds(arrow.sources, true), chainEnds(arrow.targets, false)
	if len(sources) == 0 || len(targets) == 0 {
		return
	}
	p.countRelationships(len(sources)*len(targets), arrow.pos)
	need := func(operand value.Value) (reference, *resource) {
		wanted := p.reference(operand, arrow.pos)
		r := p.find(wanted)
		if r == nil {
			p.fail(arrow.pos, "%s is chained here, but never declared%s", wanted.Ref, p.titleHint(wanted.Ref))
		}
		return wanted, r
	}
	references := make(value.Array, len(targets))
	for i, target := range targets {
		wanted, _ := need(target)
		references[i] = signed(value.Reference(wanted.Type, wanted.Title), wanted.module)
	}
	for _, source := range sources {
		p.step(arrow.pos)
		_, r := need(source)
		if given := findParam(r.params, arrow.attribute); given != nil && given.chained != nil {
			given.chained.add(references...)
		} else {
			p.relate(r, arrow.attribute, references, arrow.pos)
		}
	}
}

// chainEnds replaces collectors by references to what they found.
func chainEnds(operands value.Array, areSources bool) value.Array {
	var ends operandSet
	// A chain's value can be chained again, so the neighbours of collectors may repeat, or form a loop.
	visited := map[*collector]bool{}
	pending := slices.Clone(operands)
	slices.Reverse(pending)
	for len(pending) > 0 {
		operand := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		c, collects := operand.(*collector)
		if !collects {
			ends.add(operand)
			continue
		}
		if visited[c] {
			continue
		}
		visited[c] = true
		for _, r := range c.collected {
			ends.add(value.ResourceType{TypeName: r.ref.Type, Title: r.ref.Title, Module: r.module()})
		}
		if len(c.collected) == 0 && areSources {
			for _, neighbour := range slices.Backward(c.leftNeighbours) {
				pending = append(pending, neighbour)
			}
		}
	}
	return ends.list
}

// An operandSet keeps apart the references of different modules, which a Hash would take for one key.
type operandSet struct {
	list value.Array
	seen map[value.Value]bool
}

func (s *operandSet) add(operands ...value.Value) {
	if s.seen == nil {
		s.seen = make(map[value.Value]bool, len(operands))
	}
	for _, operand := range operands {
		if !s.seen[operand] {
			s.seen[operand], s.list = true, append(s.list, operand)
		}
	}
}

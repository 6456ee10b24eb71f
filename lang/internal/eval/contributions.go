package eval

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// An amendment is one attribute of a collector, applied to one resource.
type amendment struct {
	param
	by *collector
}

func (a amendment) contributor() graph.Ref { return a.by.scope.resource.ref }

// An amendedAttribute is the history of an attribute that collectors change.
type amendedAttribute struct {
	name     string
	declared *param
	changes  []amendment
	setBy    *amendment // the last with =>
	// addsUp is set on a defined type's attribute that has contributions, or is expected to get some.
	addsUp bool
	// seen is what the defined type's body was given.
	seen value.Value
}

func (p *pass) amendedAttribute(r *resource, name string) *amendedAttribute {
	for _, attribute := range r.amendments {
		if attribute.name == name {
			return attribute
		}
	}
	attribute := &amendedAttribute{name: name}
	if current := findParam(r.params, name); current != nil && !current.fromSignature {
		declared := *current
		declared.flat = false
		attribute.declared, attribute.seen = &declared, declared.value
	}
	if r.amendments = append(r.amendments, attribute); len(r.amendments) == 1 {
		p.amended = append(p.amended, r)
	}
	return attribute
}

func (p *pass) amend(r *resource, change amendment) {
	attribute := p.amendedAttribute(r, change.name)
	if !change.adds {
		if earlier := attribute.setBy; earlier != nil && !agree(earlier.value, change.value) {
			p.conflict(r, *earlier, change)
		}
		attribute.setBy = &change
	}
	attribute.changes = append(attribute.changes, change)
	attribute.addsUp = attribute.addsUp || change.adds && r.defined != nil
	if attribute.addsUp {
		p.unsettled = append(p.unsettled, r)
		return
	}
	if r.evaluated {
		p.reportDoubtful(change.pos, "%s, declared at %s, has already been evaluated, so its body does not see this value", r.ref, r.pos)
	}
	p.overrideParam(r, change.param)
}

func (p *pass) conflict(r *resource, earlier, later amendment) {
	text := fmt.Sprintf("two collectors disagree on '%s' of %s: %s at %s, and %s at %s", later.name, r.ref,
		graph.Describe(value.ToGraph(earlier.value)), earlier.pos, graph.Describe(value.ToGraph(later.value)), later.pos)
	if !p.LastWins {
		p.fail(later.pos, "%s; make them agree, add with +>, or pass --conflicts=last-wins", text)
	}
	p.warn(later.pos, "%s; the last wins", text)
}

// sum gives the declared value, or the last set with =>, followed by the contributions in an order
// that does not depend on when they came.
func sum(declared *param, changes []amendment) (param, bool) {
	var contributions []amendment
	for _, change := range changes {
		if change.adds {
			contributions = append(contributions, change)
		} else {
			declared = &change.param
		}
	}
	slices.SortStableFunc(contributions, func(a, b amendment) int {
		if one, other := a.contributor(), b.contributor(); one != other {
			return cmp.Or(cmp.Compare(one.Type+"[", other.Type+"["), cmp.Compare(one.Title, other.Title))
		}
		return cmp.Or(cmp.Compare(a.by.pos.File.Path, b.by.pos.File.Path), cmp.Compare(a.by.pos.Offset, b.by.pos.Offset))
	})
	if declared == nil {
		if len(contributions) == 0 {
			return param{}, false
		}
		declared, contributions = &contributions[0].param, contributions[1:]
	}
	total := *declared
	for _, contribution := range contributions {
		total = total.extended(contribution.value)
	}
	total.flat = false
	return total, true
}

// settleAmendments brings the attributes that got contributions up to date, once for any number of them.
func (p *pass) settleAmendments() {
	settled := map[*resource]bool{}
	for _, r := range p.unsettled {
		if r.evaluated || settled[r] {
			continue
		}
		settled[r] = true
		for _, attribute := range r.amendments {
			if total, ok := sum(attribute.declared, attribute.changes); ok && attribute.addsUp {
				p.isolate(r, func() { p.set(r, total) })
			}
		}
	}
	p.unsettled = nil
}

// expectContributions gives an instance that is about to be evaluated those that are yet to come.
func (p *pass) expectContributions(r *resource) {
	type place struct {
		contributor graph.Ref
		pos         syntax.Pos
	}
	for _, expected := range p.expected[r.ref] {
		attribute := p.amendedAttribute(r, expected.name)
		attribute.addsUp = true
		arrived := map[place]bool{}
		for _, change := range attribute.changes {
			arrived[place{change.contributor(), change.pos}] = true
		}
		changes := slices.Clone(attribute.changes)
		for _, change := range expected.changes {
			if !arrived[place{change.contributor(), change.pos}] {
				changes = append(changes, change)
			}
		}
		if total, ok := sum(attribute.declared, changes); ok {
			p.set(r, total)
		}
	}
	for _, attribute := range r.amendments {
		attribute.seen = r.get(attribute.name)
	}
}

type lateAttribute struct {
	resource *resource
	*amendedAttribute
}

// lateContributions lists the attributes whose sum is not what the body saw.
func (p *pass) lateContributions() []lateAttribute {
	var late []lateAttribute
	for _, r := range p.amended {
		for _, attribute := range r.amendments {
			if !r.evaluated || !attribute.addsUp {
				continue
			}
			if total, _ := sum(attribute.declared, attribute.changes); !value.Same(total.value, attribute.seen) {
				late = append(late, lateAttribute{r, attribute})
			}
		}
	}
	return late
}

func (p *pass) contributions() map[graph.Ref][]*amendedAttribute {
	all := map[graph.Ref][]*amendedAttribute{}
	for _, r := range p.amended {
		for _, attribute := range r.amendments {
			if attribute.addsUp && len(attribute.changes) > 0 {
				all[r.ref] = append(all[r.ref], attribute)
			}
		}
	}
	return all
}

// contributionLoop shows what was still changing in the last passes, and who changed it.
func contributionLoop(passes []*pass) error {
	const longest = 20
	first := passes[len(passes)-1].lateContributions()[0]
	err := syntax.Errorf(first.resource.pos,
		"the contributions to '%s' of %s have not settled after %d passes, because they depend on their own result",
		first.name, first.resource.ref, maxPasses)
	for _, p := range passes {
		for _, late := range p.lateContributions() {
			for _, change := range late.changes {
				step := fmt.Sprintf("%s gets '%s' at %s", late.resource.ref, late.name, change.pos)
				for r, n := change.by.scope.resource, 0; r != nil && r != p.top.resource && n < 5; r, n = r.declarer(), n+1 {
					step += ", in " + r.ref.String()
				}
				if len(err.Trail) < longest && !slices.Contains(err.Trail, step) {
					err.Trail = append(err.Trail, step)
				}
			}
		}
	}
	return err
}

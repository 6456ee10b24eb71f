package eval

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/value"
)

// Titles belong to their module, and real things to the machine. Declarations of one thing stay
// apart while code is evaluated, so that each module overrides its own, and are merged at the end.

func (r *resource) module() string {
	if r.scope == nil {
		return siteModule
	}
	return r.scope.moduleAt(r.pos)
}

func (r *resource) qualifiedTitle() string { return r.module() + "::" + r.ref.Title }

func (r *resource) String() string {
	switch {
	case r.cause != nil && r.cause.resource == r:
		return fmt.Sprintf("%s, collected from %s", r.ref, graph.Exporters(r.cause.exports))
	case r.pos.File == nil:
		return r.ref.String()
	}
	return fmt.Sprintf("%s at %s", r.ref, r.pos)
}

// reconcile decides what it means that a new resource has a name that an earlier one has too.
func (p *pass) reconcile(earlier, r *resource, name string) {
	sameTitle := earlier.ref.Title == r.ref.Title
	switch {
	case earlier.cause != nil && earlier.resourceType != classType && r.cause == nil:
		p.yield(earlier, r)
	case r.cause != nil && r.cause != earlier.cause:
		p.check(r.pos, clashWith(earlier, "it clashes: %s is already declared"))
	case r.schema == nil || r.cause != nil || earlier == p.mainStage || sameTitle && earlier.module() == r.module():
		if r.resourceType == classType {
			p.check(r.pos, clashWith(earlier, "duplicate declaration: %s is already declared; a class with parameters must be declared once, before any include of it"))
		}
		p.fail(r.pos, "duplicate declaration: %s is already declared", earlier)
	case earlier.key == r.key && (r.schema.Isomorphic || haveSameAttributes(earlier, r)):
		if earlier.twins == nil {
			earlier.twins = &[]*resource{earlier}
		}
		if r.twins == nil {
			r.twins, *earlier.twins = earlier.twins, append(*earlier.twins, r)
		}
	case sameTitle && name == r.ref.Title:
		p.shareTitle(earlier)
		p.shareTitle(r)
	default:
		p.fail(r.pos, "duplicate declaration: '%s' already names %s", name, earlier)
	}
}

// shareTitle makes Type['module::title'] name the resource.
func (p *pass) shareTitle(r *resource) {
	if r.sharesTitle {
		return
	}
	r.sharesTitle = true
	ref := graph.Ref{Type: r.ref.Type, Title: r.qualifiedTitle()}
	if other := p.byName[ref]; other != nil {
		p.fail(r.pos, "another module also uses the title of %s, but the name %s is taken by %s", r.ref, ref, other)
	}
	p.byName[ref] = r
}

// isAdditive reports whether two declarations' values for an attribute are joined, and so never disagree.
func isAdditive(name string) bool { return isRelationship(name) || name == "tag" || name == "alias" }

func haveSameAttributes(a, b *resource) bool {
	command := func(r *resource, name string) value.Value {
		if v := r.get(name); v != nil || name != r.schema.Namevars[0] {
			return v
		}
		return value.String(r.ref.Title)
	}
	return !slices.ContainsFunc(slices.Concat(a.params, b.params), func(given param) bool {
		return !isAdditive(given.name) && !agree(command(a, given.name), command(b, given.name))
	})
}

// agree compares values as they would be in a catalog, where true and 'true', or 0 and '0', mean the same.
func agree(a, b value.Value) bool {
	switch a.(type) {
	case value.String, value.Bool, value.Int:
		switch b.(type) {
		case value.String, value.Bool, value.Int:
			return value.ToString(a) == value.ToString(b)
		}
	}
	return value.Same(a, b) || graph.Equal(value.ToGraph(a), value.ToGraph(b))
}

// declaredParams are the attributes as they were before any collector changed them.
func (r *resource) declaredParams() []param {
	params := slices.Clone(r.params)
	for _, attribute := range r.amendments {
		params = slices.DeleteFunc(params, func(given param) bool { return given.name == attribute.name })
		if attribute.declared != nil {
			params = append(params, *attribute.declared)
		}
	}
	return params
}

func (p *pass) checkAgreement(a, b *resource) {
	p.current = b.declarer()
	first, second := a.declaredParams(), b.declaredParams()
	valueIn := func(params []param, name string) value.Value {
		if given := findParam(params, name); given != nil {
			return given.value
		}
		return nil
	}
	for _, given := range slices.Concat(first, second) {
		one, other := valueIn(first, given.name), valueIn(second, given.name)
		if isAdditive(given.name) || agree(one, other) || a.ref.Type == "Package" && given.name == "ensure" && meansInstalled(one) && meansInstalled(other) {
			continue
		}
		// What removes or reaches other things must be wanted by both.
		widens := slices.Contains([]string{"purge", "recurse", "force"}, given.name)
		if one != nil && other != nil || widens {
			p.fail(b.pos, "%s and %s manage the same thing, but disagree on '%s': %s and %s",
				a, b, given.name, describeSetting(one), describeSetting(other))
		}
	}
	p.current = nil
}

func meansInstalled(v value.Value) bool {
	return agree(v, value.String("present")) || agree(v, value.String("installed"))
}

func describeSetting(v value.Value) string {
	if v == nil {
		return "not set"
	}
	return graph.Describe(value.ToGraph(v))
}

// mergeTwins makes one resource of the real declarations of each thing, and returns those resources.
func (p *pass) mergeTwins() []*resource {
	var merged []*resource
	for _, r := range p.resources {
		if r.twins == nil || (*r.twins)[0] != r {
			continue
		}
		for i, later := range *r.twins {
			for _, earlier := range (*r.twins)[:i] {
				p.checkAgreement(earlier, later)
			}
		}
		real := slices.DeleteFunc(slices.Clone(*r.twins), func(twin *resource) bool { return twin.virtual })
		if len(real) > 1 {
			p.merge(real)
			merged = append(merged, real[0])
		}
		for _, twin := range *r.twins {
			if twin.virtual && len(real) > 0 {
				twin.mergedInto = real[0]
			}
		}
	}
	return merged
}

// merge keeps the place of the first declaration. Nothing else depends on their order.
func (p *pass) merge(twins []*resource) {
	kept := twins[0]
	twins = slices.Clone(twins)
	slices.SortFunc(twins, func(a, b *resource) int {
		return cmp.Or(cmp.Compare(a.finalTitle(), b.finalTitle()), cmp.Compare(a.module(), b.module()))
	})
	named := twins[max(0, slices.IndexFunc(twins, func(r *resource) bool { return r.finalTitle() == r.key }))]
	var params []param
	var amendments []amendment
	for _, twin := range twins {
		for _, given := range twin.declaredParams() {
			params = joinParam(params, p.withSignedReferences(given))
		}
		for _, attribute := range twin.amendments {
			amendments = append(amendments, attribute.changes...)
		}
		for _, tag := range twin.tags.list {
			kept.tags.add(tag)
		}
		kept.exported = kept.exported || twin.exported
	}
	for _, twin := range twins {
		if twin != kept {
			twin.mergedInto, twin.absorbed, twin.virtual, twin.exported = kept, true, true, false
		}
	}
	kept.mergedTitle = named.finalTitle()
	kept.params, kept.amendments = params, nil
	slices.SortStableFunc(amendments, func(a, b amendment) int { return cmp.Compare(a.by.serial, b.by.serial) })
	for i, change := range amendments {
		if !slices.ContainsFunc(amendments[:i], func(a amendment) bool { return a.by == change.by && a.name == change.name }) {
			p.amend(kept, change)
		}
	}
}

func joinParam(params []param, given param) []param {
	current := findParam(params, given.name)
	switch {
	case current == nil:
		return append(params, given)
	case current.value == nil:
		*current = given
	case given.value != nil && isAdditive(given.name):
		joined := value.Flatten(current.value, given.value)
		if !isRelationship(given.name) {
			joined = value.SetOf(joined).Keys()
		}
		current.value, current.flat = joined, false
	}
	return params
}

func (r *resource) finalTitle() string {
	switch {
	case r.mergedTitle != "":
		return r.mergedTitle
	case r.sharesTitle:
		return r.qualifiedTitle()
	}
	return r.ref.Title
}

// final is the resource that stands for a declaration in the catalog.
func (r *resource) final() *resource {
	if r.mergedInto != nil {
		return r.mergedInto
	}
	return r
}

func (r *resource) finalRef() graph.Ref {
	return graph.Ref{Type: r.ref.Type, Title: r.final().finalTitle()}
}

// withSignedReferences keeps the meaning of references written as strings, once they are joined with another module's.
func (p *pass) withSignedReferences(given param) param {
	if !isRelationship(given.name) || given.value == nil {
		return given
	}
	var targets value.Array
	for _, target := range value.Flatten(given.value) {
		if target != nil {
			wanted := p.reference(target, given.pos)
			targets = append(targets, signed(value.Reference(wanted.Type, wanted.Title), wanted.module))
		}
	}
	given.value, given.flat = targets, false
	return given
}

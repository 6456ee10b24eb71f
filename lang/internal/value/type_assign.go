package value

import "slices"

// Assignable reports whether every instance of from is an instance of to.
func Assignable(to, from Type) bool { return new(checker).accepts(to, from) }

// comparisons are what a checker knows of the pairs of types that have an alias among them.
type comparisons struct {
	outcomes map[comparison]outcome
	// accepted lists the pairs found assignable, in order. They may rest on a pair that is still open.
	accepted []comparison
	// How often an open pair was met again, and taken to be assignable or not to be.
	hopes, doubts int
}

type comparison struct{ to, from Type }

type outcome uint8

const (
	unknown outcome = iota
	open
	assignable
	notAssignable
)

func (c *checker) accepts(to, from Type) (verdict bool) {
	if to == from || to == Any || inFamily(to, unitFamily) != nil || inFamily(from, unitFamily) != nil {
		c.spend(1)
		return true
	}
	c.spend(2)
	c.descend()
	if isResolvedAlias(to) || isResolvedAlias(from) {
		verdict = c.acceptsOnce(to, from, func() bool { return c.accepts(Underlying(to), Underlying(from)) })
	} else {
		verdict = c.acceptsUnion(to, from)
	}
	c.ascend()
	return verdict
}

func isResolvedAlias(t Type) bool {
	alias, ok := t.(*Alias)
	return ok && alias.target != nil
}

// acceptsOnce compares a pair unless its outcome is known. Meeting an open pair again means a recursive
// type and nothing found against it, unless no collection lay in between.
func (c *checker) acceptsOnce(to, from Type, compare func() bool) bool {
	pair := comparison{to, from}
	c.spend(stepsPerLookup)
	switch c.outcomes[pair] {
	case assignable:
		c.hopes++
		return true
	case notAssignable:
		return false
	case open:
		alias, isAlias := to.(*Alias)
		if !isResolvedAlias(from) && (!isAlias || alias.isCircular) {
			c.doubts++
			return false
		}
		c.hopes++
		return true
	}
	if c.outcomes == nil {
		c.outcomes = map[comparison]outcome{}
	}
	c.spend(10 * stepsPerLookup) // which bounds the memory too
	c.outcomes[pair] = open
	before := c.comparisons
	if compare() {
		c.outcomes[pair] = assignable
		c.accepted = append(c.accepted, pair)
		return true
	}
	if c.hopes != before.hopes {
		for _, doubtful := range c.accepted[len(before.accepted):] {
			delete(c.outcomes, doubtful)
		}
		c.accepted = c.accepted[:len(before.accepted)]
	}
	if c.doubts == before.doubts {
		c.outcomes[pair] = notAssignable
	} else {
		delete(c.outcomes, pair)
	}
	return false
}

func (c *checker) acceptsUnion(to, from Type) bool {
	if wrapper, ok := from.(*dataType); ok {
		switch {
		case wrapper.family == variantFamily:
			return to == plainTypes[variantFamily] || len(wrapper.parts) > 0 && c.acceptsAll(to, wrapper.parts)
		case wrapper.family == optionalFamily:
			return c.accepts(to, UndefType) && c.acceptsAll(to, wrapper.parts)
		case wrapper.family == notUndefFamily && !c.accepts(wrapper.part(0), UndefType):
			return c.accepts(to, wrapper.part(0))
		}
	}
	return c.acceptsSingle(to, from)
}

func (c *checker) acceptsAll(to Type, from []Type) bool {
	return !slices.ContainsFunc(from, func(t Type) bool { return !c.accepts(to, t) })
}

// acceptsSingle handles a from that is no union.
func (c *checker) acceptsSingle(to, from Type) bool {
	switch to := to.(type) {
	case ResourceType:
		if class, ok := from.(ClassType); ok && class.Passed { // Puppet has made a resource of it
			return to.TypeName == ""
		}
		other, ok := from.(ResourceType)
		return ok && (to.TypeName == "" || to.TypeName == other.TypeName && (to.Title == "" || to.Title == other.Title))
	case ClassType:
		other, ok := from.(ClassType)
		return ok && (to.Name == "" || to.Name == other.Name)
	case *objectType:
		return c.inherits(asObjectType(from), to)
	case *narrowedObjectType:
		other, ok := from.(*narrowedObjectType)
		return ok && c.inherits(other.base, to.base) && c.matchesByName(to.parameters, other.parameters, true)
	case *TypeSet, *typeReference:
		return Same(to, from)
	case *dataType:
		return c.dataAccepts(to, from)
	}
	return false
}

func (c *checker) dataAccepts(to *dataType, from Type) bool {
	switch to.family {
	case variantFamily:
		return slices.ContainsFunc(to.parts, func(choice Type) bool { return c.accepts(choice, from) })
	case optionalFamily:
		return from == UndefType || c.accepts(to.part(0), from)
	case notUndefFamily:
		return !c.accepts(from, UndefType) && c.accepts(to.part(0), from)
	case initFamily:
		return c.initAccepts(to, from)
	}
	switch from := from.(type) {
	case ResourceType, ClassType:
		return to.family == catalogEntryFamily
	case *objectType, *narrowedObjectType:
		return to.family == objectFamily
	case *TypeSet:
		return to.family == typeSetFamily
	case *dataType:
		return c.familyAccepts(to, from)
	}
	return false
}

func (c *checker) familyAccepts(to, from *dataType) bool {
	c.spend(len(to.literals) + len(from.literals))
	switch to.family {
	case stringFamily, enumFamily, patternFamily:
		return from.family.within(stringFamily) && c.acceptsStrings(to, from)
	case collectionFamily:
		return from.family.within(collectionFamily) && to.sizes().cover(from.sizes())
	case arrayFamily, tupleFamily:
		return (from.family == arrayFamily || from.family == tupleFamily) && c.acceptsLists(to, from)
	case hashFamily:
		return c.hashAccepts(to, from)
	case structFamily:
		return c.structAccepts(to, from)
	case iterableFamily:
		c.spend(stepsPerLookup * (len(from.parts) + len(from.members)))
		element := from.elementType()
		return element != nil && c.accepts(to.part(0), element)
	}
	if !from.family.within(to.family) || !to.limits.cover(from.limits) {
		return false
	}
	switch to.family {
	case typeFamily, iteratorFamily:
		return len(to.parts) == 0 || len(from.parts) > 0 && c.accepts(to.parts[0], from.parts[0])
	case sensitiveFamily:
		return c.accepts(to.part(0), from.part(0))
	case callableFamily:
		return c.callableAccepts(to, from)
	}
	return len(to.literals) == 0 || len(from.literals) > 0 && c.acceptsLiterals(to, from)
}

func (c *checker) acceptsLiterals(to, from *dataType) bool {
	switch to.family {
	case semVerFamily:
		allowed, _ := allOfKind[SemVerRange](to.literals)
		offered, _ := allOfKind[SemVerRange](from.literals)
		return !slices.ContainsFunc(offered, func(versions SemVerRange) bool {
			return !slices.ContainsFunc(allowed, func(r SemVerRange) bool { return r.Covers(versions.Range) })
		})
	case uriFamily:
		return Same(to.literals, from.literals) || c.matchesByName(to.literals[0].(*Hash), from.literals[0].(*Hash), true)
	}
	return Same(to.literals, from.literals)
}

func (c *checker) acceptsStrings(to, from *dataType) bool {
	switch {
	case len(to.literals) == 0:
		return to.sizes().cover(from.sizes())
	case from.family == patternFamily || from.ignoreCase && !to.ignoreCase && to.family != patternFamily:
		return Same(to, from)
	}
	return len(from.literals) > 0 && !slices.ContainsFunc(from.literals, func(text Value) bool { return !c.fits(to, text) })
}

func (c *checker) acceptsLists(to, from *dataType) bool {
	sizes := from.sizes()
	if from == plainTypes[tupleFamily] && to.family == arrayFamily { // to an Array, a bare Tuple has no elements
		sizes = exactly(Int(0))
	}
	if !to.sizes().cover(sizes) {
		return false
	}
	slots := max(len(to.parts), len(from.parts))
	if longest, bounded := sizes.high.(Int); bounded {
		slots = int(min(Int(slots), longest))
	}
	if from.family == tupleFamily { // its last type is not taken to repeat
		if slots = len(from.parts); slots == 0 && len(to.parts) > 0 {
			return to.sizes().low == Int(0)
		}
	}
	for i := range slots {
		if !c.accepts(to.part(i), from.part(i)) {
			return false
		}
	}
	return true
}

func (c *checker) hashAccepts(to, from *dataType) bool {
	if from.family != hashFamily && from.family != structFamily || !to.sizes().cover(from.sizes()) {
		return false
	}
	if from.family == hashFamily {
		return from.isEmpty() || c.accepts(to.part(0), from.part(0)) && c.accepts(to.part(1), from.part(1))
	}
	return !slices.ContainsFunc(from.members, func(m member) bool {
		return !c.fits(to.part(0), m.name) || !c.accepts(to.part(1), m.value)
	})
}

func (c *checker) structAccepts(to, from *dataType) bool {
	c.spend(len(to.members) * len(from.members) / 2)
	required, shared := 0, 0
	for _, m := range to.members {
		at := slices.IndexFunc(from.members, func(other member) bool { return other.name == m.name })
		switch {
		case at >= 0:
			if shared++; c.isOptional(from.members[at]) && !c.isOptional(m) || !c.accepts(m.value, from.members[at].value) {
				return false
			}
		case c.isOptional(m):
		case from.family == hashFamily && c.accepts(StringType, from.part(0)) && c.accepts(m.value, from.part(1)):
			required++
		default:
			return false
		}
	}
	if from.family == hashFamily {
		return limits{Int(required), Int(len(to.members))}.cover(from.sizes())
	}
	return from.family == structFamily && shared == len(from.members)
}

// A Callable's parts are its parameters as a Tuple, its block and its result.
func (c *checker) callableAccepts(to, from *dataType) bool {
	return len(to.parts) == 0 || len(from.parts) > 0 &&
		c.accepts(from.parts[0], to.parts[0]) && c.accepts(from.parts[1], to.parts[1]) && c.accepts(to.parts[2], from.parts[2])
}

func (t *dataType) isEmpty() bool { return t.limits.high == Int(0) }

// elementType is what iterating an instance yields, or nil if instances cannot be iterated.
func (t *dataType) elementType() Type {
	switch t.family {
	case stringFamily, enumFamily:
		return &dataType{family: stringFamily, limits: exactly(Int(1))}
	case integerFamily:
		return IntegerType
	case arrayFamily, collectionFamily, iterableFamily, iteratorFamily:
		if t.isEmpty() {
			return plainTypes[unitFamily]
		}
		return t.part(0)
	case tupleFamily:
		return Variant(t.parts...)
	case hashFamily:
		return compose(tupleFamily, t.part(0), t.part(1))
	case structFamily:
		values := make([]Type, len(t.members))
		for i, m := range t.members {
			values[i] = m.value
		}
		return compose(tupleFamily, StringType, Variant(values...))
	case typeFamily:
		if _, ok := IteratorOf(t.part(0)); ok {
			return t.part(0)
		}
	}
	return nil
}

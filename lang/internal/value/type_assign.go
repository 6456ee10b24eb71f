package value

import "slices"

// Assignable reports whether every instance of from is an instance of to.
func Assignable(to, from Type) bool { return new(assigner).accepts(to, from) }

// An assigner remembers the pairs with an alias that it is in the middle of. Meeting one again means a
// recursive type, and nothing found against it.
type assigner struct{ assumed [][2]Type }

func (a *assigner) accepts(to, from Type) bool {
	if to == from || to == Any || inFamily(to, unitFamily) != nil || inFamily(from, unitFamily) != nil {
		return true
	}
	if realTo, realFrom := Underlying(to), Underlying(from); realTo != to || realFrom != from {
		if slices.Contains(a.assumed, [2]Type{to, from}) {
			alias, ok := to.(*Alias)
			return !ok || !alias.isCircular || realFrom != from
		}
		a.assumed = append(a.assumed, [2]Type{to, from})
		defer func() { a.assumed = a.assumed[:len(a.assumed)-1] }()
		return a.accepts(realTo, realFrom)
	}
	if wrapper, ok := from.(*dataType); ok {
		switch {
		case wrapper.family == variantFamily:
			return to == plainTypes[variantFamily] || len(wrapper.parts) > 0 && a.acceptsAll(to, wrapper.parts)
		case wrapper.family == optionalFamily:
			return a.accepts(to, UndefType) && a.acceptsAll(to, wrapper.parts)
		case wrapper.family == notUndefFamily && !a.accepts(wrapper.part(0), UndefType):
			return a.accepts(to, wrapper.part(0))
		}
	}
	return a.acceptsSingle(to, from)
}

func (a *assigner) acceptsAll(to Type, from []Type) bool {
	return !slices.ContainsFunc(from, func(t Type) bool { return !a.accepts(to, t) })
}

// acceptsSingle handles a from that is no union.
func (a *assigner) acceptsSingle(to, from Type) bool {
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
		other, ok := from.(*objectType)
		return ok && to.includes(other)
	case *dataType:
		return a.dataAccepts(to, from)
	}
	return false
}

func (a *assigner) dataAccepts(to *dataType, from Type) bool {
	switch to.family {
	case variantFamily:
		return slices.ContainsFunc(to.parts, func(choice Type) bool { return a.accepts(choice, from) })
	case optionalFamily:
		return from == UndefType || a.accepts(to.part(0), from)
	case notUndefFamily:
		return !a.accepts(from, UndefType) && a.accepts(to.part(0), from)
	case initFamily:
		if other := inFamily(from, initFamily); other != nil {
			return a.accepts(to.part(0), other.part(0))
		}
		return len(to.parts) == 0 && a.accepts(RichDataType, from) || len(to.parts) > 0 && a.accepts(to.parts[0], from)
	}
	switch from := from.(type) {
	case ResourceType, ClassType:
		return to.family == catalogEntryFamily
	case *objectType:
		return to.family == objectFamily
	case *dataType:
		return a.familyAccepts(to, from)
	}
	return false
}

func (a *assigner) familyAccepts(to, from *dataType) bool {
	switch to.family {
	case stringFamily, enumFamily, patternFamily:
		return from.family.within(stringFamily) && acceptsStrings(to, from)
	case collectionFamily:
		return from.family.within(collectionFamily) && to.sizes().cover(from.sizes())
	case arrayFamily, tupleFamily:
		return (from.family == arrayFamily || from.family == tupleFamily) && a.acceptsLists(to, from)
	case hashFamily:
		return a.hashAccepts(to, from)
	case structFamily:
		return a.structAccepts(to, from)
	case iterableFamily:
		element := from.elementType()
		return element != nil && a.accepts(to.part(0), element)
	}
	if !from.family.within(to.family) || !to.limits.cover(from.limits) {
		return false
	}
	switch to.family {
	case typeFamily, sensitiveFamily, iteratorFamily:
		return a.accepts(to.part(0), from.part(0))
	case callableFamily:
		return a.callableAccepts(to, from)
	}
	return len(to.literals) == 0 || len(from.literals) > 0 && acceptsLiterals(to, from)
}

func acceptsLiterals(to, from *dataType) bool {
	switch to.family {
	case semVerFamily:
		allowed, _ := allOfKind[SemVerRange](to.literals)
		offered, _ := allOfKind[SemVerRange](from.literals)
		return !slices.ContainsFunc(offered, func(versions SemVerRange) bool {
			return !slices.ContainsFunc(allowed, func(r SemVerRange) bool { return r.Covers(versions.Range) })
		})
	case uriFamily:
		return Same(to.literals, from.literals) || new(checker).matchesAny(to.literals, from.literals[0])
	}
	return Same(to.literals, from.literals)
}

func acceptsStrings(to, from *dataType) bool {
	switch {
	case len(to.literals) == 0:
		return to.sizes().cover(from.sizes())
	case from.family == patternFamily || from.ignoreCase && !to.ignoreCase:
		return Same(to, from)
	}
	return len(from.literals) > 0 && !slices.ContainsFunc(from.literals, func(text Value) bool { return !to.IsInstance(text) })
}

func (a *assigner) acceptsLists(to, from *dataType) bool {
	sizes := from.sizes()
	if !to.sizes().cover(sizes) {
		return false
	}
	slots := max(len(to.parts), len(from.parts))
	if longest, bounded := sizes.high.(Int); bounded {
		slots = int(min(Int(slots), longest))
	}
	for i := range slots {
		if !a.accepts(to.part(i), from.part(i)) {
			return false
		}
	}
	return true
}

func (a *assigner) hashAccepts(to, from *dataType) bool {
	if from.family != hashFamily && from.family != structFamily || !to.sizes().cover(from.sizes()) {
		return false
	}
	if from.family == hashFamily {
		return from.isEmpty() || a.accepts(to.part(0), from.part(0)) && a.accepts(to.part(1), from.part(1))
	}
	return !slices.ContainsFunc(from.members, func(m member) bool {
		return !to.part(0).IsInstance(m.name) || !a.accepts(to.part(1), m.value)
	})
}

func (a *assigner) structAccepts(to, from *dataType) bool {
	required, shared := 0, 0
	for _, m := range to.members {
		at := slices.IndexFunc(from.members, func(other member) bool { return other.name == m.name })
		switch {
		case at >= 0:
			if shared++; from.members[at].isOptional() && !m.isOptional() || !a.accepts(m.value, from.members[at].value) {
				return false
			}
		case m.isOptional():
		case from.family == hashFamily && a.accepts(StringType, from.part(0)) && a.accepts(m.value, from.part(1)):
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
func (a *assigner) callableAccepts(to, from *dataType) bool {
	return len(to.parts) == 0 || len(from.parts) > 0 &&
		a.accepts(from.parts[0], to.parts[0]) && a.accepts(from.parts[1], to.parts[1]) && a.accepts(to.parts[2], from.parts[2])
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

package value

import (
	"slices"
	"strings"
)

// normalize rewrites a type as Puppet does with the definition of an alias. That mostly changes how it
// reads, but Array[Any, 1] and Collection[1] also lose their limits.
func (c *checker) normalize(t Type) Type {
	data, ok := t.(*dataType)
	if !ok || data == plainTypes[data.family] {
		return t
	}
	c.descend()
	defer c.ascend()
	if data.family == collectionFamily || data.family == arrayFamily && data.part(0) == Any && !data.isEmpty() {
		return plainTypes[data.family]
	}
	normal := data.clone()
	normal.parts, normal.members = mapTypes(data.parts, c.normalize), slices.Clone(data.members)
	for i, m := range data.members {
		normal.members[i].value = c.normalize(m.value)
	}
	switch data.family {
	case optionalFamily, notUndefFamily:
		return c.normalizeWrapper(normal)
	case variantFamily:
		return c.normalizeVariant(normal, Same(typeValues(normal.parts), typeValues(data.parts)))
	}
	return normal
}

// normalizeWrapper drops an Optional or a NotUndef that changes nothing, or that the other undoes.
func (c *checker) normalizeWrapper(t *dataType) Type {
	inner, opposite := t.part(0), optionalFamily
	if t.family == optionalFamily {
		opposite = notUndefFamily
	}
	if undone := inFamily(inner, opposite); undone != nil {
		return c.normalize(compose(t.family, undone.parts...))
	}
	if len(t.parts) > 0 && c.accepts(inner, UndefType) == (t.family == optionalFamily) {
		return inner
	}
	return t
}

func (c *checker) normalizeVariant(t *dataType, isUnchanged bool) Type {
	var defined []Type
	isOptional := false
	for _, choice := range t.parts {
		if wrapper := inFamily(choice, optionalFamily); wrapper != nil {
			defined, isOptional = append(defined, wrapper.parts...), true
		} else if choice == UndefType {
			isOptional = true
		} else {
			defined = append(defined, choice)
		}
	}
	if isOptional {
		return c.normalize(Optional(Variant(defined...)))
	}
	choices := flattenVariants(t.parts)
	merged := c.mergeChoices(choices)
	if isUnchanged && len(merged) == len(choices) {
		return t
	}
	return Variant(merged...)
}

// mergeChoices joins the choices that are of one sort. Merged ranges go to the front, and the rest to the end.
func (c *checker) mergeChoices(choices []Type) []Type {
	literalsOf := func(types []*dataType) (literals Array) {
		for _, t := range types {
			literals = append(literals, t.literals...)
		}
		return SetOf(literals).Keys()
	}
	isNames := func(t *dataType) bool {
		return (t.family == enumFamily || t.family == stringFamily) && len(t.literals) > 0
	}
	if alike, rest := separate(choices, ofFamily(notUndefFamily)); len(alike) > 1 {
		inner := mapTypes(alike, func(t *dataType) Type { return t.part(0) })
		choices = slices.Concat(rest, []Type{compose(notUndefFamily, c.normalize(Variant(inner...)))})
	}
	if alike, rest := separate(choices, func(t *dataType) bool { return isNames(t) && !t.ignoreCase }); len(alike) > 1 {
		choices = slices.Concat(rest, []Type{enumOf(textsOf(literalsOf(alike)))})
	}
	if alike, rest := separate(choices, func(t *dataType) bool { return isNames(t) && t.ignoreCase }); len(alike) > 1 {
		names := textsOf(literalsOf(alike))
		for i, name := range names {
			names[i] = strings.ToLower(name)
		}
		merged := enumOf(names)
		merged.ignoreCase = true
		choices = slices.Concat(rest, []Type{merged})
	}
	if alike, rest := separate(choices, ofFamily(patternFamily)); len(alike) > 1 {
		choices = slices.Concat(rest, []Type{literalType(patternFamily, literalsOf(alike)...)})
	}
	if alike, rest := separate(choices, ofFamily(semVerFamily)); len(alike) > 1 {
		choices = append([]Type{literalType(semVerFamily, mergeVersionRanges(literalsOf(alike))...)}, rest...)
	}
	for _, f := range []family{integerFamily, floatFamily, timespanFamily, timestampFamily} {
		if alike, rest := separate(choices, ofFamily(f)); len(alike) > 1 {
			choices = append(mapTypes(mergeFromLast(alike, joinRanges), func(t *dataType) Type { return t }), rest...)
		}
	}
	return choices
}

func ofFamily(f family) func(*dataType) bool { return func(t *dataType) bool { return t.family == f } }

func separate(types []Type, isWanted func(*dataType) bool) (wanted []*dataType, rest []Type) {
	for _, t := range types {
		if data, ok := t.(*dataType); ok && isWanted(data) {
			wanted = append(wanted, data)
		} else {
			rest = append(rest, t)
		}
	}
	return wanted, rest
}

// mergeFromLast lets the last item take in each of the others that it can, and goes on with those left.
func mergeFromLast[T any](items []T, join func(a, b T) (T, bool)) (merged []T) {
	var work budget
	for len(items) > 0 {
		work.spend(stepsPerLookup * len(items))
		grown := items[len(items)-1]
		var left []T
		for _, item := range items[:len(items)-1] {
			if joined, ok := join(grown, item); ok {
				grown = joined
			} else {
				left = append(left, item)
			}
		}
		merged, items = append(merged, grown), left
	}
	return merged
}

// joinRanges gives one range for two that overlap, or that leave no Integer between them.
func joinRanges(a, b *dataType) (*dataType, bool) {
	leavesGap := func(high, low Value) bool {
		if last, ok := high.(Int); ok && low == last+1 {
			return false
		}
		order, ok := Order(high, low)
		return ok && order < 0
	}
	if leavesGap(a.limits.high, b.limits.low) || leavesGap(b.limits.high, a.limits.low) {
		return nil, false
	}
	return &dataType{family: a.family, limits: a.limits.joined(b.limits)}, true
}

func mergeVersionRanges(ranges Array) Array {
	merged := mergeFromLast(ranges, func(a, b Value) (Value, bool) {
		joined, ok := a.(SemVerRange).Join(b.(SemVerRange).Range)
		return SemVerRange{joined}, ok
	})
	slices.Reverse(merged)
	return merged
}

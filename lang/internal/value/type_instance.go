package value

import (
	"cmp"
	"slices"
	"unicode/utf8"
)

// A checker tests values against types, and types against each other, within one budget. Aliases make
// a type a graph with far more paths than nodes, so it remembers what it has been through.
type checker struct {
	budget
	// err is that of a regular expression that ran out of time, or of an Init type that cannot be.
	err error

	// tried lists the aliases and Init types that the values being checked have been tried against.
	// Those of the innermost value start at firstTried.
	tried      []Type
	firstTried int
	// verdicts holds the outcome of each costly check of a collection.
	verdicts map[typedPlace]bool

	comparisons
	// ignoresConversions makes Init[T] just T. Working out an identity needs that, since conversions need identities.
	ignoresConversions bool
}

type typedPlace struct {
	wanted Type
	first  *Value
	length int
}

// What some kinds of work cost in steps.
const (
	pointersPerStep = 16
	bytesPerStep    = 16
	stepsPerMatch   = 20
	stepsPerLookup  = 10
)

// IsInstance tests v against the type.
func (t *dataType) IsInstance(v Value) bool {
	return t.family == anyFamily || new(checker).fitsData(t, v)
}

// fits tests a value that is not being tested already: an element, or the whole.
func (c *checker) fits(t Type, v Value) bool {
	const worthKeeping = 100 // steps
	if c.verdicts != nil && isFilledCollection(v) {
		c.spend(2)
		if verdict, ok := c.verdicts[typedPlaceOf(t, v)]; ok {
			return verdict
		}
	}
	outer, before := c.firstTried, c.steps
	c.firstTried = len(c.tried)
	verdict := c.fitsChoice(t, v)
	c.tried, c.firstTried = c.tried[:c.firstTried], outer
	if c.depth > 0 && c.steps-before > worthKeeping && isFilledCollection(v) {
		if c.verdicts == nil {
			c.verdicts = map[typedPlace]bool{}
		}
		c.spend(stepsPerLookup)
		c.verdicts[typedPlaceOf(t, v)] = verdict
	}
	return verdict
}

func isFilledCollection(v Value) bool {
	first, _ := placeOf(v)
	return first != nil
}

func typedPlaceOf(t Type, v Value) typedPlace {
	first, length := placeOf(v)
	return typedPlace{t, first, length}
}

// fitsChoice tests the current value against one of the types that it may have.
func (c *checker) fitsChoice(t Type, v Value) (verdict bool) {
	c.descend()
	switch t := t.(type) {
	case *dataType:
		verdict = c.fitsData(t, v)
	case *Alias:
		verdict = t.target != nil && c.isFirstTry(t) && c.fitsChoice(t.target, v)
	case *objectType:
		verdict = c.fitsObject(t, v)
	case *narrowedObjectType:
		verdict = c.fitsNarrowed(t, v)
	default:
		verdict = t.IsInstance(v)
	}
	c.ascend()
	return verdict
}

// isFirstTry notes that the current value is being tried against t. A second try can add nothing:
// the first has failed, or is still under way.
func (c *checker) isFirstTry(t Type) bool {
	tried := c.tried[c.firstTried:]
	c.spend(len(tried) / 2)
	if slices.Contains(tried, t) {
		return false
	}
	c.tried = append(c.tried, t)
	return true
}

func (c *checker) fitsData(t *dataType, v Value) bool {
	switch t.family {
	case anyFamily, unitFamily:
		return true
	case optionalFamily:
		return v == nil || len(t.parts) > 0 && c.fitsChoice(t.parts[0], v)
	case notUndefFamily:
		return v != nil && c.fitsChoice(t.part(0), v)
	case variantFamily:
		return slices.ContainsFunc(t.parts, func(choice Type) bool { return c.fitsChoice(choice, v) })
	case iterableFamily:
		_, ok := IteratorOf(v)
		return ok && (t.part(0) == Any || c.accepts(t, c.reducedTypeOf(v)))
	case initFamily:
		return c.fitsInit(t, v)
	}
	switch v := v.(type) {
	case nil:
		return t.family == undefFamily
	case String:
		return c.fitsString(t, v)
	case Int:
		return integerFamily.within(t.family) && t.limits.admitInt(int64(v))
	case Bool:
		return booleanFamily.within(t.family) && (len(t.literals) == 0 || t.literals[0] == v)
	case Array:
		return c.fitsArray(t, v)
	case *Hash:
		return c.fitsHash(t, v)
	}
	return c.fitsRare(t, v)
}

func (c *checker) fitsRare(t *dataType, v Value) bool {
	switch v := v.(type) {
	case Float:
		return floatFamily.within(t.family) && t.limits.admit(v)
	case Timespan:
		return timespanFamily.within(t.family) && t.limits.admit(v)
	case Timestamp:
		return timestampFamily.within(t.family) && t.limits.admit(v)
	case *Regexp:
		return regexpFamily.within(t.family) && (len(t.literals) == 0 || Same(t.literals[0], v))
	case SemVer:
		return semVerFamily.within(t.family) && c.matchesAny(t.literals, v)
	case URI:
		return t.family == uriFamily && (len(t.literals) == 0 || c.matchesByName(t.literals[0].(*Hash), v.parts, false))
	case Sensitive:
		return t.family == sensitiveFamily && c.fits(t.part(0), v.Value)
	case Type:
		if _, isSet := v.(*TypeSet); t.family == typeSetFamily {
			return isSet || v == t
		}
		return t.family == objectFamily || t.family == typeFamily && c.accepts(t.part(0), v)
	}
	return c.accepts(t, c.reducedTypeOf(v))
}

func (c *checker) fitsString(t *dataType, text String) bool {
	switch t.family {
	case enumFamily:
		if t.ignoreCase {
			c.spend(len(t.literals))
			return slices.ContainsFunc(t.literals, func(name Value) bool { return Equal(text, name) })
		}
		_, found := slices.BinarySearchFunc(t.literals, text, func(name Value, text String) int {
			return cmp.Compare(name.(String), text)
		})
		return found
	case patternFamily:
		return c.matchesAny(t.literals, text)
	case stringFamily:
		if len(t.literals) > 0 {
			return t.literals[0] == text
		}
		if t.limits.low != nil {
			c.spend(len(text) / bytesPerStep)
		}
		return t.limits.low == nil || t.limits.admitInt(int64(utf8.RuneCountInString(string(text))))
	}
	return stringFamily.within(t.family)
}

// matchesAny is true if there are no patterns, or if v matches one as it would in a case statement.
func (c *checker) matchesAny(patterns Array, v Value) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern Value) bool {
		if c.err != nil {
			return false
		}
		c.spend(stepsPerMatch)
		var matched bool
		re, isRegexp := pattern.(*Regexp)
		if text, isText := v.(String); isRegexp && isText {
			c.spend(len(text) / 4)
			matched, c.err = re.Matches(string(text))
		} else {
			matched, _, c.err = c.caseMatch(v, pattern)
		}
		return matched
	})
}

func (c *checker) fitsArray(t *dataType, items Array) bool {
	if !arrayFamily.within(t.family) && t.family != tupleFamily || !t.sizes().admitInt(int64(len(items))) {
		return false
	}
	if len(t.parts) > 0 {
		for i, item := range items {
			if !c.fits(t.part(i), item) {
				return false
			}
		}
	}
	return true
}

func (c *checker) fitsHash(t *dataType, h *Hash) bool {
	if t.family == structFamily {
		c.spend(len(t.members))
		present := 0
		for _, m := range t.members {
			v, ok := h.Get(m.name)
			if ok && !c.fits(m.value, v) || !ok && !c.isOptional(m) {
				return false
			}
			if ok {
				present++
			}
		}
		return present == h.Len()
	}
	if !hashFamily.within(t.family) || !t.limits.admitInt(int64(h.Len())) {
		return false
	}
	return len(t.parts) == 0 || !slices.ContainsFunc(h.Entries(), func(entry Entry) bool {
		return !c.fits(t.parts[0], entry.Key) || !c.fits(t.parts[1], entry.Value)
	})
}

// sizes gives the limits on the length of a string or a collection, which some types only imply.
func (t *dataType) sizes() limits {
	switch {
	case t.limits.low != nil:
		return t.limits
	case t.family == tupleFamily && len(t.parts) > 0:
		return exactly(Int(len(t.parts)))
	case t.family == structFamily:
		return exactly(Int(len(t.members)))
	case t.family != patternFamily && len(t.literals) > 0:
		lengths := make([]int, len(t.literals))
		for i, text := range t.literals {
			lengths[i] = utf8.RuneCountInString(ToString(text))
		}
		return limits{Int(slices.Min(lengths)), Int(slices.Max(lengths))}
	}
	return limits{low: Int(0)}
}

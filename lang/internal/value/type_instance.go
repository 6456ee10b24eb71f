package value

import (
	"slices"
	"unicode/utf8"
)

// A checker tests values against types. It keeps the error of a regular expression that ran out of time.
type checker struct{ err error }

// IsInstance tests v against the type.
func (t *dataType) IsInstance(v Value) bool {
	return t.family == anyFamily || new(checker).fitsData(t, v, nil)
}

// fits tests v. entered lists the circular aliases already being tried on this same value.
func (c *checker) fits(t Type, v Value, entered []*Alias) bool {
	switch t := t.(type) {
	case *dataType:
		return c.fitsData(t, v, entered)
	case *Alias:
		if t.isCircular {
			if slices.Contains(entered, t) {
				return false
			}
			entered = append(entered, t)
		}
		return t.target != nil && c.fits(t.target, v, entered)
	}
	return t.IsInstance(v)
}

func (c *checker) fitsData(t *dataType, v Value, entered []*Alias) bool {
	switch t.family {
	case anyFamily, unitFamily:
		return true
	case optionalFamily:
		return v == nil || len(t.parts) > 0 && c.fits(t.parts[0], v, entered)
	case notUndefFamily:
		return v != nil && c.fits(t.part(0), v, entered)
	case variantFamily:
		return slices.ContainsFunc(t.parts, func(choice Type) bool { return c.fits(choice, v, entered) })
	case iterableFamily:
		_, ok := IteratorOf(v)
		return ok && (t.part(0) == Any || Assignable(t, ReducedTypeOf(v)))
	case initFamily:
		return c.initializes(t, v, entered)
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
		return t.family == uriFamily && (len(t.literals) == 0 || c.matchesAny(t.literals, v.parts))
	case Sensitive:
		return t.family == sensitiveFamily && c.fits(t.part(0), v.Value, nil)
	case Type:
		return t.family == objectFamily || t.family == typeFamily && Assignable(t.part(0), v)
	}
	return Assignable(t, TypeOf(v))
}

func (c *checker) fitsString(t *dataType, text String) bool {
	switch t.family {
	case enumFamily:
		if t.ignoreCase {
			return slices.ContainsFunc(t.literals, func(name Value) bool { return Equal(text, name) })
		}
		return slices.Contains(t.literals, Value(text))
	case patternFamily:
		return c.matchesAny(t.literals, text)
	case stringFamily:
		if len(t.literals) > 0 {
			return t.literals[0] == text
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
		var matched bool
		if re, ok := pattern.(*Regexp); ok {
			matched, c.err = re.Matches(ToString(v))
		} else {
			matched, _, c.err = CaseMatch(v, pattern)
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
			if !c.fits(t.part(i), item, nil) {
				return false
			}
		}
	}
	return true
}

func (c *checker) fitsHash(t *dataType, h *Hash) bool {
	if t.family == structFamily {
		present := 0
		for _, m := range t.members {
			v, ok := h.Get(m.name)
			if ok && !c.fits(m.value, v, nil) || !ok && !m.isOptional() {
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
		return !c.fits(t.parts[0], entry.Key, nil) || !c.fits(t.parts[1], entry.Value, nil)
	})
}

// initializes tests for Init[T]: whether T.new would take v.
func (c *checker) initializes(t *dataType, v Value, entered []*Alias) bool {
	if len(t.parts) == 0 {
		return RichDataType.IsInstance(v)
	}
	if c.fits(t.parts[0], v, entered) {
		return true
	}
	_, err := New(t, []Value{v})
	return err == nil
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

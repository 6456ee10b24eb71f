package value

import "slices"

// A parameter that is given by name (of a class, a defined type or a template) is checked more leniently
// than =~ would. Puppet refuses its value only if it can also describe what is wrong, and it works that out
// on a simplified type, in which Optional and Variant with no argument take anything, and Collection and
// Array[Any] have no limits on their size.

// ParameterMismatch is Mismatch for a parameter that is given by name.
func ParameterMismatch(t Type, v Value) string {
	mismatch := Mismatch(t, v)
	if mismatch == "" {
		return ""
	}
	if _, hasUnknown := unknownWithin(t); !hasUnknown && new(checker).excuses(t, v, map[Type]bool{}) {
		return ""
	}
	return mismatch
}

// IsArrayType is true for Array with or without arguments, but not for an alias of it. Such a type
// describes all the arguments of a *rest parameter together, where any other describes each.
func IsArrayType(t Type) bool { return inFamily(t, arrayFamily) != nil }

// excuses reports whether Puppet finds nothing to say against v. tried has the aliases that v has met already.
func (c *checker) excuses(t Type, v Value, tried map[Type]bool) bool {
	c.descend()
	defer c.ascend()
	if _, isAlias := t.(*Alias); isAlias {
		if tried[t] {
			return false
		}
		tried[t] = true
	}
	data, ok := Underlying(t).(*dataType)
	if !ok {
		return c.fits(t, v)
	}
	switch data.family {
	case optionalFamily:
		return v == nil || len(data.parts) == 0 || c.excuses(data.parts[0], v, tried)
	case variantFamily:
		return len(data.parts) == 0 || slices.ContainsFunc(data.parts, func(choice Type) bool { return c.excuses(choice, v, tried) })
	case notUndefFamily:
		return v != nil && c.excuses(data.part(0), v, tried)
	case collectionFamily:
		return plainTypes[collectionFamily].IsInstance(v)
	case arrayFamily, tupleFamily:
		items, isArray := v.(Array)
		return isArray && c.excusesArray(data, items)
	case hashFamily, structFamily:
		hash, isHash := v.(*Hash)
		return isHash && c.excusesHash(data, hash)
	}
	return c.fits(data, v)
}

// excusesPart is for an element. Unlike a whole value, an empty array there gains from the dropped limits.
func (c *checker) excusesPart(t Type, v Value) bool {
	if data := inFamily(t, arrayFamily); data != nil && data.part(0) == Any {
		return KindOf(v) == "Array"
	}
	return c.fits(t, v) || c.excuses(t, v, map[Type]bool{})
}

func (c *checker) excusesArray(t *dataType, items Array) bool {
	if len(items) == 0 {
		return c.fits(t, items)
	}
	if t.family == arrayFamily && t.part(0) == Any && !t.isEmpty() {
		return true
	}
	if !t.sizes().admit(Int(len(items))) {
		return false
	}
	for i, item := range items {
		if !c.excusesPart(t.part(i), item) {
			return false
		}
	}
	return true
}

func (c *checker) excusesHash(t *dataType, hash *Hash) bool {
	// Puppet looks inside a hash only if all its keys are names.
	if hash.Len() == 0 || !ArrayOf(NonEmptyString).IsInstance(hash.Keys()) {
		return c.fits(t, hash)
	}
	if t.family == structFamily {
		return c.excusesStruct(t, hash)
	}
	if !t.sizes().admit(Int(hash.Len())) {
		return false
	}
	for key, v := range hash.All() {
		if !c.excusesPart(t.part(0), key) || !c.excusesPart(t.part(1), v) {
			return false
		}
	}
	return true
}

func (c *checker) excusesStruct(t *dataType, hash *Hash) bool {
	known := 0
	for _, m := range t.members {
		v, given := hash.Get(m.name)
		if !given {
			if !c.isOptional(m) {
				return false
			}
			continue
		}
		known++
		if !c.excusesPart(m.value, v) {
			return false
		}
	}
	return known == hash.Len()
}

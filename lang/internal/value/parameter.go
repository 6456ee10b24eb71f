package value

import "slices"

// A parameter that is given by name (of a class, a defined type or a template) is checked more leniently
// than =~ would. Puppet refuses its value only if it can also describe what is wrong, and it works that out
// on a simplified type, in which Optional with no argument takes anything, and Collection and Array[Any]
// have no limits on their size.

// ParameterMismatch is Mismatch for a parameter that is given by name.
func ParameterMismatch(t Type, v Value) string {
	mismatch := Mismatch(t, v)
	if mismatch != "" && (&leniency{}).excuses(t, v) {
		return ""
	}
	return mismatch
}

// A leniency is one search for a reason to let a value pass.
type leniency struct{ steps int }

// maxLenientSteps ends the search through aliases that are circular or that multiply. The value is then refused.
const maxLenientSteps = 100_000

// excuses reports whether Puppet finds nothing to say against v.
func (l *leniency) excuses(t Type, v Value) bool {
	if l.steps++; l.steps > maxLenientSteps {
		return false
	}
	data, ok := Underlying(t).(*dataType)
	if !ok {
		return t.IsInstance(v)
	}
	switch data.family {
	case optionalFamily:
		return v == nil || len(data.parts) == 0 || l.excuses(data.parts[0], v)
	case variantFamily:
		return slices.ContainsFunc(data.parts, func(choice Type) bool { return l.excuses(choice, v) })
	case notUndefFamily:
		return v != nil && l.excuses(data.part(0), v)
	case collectionFamily:
		return plainTypes[collectionFamily].IsInstance(v)
	case arrayFamily, tupleFamily:
		items, isArray := v.(Array)
		return isArray && l.excusesArray(data, items)
	case hashFamily, structFamily:
		hash, isHash := v.(*Hash)
		return isHash && l.excusesHash(data, hash)
	}
	return data.IsInstance(v)
}

// excusesPart is for an element. Unlike a whole value, an empty array there gains from the dropped limits.
func (l *leniency) excusesPart(t Type, v Value) bool {
	if data := inFamily(t, arrayFamily); data != nil && data.part(0) == Any {
		return KindOf(v) == "Array"
	}
	return t.IsInstance(v) || l.excuses(t, v)
}

func (l *leniency) excusesArray(t *dataType, items Array) bool {
	if len(items) == 0 {
		return t.IsInstance(items)
	}
	if t.family == arrayFamily && t.part(0) == Any {
		return true
	}
	if !t.sizes().admit(Int(len(items))) {
		return false
	}
	for i, item := range items {
		if !l.excusesPart(t.part(i), item) {
			return false
		}
	}
	return true
}

func (l *leniency) excusesHash(t *dataType, hash *Hash) bool {
	// Puppet looks inside a hash only if all its keys are names.
	if hash.Len() == 0 || !ArrayOf(NonEmptyString).IsInstance(hash.Keys()) {
		return t.IsInstance(hash)
	}
	if t.family == structFamily {
		return l.excusesStruct(t, hash)
	}
	if !t.sizes().admit(Int(hash.Len())) {
		return false
	}
	for key, v := range hash.All() {
		if !l.excusesPart(t.part(0), key) || !l.excusesPart(t.part(1), v) {
			return false
		}
	}
	return true
}

func (l *leniency) excusesStruct(t *dataType, hash *Hash) bool {
	known := 0
	for _, m := range t.members {
		v, given := hash.Get(m.name)
		if !given {
			if !m.isOptional() {
				return false
			}
			continue
		}
		known++
		if !l.excusesPart(m.value, v) {
			return false
		}
	}
	return known == hash.Len()
}

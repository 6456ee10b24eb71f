package value

import (
	"cmp"
	"slices"
)

func (t *dataType) String() string { return standaloneText(t) }

// typeSource writes a type. Whether an alias is followed by its definition is up to w.expands.
func (w *writer) typeSource(t Type) {
	const stepsToWrite = 100
	w.spend(stepsToWrite)
	w.descend()
	defer w.ascend()
	switch t := t.(type) {
	case *Alias:
		w.alias(t)
	case *dataType:
		w.Add(familyNames[t.family])
		if t.family == objectFamily && w.expands {
			w.Add("[{}]")
		}
		if parameters := w.parameters(t); len(parameters) > 0 {
			w.typeParameters(t, parameters)
		}
	case *objectType:
		w.objectType(t)
	case *narrowedObjectType:
		w.Add(cmp.Or(w.nameInSet(t.base), t.base.label()))
		w.typeParameters(t, t.written())
	case *TypeSet:
		w.typeSet(t)
	default:
		w.Add(t.String())
	}
}

func (w *writer) typeParameters(t Type, parameters Array) {
	w.sequence("[", "]", len(parameters), false, func(i int) {
		if i == 0 && inFamily(t, runtimeFamily) != nil {
			w.plain(parameters[i])
		} else {
			w.source(parameters[i])
		}
	})
}

func (w *writer) alias(a *Alias) {
	w.spend(len(w.expanding) / pointersPerStep)
	expands := w.expands && !a.isBuiltin && a.target != nil && !slices.Contains(w.expanding, a)
	if object, ok := a.target.(*objectType); ok && object.name == a.name {
		w.source(object)
		return
	}
	switch {
	case !expands, w.set != nil && !w.isInSet(a):
		w.Add(cmp.Or(w.nameInSet(a), a.name))
		return
	case w.set == nil:
		w.Add(a.name + " = ")
	}
	w.expanding = append(w.expanding, a)
	w.source(a.target)
	w.expanding = w.expanding[:len(w.expanding)-1]
}

// nameOf writes a type briefly, for messages.
func nameOf(t Type) string { return shortened(t, 2000) }

// parameters lists what stands between the type's brackets when it is written out.
func (c *checker) parameters(t *dataType) Array {
	parts, bounds := typeValues(t.parts), t.limits.written()
	switch t.family {
	case arrayFamily, hashFamily:
		if t.isEmpty() || len(bounds) == 0 && t.part(0) == Any && t.part(1) == Any {
			return bounds
		}
	case stringFamily:
		return bounds
	case enumFamily:
		if t.ignoreCase {
			return append(slices.Clip(t.literals), Bool(true))
		}
	case optionalFamily, notUndefFamily:
		if exact := inFamily(t.part(0), stringFamily); exact != nil && len(exact.literals) > 0 {
			return exact.literals
		}
	case sensitiveFamily:
		if t.part(0) == Any {
			return nil
		}
	case timespanFamily, timestampFamily:
		return asTexts(slices.CompactFunc(bounds, Same))
	case semVerFamily:
		return asTexts(t.literals)
	case structFamily:
		return c.structParameters(t)
	case callableFamily:
		return c.callableParameters(t)
	}
	return slices.Concat(parts, t.literals, bounds)
}

func asTexts(values Array) Array {
	texts := slices.Clone(values)
	for i, v := range values {
		if v != (Default{}) {
			texts[i] = String(ToString(v))
		}
	}
	return texts
}

func (l limits) written() Array {
	switch {
	case l.low == nil && l.high == nil:
		return nil
	case l.high == nil:
		return Array{l.low}
	case l.low == nil:
		return Array{Default{}, l.high}
	}
	return Array{l.low, l.high}
}

func (c *checker) structParameters(t *dataType) Array {
	if len(t.members) == 0 {
		return nil
	}
	members := NewHash(len(t.members))
	for _, m := range t.members {
		var key Value = m.name
		if m.presence != anyFamily && c.isOptional(m) != c.accepts(m.value, UndefType) {
			key = compose(m.presence, TypeOf(m.name))
		}
		members.Set(key, m.value)
	}
	return Array{members}
}

func (c *checker) callableParameters(t *dataType) Array {
	if len(t.parts) == 0 {
		return nil
	}
	arguments := slices.DeleteFunc(c.parameters(inFamily(t.parts[0], tupleFamily)), func(v Value) bool {
		return inFamily(v, unitFamily) != nil
	})
	if t.parts[1] != UndefType {
		arguments = append(arguments, t.parts[1])
	}
	if t.parts[2] != Any {
		return Array{arguments, t.parts[2]}
	}
	return arguments
}

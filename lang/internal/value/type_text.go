package value

import (
	"bytes"
	"slices"
)

func (t *dataType) String() string { return writeType(t, nil) }

// writeType spells aliases out unless spelling is nil. It lists those that are being spelled out already.
func writeType(v Value, spelling []*Alias) string {
	nested := func(part Value) string { return writeType(part, spelling) }
	switch v := v.(type) {
	case *Alias:
		if spelling == nil || v.isBuiltin || v.target == nil || slices.Contains(spelling, v) {
			return v.name
		}
		if object, ok := v.target.(*objectType); ok && object.name == v.name {
			return v.name
		}
		return v.name + " = " + writeType(v.target, append(spelling, v))
	case *dataType:
		if parameters := v.parameters(); len(parameters) > 0 {
			return familyNames[v.family] + nested(parameters)
		}
		return familyNames[v.family]
	case Array:
		return joinArray(v, nested)
	case *Hash:
		return joinHash(v, " => ", nested)
	}
	return Describe(v)
}

// nameOf writes a type briefly, for messages.
func nameOf(t Type) string { return writeType(t, nil) }

// parameters lists what stands between the type's brackets when it is written out.
func (t *dataType) parameters() Array {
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
		return t.structParameters()
	case callableFamily:
		return t.callableParameters()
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

func (t *dataType) structParameters() Array {
	if len(t.members) == 0 {
		return nil
	}
	members := NewHash(len(t.members))
	for _, m := range t.members {
		var key Value = m.name
		if m.isOptional() != Assignable(m.value, UndefType) {
			key = compose(m.presence, TypeOf(m.name))
		}
		members.Set(key, m.value)
	}
	return Array{members}
}

func (t *dataType) callableParameters() Array {
	if len(t.parts) == 0 {
		return nil
	}
	arguments := slices.DeleteFunc(inFamily(t.parts[0], tupleFamily).parameters(), func(v Value) bool {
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

// appendIdentity tells apart more than String does: a String type of one value is written as plain String.
func (t *dataType) appendIdentity(out []byte) []byte {
	parameters := t.parameters()
	if t.family == stringFamily {
		parameters = append(parameters, t.literals...)
	}
	identities := make([][]byte, len(parameters))
	for i, parameter := range parameters {
		identities[i] = appendIdentity(nil, parameter)
	}
	if t.family == variantFamily || t.family == patternFamily {
		slices.SortFunc(identities, bytes.Compare)
	}
	return append(append(out, familyNames[t.family]...), bytes.Join(identities, nil)...)
}

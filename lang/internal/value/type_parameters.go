package value

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// parameterize evaluates t[keys...].
func parameterize(t Type, keys Array) (Value, error) {
	switch t := t.(type) {
	case ResourceType:
		return t.references(keys)
	case ClassType:
		return mapTitles(keys, classReference)
	case *objectType:
		return t.narrowed(Flatten(keys...))
	case *typeReference:
		return nil, errors.New(t.problem())
	case *dataType:
		if t.family != callableFamily && t.family != initFamily && t.family != runtimeFamily {
			keys = Flatten(keys...)
		}
		switch t.family {
		case objectFamily:
			return newObjectType(keys)
		case typeSetFamily:
			return newTypeSet(keys)
		}
		result := &dataType{family: t.family}
		if err := result.setParameters(keys); err != nil {
			return nil, fmt.Errorf("%s%s is not a valid type: %w", familyNames[t.family], shortened(keys, 200), err)
		}
		return result.simplest(), nil
	}
	return nil, fmt.Errorf("the type %s takes no parameters", nameOf(t))
}

func (t *dataType) simplest() Type {
	switch {
	case t.family == variantFamily:
		return Variant(t.parts...)
	case t.family == notUndefFamily && t.part(0) == Any:
		return plainTypes[notUndefFamily]
	}
	return t
}

func (t *dataType) setParameters(keys Array) (err error) {
	if len(keys) == 0 {
		return errors.New("it lacks its parameters")
	}
	switch t.family {
	case integerFamily, floatFamily, timespanFamily, timestampFamily:
		t.limits, err = readLimits(t.family, keys)
		return err
	case stringFamily, collectionFamily:
		return t.setSizes(keys)
	case arrayFamily, hashFamily, tupleFamily:
		return t.setElements(keys)
	case optionalFamily, notUndefFamily, typeFamily, sensitiveFamily, iterableFamily, iteratorFamily:
		return t.setWrapped(keys)
	case variantFamily:
		var ok bool
		if t.parts, ok = allOfKind[Type](keys); !ok {
			return errors.New("each choice must be a type")
		}
		return nil
	case structFamily:
		return t.setMembers(keys)
	case callableFamily:
		return t.setSignature(keys)
	case initFamily:
		target, ok := keys[0].(Type)
		if !ok {
			return errors.New("the first parameter must be a type")
		}
		t.parts, t.literals = []Type{target}, keys[1:]
		return nil
	}
	return t.setLiterals(keys)
}

func readLimits(f family, keys Array) (limits, error) {
	if len(keys) > 2 {
		return limits{}, errors.New("it takes a minimum and a maximum, and no more")
	}
	var ends [2]Value
	for i, key := range keys {
		if key == (Default{}) {
			continue
		}
		isTime := f == timespanFamily || f == timestampFamily
		if _, isInt := key.(Int); !isInt && !isTime && !plainTypes[f].IsInstance(key) {
			return limits{}, fmt.Errorf("a limit must be %s or default, not %s", withArticle(familyNames[f]), withArticle(KindOf(key)))
		}
		var err error
		if ends[i], err = New(plainTypes[f], Array{key}); err != nil {
			return limits{}, err
		}
	}
	if order, ok := Order(ends[0], ends[1]); ok && order > 0 {
		return limits{}, errors.New("the minimum is above the maximum")
	}
	return limits{ends[0], ends[1]}, nil
}

func (t *dataType) setSizes(keys Array) (err error) {
	if given := inFamily(keys[0], integerFamily); given != nil && len(keys) == 1 {
		t.limits = given.limits
	} else if t.limits, err = readLimits(integerFamily, keys); err != nil {
		return err
	}
	low, _ := t.limits.low.(Int)
	t.limits.low = max(low, 0)
	if high, ok := t.limits.high.(Int); ok {
		t.limits.high = max(high, 0)
	}
	return nil
}

// leadingTypes splits off up to limit types from the front of keys.
func leadingTypes(keys Array, limit int) (types []Type, rest Array) {
	for len(types) < min(limit, len(keys)) {
		t, ok := keys[len(types)].(Type)
		if !ok {
			break
		}
		types = append(types, t)
	}
	return types, keys[len(types):]
}

func (t *dataType) setElements(keys Array) error {
	wanted := map[family]int{arrayFamily: 1, hashFamily: 2, tupleFamily: len(keys)}[t.family]
	parts, sizes := leadingTypes(keys, wanted)
	switch {
	case t.family != tupleFamily && len(parts) == 0 && len(sizes) == 2:
		parts = slices.Repeat([]Type{Any}, wanted)
	case t.family == hashFamily && len(parts) < 2:
		return errors.New("it needs a key type and a value type")
	case len(parts) == 0:
		return errors.New("the first parameter must be a type")
	}
	if t.parts = parts; len(sizes) == 0 {
		return nil
	}
	return t.setSizes(sizes)
}

func (t *dataType) setWrapped(keys Array) error {
	inner, ok := keys[0].(Type)
	if text, isText := keys[0].(String); isText && (t.family == optionalFamily || t.family == notUndefFamily) {
		inner, ok = TypeOf(text), true
	}
	if !ok || len(keys) > 1 {
		return errors.New("it takes one type")
	}
	if t.family == sensitiveFamily {
		inner = Generalize(inner) // limits would give the secret away
	}
	t.parts = []Type{inner}
	return nil
}

func (t *dataType) setMembers(keys Array) error {
	members, ok := keys[0].(*Hash)
	if !ok || len(keys) > 1 {
		return errors.New("it takes one hash of keys and their types")
	}
	for key, v := range members.All() {
		var m member
		if wrapper, ok := key.(*dataType); ok && (wrapper.family == optionalFamily || wrapper.family == notUndefFamily) {
			m.presence, key = wrapper.family, wrapper.part(0)
		}
		if exact, ok := key.(*dataType); ok && exact.family != patternFamily && len(exact.literals) == 1 {
			if key = exact.literals[0]; m.presence == anyFamily {
				m.presence = notUndefFamily
			}
		}
		if m.name, _ = key.(String); m.name == "" {
			return errors.New("each key must be a name, which may be wrapped in Optional or NotUndef")
		}
		if _, isText := v.(String); isText {
			return fmt.Errorf("the key %s needs a type, not a String", Describe(m.name))
		}
		if m.value, ok = v.(Type); !ok {
			m.value = Generalize(ReducedTypeOf(v))
		}
		t.members = append(t.members, m)
	}
	return nil
}

func (t *dataType) setSignature(keys Array) error {
	block, result := UndefType, Any
	if arguments, ok := keys[0].(Array); ok {
		if result, ok = keys[len(keys)-1].(Type); !ok || len(keys) != 2 {
			return errors.New("a list of parameters must be followed by the type of the result")
		}
		keys = arguments
	}
	if n := len(keys); n > 0 {
		if last, ok := keys[n-1].(Type); ok && last != UndefType && Assignable(Optional(plainTypes[callableFamily]), last) {
			block, keys = last, keys[:n-1]
		}
	}
	types, sizes := leadingTypes(keys, len(keys))
	arguments := compose(tupleFamily, types...)
	t.parts = []Type{arguments, block, result}
	if len(keys) == 0 {
		sizes = Array{Int(0), Int(0)}
	}
	if len(types) == 0 {
		arguments.parts = []Type{plainTypes[unitFamily]}
	}
	if len(sizes) == 0 {
		return nil
	}
	return arguments.setSizes(sizes)
}

func (t *dataType) setLiterals(keys Array) (err error) {
	switch t.family {
	case enumFamily:
		if last, ok := keys[len(keys)-1].(Bool); ok {
			t.ignoreCase, keys = bool(last), keys[:len(keys)-1]
		}
		if _, ok := allOfKind[String](keys); !ok || len(keys) == 0 {
			return errors.New("each name must be a String")
		}
		t.literals = enumOf(textsOf(keys)).literals
	case booleanFamily:
		if _, ok := keys[0].(Bool); !ok || len(keys) > 1 {
			return errors.New("it takes true or false")
		}
		t.literals = keys
	case runtimeFamily:
		nameOrPattern := Variant(NonEmptyString, compose(tupleFamily, RegexpType, NonEmptyString))
		if !compose(tupleFamily, NonEmptyString, nameOrPattern).IsInstance(keys) {
			return errors.New("it takes the name of a runtime and the name of a type")
		}
		t.literals = keys
	case patternFamily, regexpFamily:
		return t.setPatterns(keys)
	case semVerFamily:
		t.literals = make(Array, len(keys))
		for i := 0; i < len(keys) && err == nil; i++ {
			t.literals[i], err = New(SemVerRangeType, keys[i:i+1])
		}
		if err == nil {
			t.literals = mergeVersionRanges(t.literals)
		}
	case uriFamily:
		t.literals, err = uriPatterns(keys)
	default:
		return errors.New("it takes no parameters")
	}
	return err
}

func (t *dataType) setPatterns(keys Array) error {
	for _, key := range keys {
		if nested, ok := key.(*dataType); ok && (nested.family == patternFamily || nested.family == regexpFamily) {
			t.literals = append(t.literals, nested.literals...)
			continue
		}
		re, err := AsRegexp(key)
		if err != nil {
			return err
		}
		if re == nil {
			return errors.New("a pattern must be a Regexp or a String")
		}
		t.literals = append(t.literals, re)
	}
	if t.family == regexpFamily && len(keys) > 1 {
		return errors.New("it takes one pattern")
	}
	return nil
}

var (
	typeNamePattern  = regexp.MustCompile(`^(?:::)?[A-Za-z]\w*(?:::[A-Za-z]\w*)*$`)
	classNamePattern = regexp.MustCompile(`^[a-z]\w*(?:::[a-z]\w*)*$`)
)

func (t ResourceType) references(keys Array) (Value, error) {
	typeName := t.TypeName
	if typeName == "" {
		if named, ok := keys[0].(ResourceType); ok {
			typeName = named.TypeName
		} else if text, ok := keys[0].(String); ok {
			typeName = string(text)
		}
		if !typeNamePattern.MatchString(typeName) {
			return nil, fmt.Errorf("%s is not the name of a resource type", Describe(keys[0]))
		}
		if keys = keys[1:]; len(keys) == 0 {
			return Reference(typeName, ""), nil
		}
	}
	return mapTitles(keys, func(title string) (Value, error) {
		if title == "" {
			return ResourceType{TypeName: typeName, hasEmptyTitle: true}, nil
		}
		if strings.EqualFold(typeName, "class") { // it names the class, but is not the same type as Class[title]
			return ResourceType{TypeName: "Class", Title: title}, nil
		}
		return Reference(typeName, title), nil
	})
}

func classReference(title string) (Value, error) {
	name := strings.ToLower(strings.TrimPrefix(title, "::"))
	if !classNamePattern.MatchString(name) {
		return nil, fmt.Errorf("%s is not the name of a class", quote(title))
	}
	return ClassType{Name: name}, nil
}

// mapTitles gives one reference for one title, and otherwise an array. Undef titles are left out.
func mapTitles(keys Array, reference func(title string) (Value, error)) (Value, error) {
	if title, ok := keys[0].(String); ok && len(keys) == 1 {
		return reference(string(title))
	}
	if keys[0] == nil && len(keys) == 1 {
		return nil, nil
	}
	references := Array{}
	for _, key := range Flatten(keys...) {
		if key == nil {
			continue
		}
		title, ok := key.(String)
		if !ok {
			return nil, fmt.Errorf("a title must be a String, not %s", withArticle(key.Kind()))
		}
		ref, err := reference(string(title))
		if err != nil {
			return nil, err
		}
		references = append(references, ref)
	}
	return references, nil
}

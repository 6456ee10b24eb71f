package value

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/suggest"
)

// Mismatch says why v is no instance of t, as words that can follow the name of a parameter: "expects an
// Integer, got the String 'a'". It is empty if v fits.
func Mismatch(t Type, v Value) string {
	var c checker
	switch {
	case c.fits(t, v, nil):
		return ""
	case c.err != nil:
		return "could not be checked: " + c.err.Error()
	}
	return explain(t, v, "")
}

// explain descends to the element at fault, as long as only one reading of the type could have been meant.
func explain(t Type, v Value, path string) string {
	if container := containerFor(t, v, 0); container != nil {
		var problem string
		switch v := v.(type) {
		case Array:
			problem = explainArray(container, v, path)
		case *Hash:
			problem = explainHash(container, v, path)
		}
		if problem != "" {
			return problem
		}
	}
	expected := nameOf(t)
	if real := Underlying(t); real != t && t != DataType && t != RichDataType {
		expected += fmt.Sprintf(" (%.300s)", real)
	}
	found := describeFound(v)
	if strings.Contains(writeType(t, []*Alias{}), "Sensitive") && ScalarDataType.IsInstance(v) {
		found = withArticle(v.Kind()) // likely a secret that someone forgot to wrap
	}
	return located(path, fmt.Sprintf("expects %s, got %s%s", withArticle(expected), found, nearestName(t, v)))
}

func located(path, problem string) string {
	if path == "" {
		return problem
	}
	return "at " + path + " " + problem
}

// containerFor finds the one collection type within t that is of v's sort.
func containerFor(t Type, v Value, depth int) *dataType {
	data, ok := Underlying(t).(*dataType)
	if !ok || depth > 10 {
		return nil
	}
	switch data.family {
	case arrayFamily, tupleFamily:
		if KindOf(v) == "Array" {
			return data
		}
	case hashFamily, structFamily:
		if KindOf(v) == "Hash" {
			return data
		}
	case optionalFamily, notUndefFamily, variantFamily:
		var found []*dataType
		for _, part := range data.parts {
			if container := containerFor(part, v, depth+1); container != nil {
				found = append(found, container)
			}
		}
		if len(found) == 1 {
			return found[0]
		}
	}
	return nil
}

func explainArray(t *dataType, items Array, path string) string {
	for i, item := range items {
		if t.sizes().admit(Int(len(items))) && !t.part(i).IsInstance(item) {
			return explain(t.part(i), item, fmt.Sprintf("%s[%d]", path, i))
		}
	}
	return ""
}

func explainHash(t *dataType, h *Hash, path string) string {
	names := make([]string, len(t.members))
	for i, m := range t.members {
		names[i] = string(m.name)
	}
	for key, v := range h.All() {
		valueType := t.part(1)
		if t.family == structFamily {
			at := slices.IndexFunc(t.members, func(m member) bool { return Same(m.name, key) })
			if at < 0 {
				return located(path, "has the unknown key "+Describe(key)+suggest.Hint(ToString(key), names))
			}
			valueType = t.members[at].value
		} else if !t.part(0).IsInstance(key) {
			return located(path, fmt.Sprintf("expects each key to be %s, got %s", withArticle(nameOf(t.part(0))), describeFound(key)))
		}
		if !valueType.IsInstance(v) {
			return explain(valueType, v, path+"["+Describe(key)+"]")
		}
	}
	for _, m := range t.members {
		if !h.Has(m.name) && !m.isOptional() {
			return located(path, "lacks the key "+Describe(m.name))
		}
	}
	return ""
}

func nearestName(t Type, v Value) string {
	if wrapper := inFamily(Underlying(t), optionalFamily); wrapper != nil {
		t = wrapper.part(0)
	}
	text, isText := v.(String)
	if names := inFamily(Underlying(t), enumFamily); names != nil && isText {
		return suggest.Hint(string(text), textsOf(names.literals))
	}
	return ""
}

// describeFound names an unwelcome value: in full if it is short and no secret, else by its kind.
func describeFound(v Value) string {
	switch v := v.(type) {
	case nil, Default:
		return Describe(v)
	case String, Int, Float, Bool, Type:
		if text := Describe(v); len(text) <= 80 {
			return "the " + v.Kind() + " " + text
		}
	case Array:
		return fmt.Sprintf("an Array of size %d", len(v))
	case *Hash:
		return fmt.Sprintf("a Hash of size %d", v.Len())
	}
	return withArticle(v.Kind())
}

package value

import (
	"fmt"
	"slices"

	"github.com/tautcm/taut/internal/suggest"
)

// Mismatch says why v is no instance of t, as words that can follow the name of a parameter: "expects an
// Integer, got the String 'a'". It is empty if v fits.
func Mismatch(t Type, v Value) string {
	var c checker
	switch {
	case c.fits(t, v):
		return ""
	case c.err != nil:
		return "could not be checked: " + c.err.Error()
	}
	if reference, ok := unknownWithin(t); ok {
		return "expects " + withArticle(nameOf(t)) + ", which names the " + reference.problem()
	}
	c.steps = 0
	return c.explain(t, v, "")
}

// explain descends to the element at fault, as long as only one reading of the type could have been meant.
func (c *checker) explain(t Type, v Value, path string) string {
	if container := containerFor(t, v); container != nil {
		var problem string
		switch v := v.(type) {
		case Array:
			problem = c.explainArray(container, v, path)
		case *Hash:
			problem = c.explainHash(container, v, path)
		}
		if problem != "" {
			return problem
		}
	}
	expected := nameOf(t)
	if real := Underlying(t); real != t && t != DataType && t != RichDataType {
		expected += " (" + shortened(real, 300) + ")"
	}
	found := describeFound(v)
	if ScalarDataType.IsInstance(v) && mentionsSensitive(t) {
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
func containerFor(t Type, v Value) *dataType {
	families := map[string][]family{"Array": {arrayFamily, tupleFamily}, "Hash": {hashFamily, structFamily}}[KindOf(v)]
	var only *dataType
	for _, choice := range reachable(t, (*dataType).alternatives) {
		if container, ok := choice.(*dataType); ok && slices.Contains(families, container.family) {
			if only != nil {
				return nil
			}
			only = container
		}
	}
	return only
}

func mentionsSensitive(t Type) bool {
	contents := reachable(t, (*dataType).contents)
	return slices.ContainsFunc(contents, func(part Type) bool { return inFamily(part, sensitiveFamily) != nil })
}

func (c *checker) explainArray(t *dataType, items Array, path string) string {
	for i, item := range items {
		if t.sizes().admit(Int(len(items))) && !c.fits(t.part(i), item) {
			return c.explain(t.part(i), item, fmt.Sprintf("%s[%d]", path, i))
		}
	}
	return ""
}

func (c *checker) explainHash(t *dataType, h *Hash, path string) string {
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
		} else if !c.fits(t.part(0), key) {
			return located(path, fmt.Sprintf("expects each key to be %s, got %s", withArticle(nameOf(t.part(0))), describeFound(key)))
		}
		if !c.fits(valueType, v) {
			return c.explain(valueType, v, path+"["+Describe(key)+"]")
		}
	}
	for _, m := range t.members {
		if !h.Has(m.name) && !c.isOptional(m) {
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
		if text := shortened(v, 80); len(text) <= 80 {
			return "the " + v.Kind() + " " + text
		}
	case Array:
		return fmt.Sprintf("an Array of size %d", len(v))
	case *Hash:
		return fmt.Sprintf("a Hash of size %d", v.Len())
	}
	return withArticle(v.Kind())
}

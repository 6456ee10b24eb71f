package hiera

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// Where an interpolation stands: hiera.yaml may only read variables.
type place bool

const (
	inConfig place = false
	inData   place = true
)

var methodCall = regexp.MustCompile(`\A(\w+)\((?:"([^"]+)"|'([^']+)')\)\z`)

// interpolate replaces each %{...} in the strings of v, keys included.
func (s search) interpolate(v value.Value, where place) (value.Value, error) {
	if isFinal(v) {
		return v, nil
	}
	switch v := v.(type) {
	case value.String:
		return s.interpolateString(string(v), where)
	case value.Array:
		return s.interpolateAll(v, where)
	case *value.Hash:
		flat := make(value.Array, 0, 2*v.Len())
		for key, item := range v.All() {
			flat = append(flat, key, item)
		}
		flat, err := s.interpolateAll(flat, where)
		return value.HashFrom(flat...), err
	}
	switch symbol, _ := v.(datafile.Symbol); {
	case where == inConfig:
		return value.String(symbol), nil
	case symbol == "undef":
		return nil, nil
	case symbol == "default":
		return value.Default{}, nil
	}
	return nil, errors.New("an unquoted value that starts with a colon is a Ruby symbol, which Puppet cannot use; put it in quotes")
}

func (s search) interpolateAll(items value.Array, where place) (value.Array, error) {
	results := make(value.Array, len(items))
	for i, item := range items {
		var err error
		if results[i], err = s.interpolate(item, where); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// isFinal spares copying the many values that have nothing to replace.
func isFinal(v value.Value) bool {
	switch v := v.(type) {
	case value.String:
		return !strings.Contains(string(v), "%{")
	case datafile.Symbol:
		return false
	case value.Array:
		for _, item := range v {
			if !isFinal(item) {
				return false
			}
		}
	case *value.Hash:
		for _, entry := range v.Entries() {
			if !isFinal(entry.Key) || !isFinal(entry.Value) {
				return false
			}
		}
	}
	return true
}

func (s search) interpolateString(text string, where place) (value.Value, error) {
	if inner, ok := strings.CutPrefix(text, "%{"); ok && where == inData && strings.IndexByte(inner, '}') == len(inner)-1 {
		if method, argument := parseMethod(strings.TrimSpace(strings.TrimSuffix(inner, "}"))); method == "alias" {
			return s.nested(argument)
		}
	}
	result, err := substitute(text, func(expression string) (string, error) {
		v, err := s.evaluate(expression, where)
		return value.RubyString(v), err
	})
	return value.String(result), err
}

// substitute replaces each %{expression} with what replace gives for it.
func substitute(text string, replace func(expression string) (string, error)) (string, error) {
	var result strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "%{")
		expression, after, closed := strings.Cut(rest, "}")
		if !closed {
			if result.Len() == 0 {
				return text, nil
			}
			return result.String() + text, nil
		}
		replacement, err := replace(strings.TrimSpace(expression))
		if err != nil {
			return "", err
		}
		if result.Len()+len(replacement) > source.MaxSize {
			return "", fmt.Errorf("interpolation gives a string of more than %d MB", source.MaxSize>>20)
		}
		result.WriteString(before)
		result.WriteString(replacement)
		text = after
	}
}

// parseMethod gives no method for a plain variable.
func parseMethod(expression string) (method, argument string) {
	if strings.HasSuffix(expression, ")") {
		if parts := methodCall.FindStringSubmatch(expression); parts != nil {
			return parts[1], parts[2] + parts[3]
		}
	}
	return "", expression
}

func (s search) evaluate(expression string, where place) (v value.Value, err error) {
	switch expression {
	case "", "::", `""`, "''", `"::"`, "'::'":
		return nil, nil
	}
	method, argument := parseMethod(expression)
	if method != "" && where == inConfig {
		return nil, fmt.Errorf("hiera.yaml can interpolate only variables, not %%{%s}", expression)
	}
	switch method {
	case "", "scope":
		var defined bool
		if v, defined, err = s.variable(argument); err == nil && !defined && where == inData {
			s.warnOnce(fmt.Sprintf("the data interpolates %%{%s}, but there is no such variable", expression))
		}
	case "lookup", "hiera":
		v, err = s.nested(argument)
	case "literal":
		v = value.String(argument)
	case "alias":
		err = fmt.Errorf("%%{%s} must be the whole string; use lookup() inside text", expression)
	default:
		err = fmt.Errorf("there is no interpolation function '%s'%s", method, suggest.Hint(method, []string{"alias", "hiera", "literal", "lookup", "scope"}))
	}
	if err != nil || isFinal(v) {
		return v, err
	}
	// What an interpolation gives is interpolated in turn.
	if err := s.begin("%{" + expression + "}"); err != nil {
		return nil, err
	}
	defer s.end()
	return s.interpolate(v, where)
}

// nested is a lookup made by the data, to which a missing key is empty.
func (s search) nested(name string) (value.Value, error) {
	v, found, err := s.first([]string{name}, nil)
	if !found {
		return value.String(""), err
	}
	return v, err
}

// variable reads a dotted name from the scope. defined is about its root.
func (s search) variable(name string) (v value.Value, defined bool, err error) {
	k, err := parseKey(name)
	if err != nil {
		return nil, false, err
	}
	if v, defined, err = s.variableAt(k); s.readings != nil {
		*s.readings = append(*s.readings, reading{k, v})
	}
	return v, defined, err
}

func (s search) variableAt(k key) (v value.Value, defined bool, err error) {
	if v, defined = s.overrides.Get(value.String(k.root)); !defined {
		v, defined = s.scopeVariable(k)
	}
	if !defined {
		v, defined = s.defaults.Get(value.String(k.root))
	}
	v, _, err = k.dig(v)
	return v, defined, err
}

func (s search) scopeVariable(k key) (value.Value, bool) {
	if s.version3 {
		switch k.root {
		case "calling_module":
			v, _ := s.ctx.Variable("module_name")
			return v, true
		case "calling_class":
			return value.String(s.callingClass()), true
		case "calling_class_path":
			return value.String(strings.ReplaceAll(s.callingClass(), "::", "/")), true
		}
	}
	if len(k.path) > 0 && strings.TrimPrefix(k.root, "::") == "facts" {
		if facts, ok := s.ctx.(FactReader); ok {
			if v, found := facts.Fact(value.ToString(k.path[0])); found {
				return value.HashFrom(k.path[0], v), true
			}
			return nil, true
		}
	}
	return s.ctx.Variable(k.root)
}

// A FactReader is a Context that can give one fact. Reading all of $facts would run every custom fact.
type FactReader interface {
	Fact(name string) (v value.Value, found bool)
}

func (s search) callingClass() string {
	if class := s.ctx.DeclaringClass(); !strings.EqualFold(class, "main") {
		return strings.ToLower(class)
	}
	return ""
}

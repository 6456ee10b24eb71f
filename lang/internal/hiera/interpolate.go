package hiera

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// Where an interpolation stands. hiera.yaml may only read variables.
type place int

const (
	inData    place = iota
	inLocator       // a path, glob or URI of hiera.yaml
	inConfig        // the rest of hiera.yaml
)

// An expansion is an interpolation, with all that its result depends on during one search.
type expansion struct {
	expression    string
	where         place
	globalOnly    bool
	configVersion int
}

var methodCall = regexp.MustCompile(`\A(\w+)\((?:"([^"]+)"|'([^']+)')\)\z`)

// interpolate replaces each %{...} in the strings of v, keys included.
func (s search) interpolate(v value.Value, where place) (value.Value, error) {
	if isFinal(v) {
		return v, nil
	}
	v, err := s.replace(v, where)
	if err != nil {
		return nil, err
	}
	return v, s.checkSize(v)
}

func (s search) replace(v value.Value, where place) (value.Value, error) {
	switch v := v.(type) {
	case value.String:
		return s.interpolateString(string(v), where)
	case value.Array:
		return s.replaceAll(v, where)
	case *value.Hash:
		flat := make(value.Array, 0, 2*v.Len())
		for key, item := range v.All() {
			flat = append(flat, key, item)
		}
		flat, err := s.replaceAll(flat, where)
		return value.HashFrom(flat...), err
	case datafile.Symbol:
		if where != inData {
			return value.String(v), nil
		}
		if !s.keepsSymbols {
			return withoutSymbols(v), nil
		}
	}
	return v, nil
}

// withoutSymbols gives :undef and :default the values that they stand for.
func withoutSymbols(v value.Value) value.Value {
	if isFinal(v) {
		return v
	}
	switch v := v.(type) {
	case value.Array:
		items := make(value.Array, len(v))
		for i, item := range v {
			items[i] = withoutSymbols(item)
		}
		return items
	case *value.Hash:
		hash := value.NewHash(v.Len())
		for key, item := range v.All() {
			hash.Set(key, withoutSymbols(item))
		}
		return hash
	case datafile.Symbol:
		switch v {
		case "undef":
			return nil
		case "default":
			return value.Default{}
		}
	}
	return v
}

func (s search) replaceAll(items value.Array, where place) (value.Array, error) {
	results := make(value.Array, len(items))
	var size value.Size
	for i, item := range items {
		var err error
		if results[i], err = s.replace(item, where); err != nil {
			return nil, err
		}
		// Stop at the item that passes the limit, since each further one may be as large.
		added := s.ruler.Measure(results[i])
		size.Items += added.Items
		size.Bytes += added.Bytes
		if err := size.Check(); err != nil {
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
	if !strings.Contains(text, "%{") {
		return value.String(text), nil
	}
	if inner, ok := strings.CutPrefix(text, "%{"); ok && where == inData && strings.IndexByte(inner, '}') == len(inner)-1 {
		if method, argument := parseMethod(strings.TrimSpace(strings.TrimSuffix(inner, "}"))); method == "alias" {
			return s.once("alias "+argument, where, func() (value.Value, error) { return s.nested(argument) })
		}
	}
	result, err := substitute(text, func(expression string) (string, error) {
		v, err := s.once(expression, where, func() (value.Value, error) {
			v, err := s.evaluate(expression, where)
			return value.String(value.RubyString(v)), err
		})
		return value.ToString(v), err
	})
	if err != nil {
		return nil, err
	}
	return value.String(result), s.checkSize(value.String(result))
}

// once works out an interpolation the first time that a search meets it.
func (s search) once(expression string, where place, work func() (value.Value, error)) (value.Value, error) {
	id := expansion{expression, where, s.globalOnly, s.configVersion}
	if v, known := s.expanded[id]; known {
		return v, nil
	}
	if err := s.ctx.Ctx().Err(); err != nil {
		return nil, err
	}
	v, err := work()
	if err == nil {
		s.expanded[id] = v
	}
	return v, err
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
	if method != "" && where != inData {
		return nil, fmt.Errorf("hiera.yaml can interpolate only variables, not %%{%s}", expression)
	}
	switch method {
	case "", "scope":
		v, err = s.variable(argument, where)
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

// variable reads a dotted name from the scope.
func (s search) variable(name string, where place) (value.Value, error) {
	k, err := parseKey(name)
	if err != nil {
		return nil, err
	}
	v, defined, err := s.variableAt(k)
	if s.readings != nil && !s.overrides.Has(value.String(k.root)) {
		*s.readings = append(*s.readings, reading{k, v})
	}
	// Puppet 7 complains of the variable even when the lookup has a default for it.
	hasDefault := s.Settings.PuppetVersion >= 8 && s.defaults.Has(value.String(k.root))
	if err == nil && !defined && !hasDefault {
		err = s.undefined(k, where)
	}
	return v, err
}

// variableAt says too whether the overrides or the scope have the root of the name.
func (s search) variableAt(k key) (v value.Value, defined bool, err error) {
	if v, defined = s.overrides.Get(value.String(k.root)); !defined {
		v, defined = s.scopeVariable(k)
	}
	if !defined {
		v, _ = s.defaults.Get(value.String(k.root))
	}
	v, _, err = k.dig(v)
	return v, defined, err
}

func (s search) scopeVariable(k key) (value.Value, bool) {
	if s.configVersion == 3 {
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
				call.UsesOnly(s.ctx, v, k.path[1:])
				return value.HashFrom(k.path[0], v), true
			}
			return nil, true
		}
	}
	v, found := s.ctx.Variable(k.root)
	call.UsesOnly(s.ctx, v, k.path)
	return v, found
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

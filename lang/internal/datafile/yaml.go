package datafile

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// A few lines of aliases can stand for billions of values.
const maxAliasedValues = 5_000_000

// A Symbol is an unquoted YAML value that starts with a colon, which Ruby does not read as a string.
// Symbols that are keys become strings.
type Symbol string

func (Symbol) Kind() string     { return "Symbol" }
func (s Symbol) String() string { return string(s) }

// ParseYAML reads the first document as Puppet does: `yes` is true, `0644` is 420, `1e3` is a string,
// and an unquoted date is an error. An empty document is undef. The name is for errors.
func ParseYAML(name string, data []byte) (value.Value, error) {
	return (&yamlReader{name: name}).parse(data)
}

// ParseFactsYAML is ParseYAML with dates and symbols left as the text that was written.
func ParseFactsYAML(name string, data []byte) (value.Value, error) {
	return (&yamlReader{name: name, lenient: true}).parse(data)
}

type yamlReader struct {
	name    string
	lenient bool

	anchors map[*yaml.Node]anchored
	values  int // so far, with aliases expanded
	aliased int
	deepest int
}

type anchored struct {
	value        value.Value
	size, height int
}

func (r *yamlReader) parse(data []byte) (value.Value, error) {
	document, err := parseTree(source.TrimBOM(data))
	if err != nil {
		return nil, syntaxError(r.name, data, err)
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	r.anchors = map[*yaml.Node]anchored{}
	return r.read(document.Content[0], 0)
}

func (r *yamlReader) fail(node *yaml.Node, message string) error {
	return &Error{r.name, node.Line, node.Column, message}
}

func (r *yamlReader) read(node *yaml.Node, depth int) (v value.Value, err error) {
	if depth > maxDepth {
		return nil, r.fail(node, tooDeep)
	}
	if strings.HasPrefix(node.Tag, "!ruby/") && !strings.HasPrefix(node.Tag, "!ruby/sym") && !r.lenient {
		return nil, r.fail(node, "data cannot hold a Ruby object ("+node.Tag+")")
	}
	valuesBefore, deepestBefore := r.values, r.deepest
	r.values, r.deepest = r.values+1, depth
	switch node.Kind {
	case yaml.AliasNode:
		v, err = r.alias(node, depth)
	case yaml.SequenceNode:
		v, err = r.sequence(node, depth)
	case yaml.MappingNode:
		v, err = r.mapping(node, depth)
	default:
		v, err = r.scalar(node)
	}
	if node.Anchor != "" {
		r.anchors[node] = anchored{v, r.values - valuesBefore, r.deepest - depth}
	}
	r.deepest = max(r.deepest, deepestBefore)
	return v, err
}

func (r *yamlReader) alias(node *yaml.Node, depth int) (value.Value, error) {
	target, complete := r.anchors[node.Alias]
	r.values, r.aliased, r.deepest = r.values+target.size, r.aliased+target.size, depth+target.height
	switch {
	case !complete:
		return nil, r.fail(node, "the alias *"+node.Value+" is inside the value that it names")
	case r.aliased > maxAliasedValues:
		return nil, r.fail(node, "the aliases expand to more than "+strconv.Itoa(maxAliasedValues)+" values")
	case r.deepest > maxDepth:
		return nil, r.fail(node, tooDeep)
	}
	return target.value, nil
}

func (r *yamlReader) sequence(node *yaml.Node, depth int) (value.Array, error) {
	items := make(value.Array, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = r.read(child, depth+1); err != nil {
			return nil, err
		}
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if symbol, ok := items[i].(Symbol); ok && isKey {
			items[i] = value.String(symbol)
		} else if ok && r.lenient {
			items[i] = value.String(":" + symbol)
		}
	}
	return items, nil
}

func (r *yamlReader) mapping(node *yaml.Node, depth int) (value.Value, error) {
	items, err := r.sequence(node, depth)
	if err != nil {
		return nil, err
	}
	hash := value.NewHash(len(items) / 2)
	for i := 0; i+1 < len(items); i += 2 {
		key, v := items[i], items[i+1]
		if key == value.String("<<") && node.Content[i].Style&yaml.TaggedStyle == 0 && mergeInto(hash, v, node.Content[i+1]) {
			continue
		}
		hash.Set(key, v)
	}
	return hash, nil
}

// mergeInto applies a << key. In Ruby, unlike in the YAML standard, it overrides the keys above it.
func mergeInto(hash *value.Hash, v value.Value, node *yaml.Node) bool {
	parts := value.Array{v}
	if node.Kind == yaml.SequenceNode {
		parts, _ = v.(value.Array)
	}
	if slices.ContainsFunc(parts, func(part value.Value) bool { return value.KindOf(part) != "Hash" }) {
		return false
	}
	for _, part := range slices.Backward(parts) {
		entries, _ := part.(*value.Hash)
		for key, item := range entries.All() {
			hash.Set(key, item)
		}
	}
	return true
}

func (r *yamlReader) scalar(node *yaml.Node) (value.Value, error) {
	tag := ""
	if node.Style&yaml.TaggedStyle != 0 {
		tag = strings.TrimLeft(node.Tag, "!")
	} else if node.Style != 0 {
		tag = "str"
	}
	switch tag {
	case "str":
		return value.String(node.Value), nil
	case "binary":
		bytes, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), ""))
		if err != nil {
			return nil, r.fail(node, "this binary value is not valid Base64")
		}
		return value.String(bytes), nil
	case "ruby/sym", "ruby/symbol":
		return Symbol(node.Value), nil
	}
	v, isDate := resolveScalar(node.Value)
	if n, ok := v.(value.Int); ok && tag == "float" {
		return value.Float(n), nil
	}
	if isDate && !r.lenient {
		return nil, r.fail(node, "Puppet data cannot hold a date or time; put this value in quotes")
	}
	return v, nil
}

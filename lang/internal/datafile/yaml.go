package datafile

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// A few lines of aliases can stand for billions of values, or for terabytes of text.
const (
	maxAliasedValues = 5_000_000
	maxAliasedBytes  = value.MaxLength
)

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
	total   amount // so far, with aliases expanded
	aliased amount
	deepest int
}

type amount struct{ values, bytes int }

func (a *amount) add(more amount) {
	a.values += more.values
	a.bytes += more.bytes
}

type anchored struct {
	value  value.Value
	size   amount
	height int
}

func (r *yamlReader) parse(data []byte) (value.Value, error) {
	data, err := source.Text(r.name, data)
	if err != nil {
		return nil, err
	}
	document, err := parseTree(data)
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
	if isRubyObject(node) && !r.lenient {
		return nil, r.fail(node, "data cannot hold a Ruby object ("+node.Tag+")")
	}
	before, deepestBefore := r.total, r.deepest
	r.total.add(amount{1, len(node.Value)})
	r.deepest = depth
	switch {
	case node.Kind == yaml.AliasNode:
		v, err = r.alias(node, depth)
	case node.Kind == yaml.SequenceNode && tagOf(node) == "omap":
		v, err = r.orderedMap(node, depth)
	case node.Kind == yaml.SequenceNode:
		v, err = r.sequence(node, depth)
	case node.Kind == yaml.MappingNode:
		v, err = r.mapping(node, depth)
	default:
		v, err = r.scalar(node)
	}
	if node.Anchor != "" {
		size := amount{r.total.values - before.values, r.total.bytes - before.bytes}
		r.anchors[node] = anchored{v, size, r.deepest - depth}
	}
	r.deepest = max(r.deepest, deepestBefore)
	return v, err
}

func (r *yamlReader) alias(node *yaml.Node, depth int) (value.Value, error) {
	target, complete := r.anchors[node.Alias]
	r.total.add(target.size)
	r.aliased.add(target.size)
	r.deepest = depth + target.height
	switch {
	case !complete:
		return nil, r.fail(node, "the alias *"+node.Value+" is inside the value that it names")
	case r.aliased.values > maxAliasedValues:
		return nil, r.fail(node, fmt.Sprintf("the aliases expand to more than %d values", maxAliasedValues))
	case r.aliased.bytes > maxAliasedBytes:
		return nil, r.fail(node, fmt.Sprintf("the aliases expand to more than %d MB of text", maxAliasedBytes>>20))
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
			items[i] = value.String(writtenText(child))
		}
	}
	return items, nil
}

func writtenText(scalar *yaml.Node) string {
	if scalar.Kind == yaml.AliasNode {
		return scalar.Alias.Value
	}
	return scalar.Value
}

// orderedMap reads an !!omap, a list of pairs, as the hash that Ruby makes of it.
func (r *yamlReader) orderedMap(node *yaml.Node, depth int) (value.Value, error) {
	hash := value.NewHash(len(node.Content))
	for _, child := range node.Content {
		if len(child.Content) != 2 {
			return nil, r.fail(child, "each item of an ordered map (!!omap) must be one key with its value")
		}
		pair, err := r.sequence(child, depth)
		if err != nil {
			return nil, err
		}
		hash.Set(pair[0], pair[1])
	}
	return hash, nil
}

func (r *yamlReader) mapping(node *yaml.Node, depth int) (value.Value, error) {
	items, err := r.sequence(node, depth)
	if err != nil {
		return nil, err
	}
	hash := value.NewHash(len(items) / 2)
	for i := 0; i+1 < len(items); i += 2 {
		key, v := items[i], items[i+1]
		isMerge := key == value.String("<<") && tagOf(node.Content[i]) != "str"
		if isMerge && mergeInto(hash, v, node.Content[i+1]) {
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

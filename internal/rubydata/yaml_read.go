package rubydata

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A few lines of aliases can stand for billions of values, or for terabytes of text.
const (
	maxAliasedValues = 5_000_000
	maxAliasedBytes  = 256 << 20
)

// A Dialect is what one of Puppet's uses of Ruby's YAML reader permits beyond plain data.
type Dialect int

const (
	// Plain permits neither aliases nor symbols, like YAML.safe_load.
	Plain Dialect = iota
	// Hiera permits both. Symbols that are keys become strings.
	Hiera
	// Lenient permits aliases, passes over Ruby's tags, and leaves dates and symbols as the text that was written.
	Lenient
)

// ParseYAML reads the first document as Ruby does: `yes` is true, `0644` is 420, `1e3` is a string, and an
// unquoted date is an error. An empty document is nil. An alias gives the very collection that it names.
// An error is an *Error.
func ParseYAML(data []byte, dialect Dialect) (Value, error) {
	document, err := parseTree(data)
	if err != nil {
		return nil, syntaxError(data, err)
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	r := &yamlReader{dialect: dialect, anchors: map[*yaml.Node]anchored{}}
	return r.read(document.Content[0], 0)
}

type yamlReader struct {
	dialect Dialect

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
	value  Value
	size   amount
	height int
}

func (r *yamlReader) fail(node *yaml.Node, message string) error {
	return &Error{node.Line, node.Column, message}
}

func (r *yamlReader) read(node *yaml.Node, depth int) (v Value, err error) {
	if depth > maxDepth {
		return nil, r.fail(node, tooDeep)
	}
	if isRubyObject(node) && r.dialect != Lenient {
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
		array := &Array{}
		array.Items, err = r.children(node, depth)
		v = array
	case node.Kind == yaml.MappingNode:
		v, err = r.mapping(node, depth)
	default:
		v, err = r.scalar(node)
	}
	if _, isSymbol := v.(Symbol); isSymbol && r.dialect == Plain {
		return nil, r.fail(node, "a value that starts with a colon reads as a Ruby symbol; put it in quotes")
	}
	if node.Anchor != "" {
		size := amount{r.total.values - before.values, r.total.bytes - before.bytes}
		r.anchors[node] = anchored{v, size, r.deepest - depth}
	}
	r.deepest = max(r.deepest, deepestBefore)
	return v, err
}

func (r *yamlReader) alias(node *yaml.Node, depth int) (Value, error) {
	target, complete := r.anchors[node.Alias]
	r.total.add(target.size)
	r.aliased.add(target.size)
	r.deepest = depth + target.height
	switch {
	case r.dialect == Plain:
		return nil, r.fail(node, "this document may not use the alias *"+node.Value)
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

func (r *yamlReader) children(node *yaml.Node, depth int) ([]Value, error) {
	items := make([]Value, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = r.read(child, depth+1); err != nil {
			return nil, err
		}
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if symbol, ok := items[i].(Symbol); ok && isKey {
			items[i] = String(symbol)
		} else if ok && r.dialect == Lenient {
			items[i] = String(writtenText(child))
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
func (r *yamlReader) orderedMap(node *yaml.Node, depth int) (Value, error) {
	hash := &Hash{}
	for _, child := range node.Content {
		if len(child.Content) != 2 {
			return nil, r.fail(child, "each item of an ordered map (!!omap) must be one key with its value")
		}
		pair, err := r.children(child, depth)
		if err != nil {
			return nil, err
		}
		hash.Set(pair[0], pair[1])
	}
	return hash, nil
}

func (r *yamlReader) mapping(node *yaml.Node, depth int) (Value, error) {
	items, err := r.children(node, depth)
	if err != nil {
		return nil, err
	}
	hash := &Hash{}
	for i := 0; i+1 < len(items); i += 2 {
		key, v := items[i], items[i+1]
		isMerge := key == String("<<") && tagOf(node.Content[i]) != "str"
		if isMerge && mergeInto(hash, v, node.Content[i+1]) {
			continue
		}
		hash.Set(key, v)
	}
	return hash, nil
}

// mergeInto applies a << key. In Ruby, unlike in the YAML standard, it overrides the keys above it.
func mergeInto(hash *Hash, v Value, node *yaml.Node) bool {
	parts := []Value{v}
	if list, isList := v.(*Array); isList && node.Kind == yaml.SequenceNode {
		parts = list.Items
	}
	var hashes []*Hash
	for _, part := range parts {
		merged, isHash := part.(*Hash)
		if !isHash {
			return false
		}
		hashes = append(hashes, merged)
	}
	for _, merged := range slices.Backward(hashes) {
		for _, entry := range merged.Entries() {
			hash.Set(entry.Key, entry.Value)
		}
	}
	return true
}

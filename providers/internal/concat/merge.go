package concat

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Data in either format is held as YAML nodes, which keep the order of keys. Each scalar has its tag, and
// the one spelling of its value that Ruby would print.

func scalar(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}

func (j *join) mergeAll(pieces []string) (string, error) {
	parse, listed := parseJSON, strings.HasPrefix(j.format, "json-array")
	if j.format == "yaml" {
		parse = parseYAML
	}
	merged := &yaml.Node{Kind: yaml.MappingNode}
	if listed {
		merged.Kind = yaml.SequenceNode
	}
	for i, piece := range pieces {
		data, err := parse(strings.TrimPrefix(piece, "\ufeff"))
		if err == nil && listed {
			merged.Content = append(merged.Content, data)
		} else if err == nil {
			merged, err = merge(merged, data, j.force)
		}
		if err != nil {
			return "", j.blame(j.fragments[i], err)
		}
	}
	if j.format == "yaml" {
		return formatYAML(merged)
	}
	return formatJSON(merged, strings.HasSuffix(j.format, "pretty")), nil
}

func isEmpty(n *yaml.Node) bool {
	return n.Tag == "!!null" || n.Kind != yaml.ScalarNode && len(n.Content) == 0
}

// merge joins lists without repeats, and hashes key by key. With force, the earlier of two values stands.
func merge(into, from *yaml.Node, force bool) (*yaml.Node, error) {
	switch {
	case isEmpty(from):
		return into, nil
	case isEmpty(into):
		return from, nil
	case into.Kind != from.Kind || into.Kind == yaml.ScalarNode:
		return nil, errors.New("the fragments must all be hashes, or all be lists")
	case into.Kind == yaml.SequenceNode:
		seen := map[string]bool{}
		into.Content = slices.DeleteFunc(append(into.Content, from.Content...), func(item *yaml.Node) bool {
			key := identity(item)
			defer func() { seen[key] = true }()
			return seen[key]
		})
		return into, nil
	}
	for pair := range slices.Chunk(from.Content, 2) {
		key, value := pair[0], pair[1]
		var err error
		switch earlier := valueOf(into, key); {
		case earlier == nil:
			into.Content = append(into.Content, key, value)
		case (*earlier).Kind == value.Kind && value.Kind != yaml.ScalarNode:
			*earlier, err = merge(*earlier, value, force)
		case !force && identity(*earlier) != identity(value):
			err = fmt.Errorf("an earlier fragment gives the key %q another value; force => true lets that one stand", key.Value)
		}
		if err != nil {
			return nil, err
		}
	}
	return into, nil
}

// valueOf returns where a hash holds the value of a key, or nil.
func valueOf(hash, key *yaml.Node) **yaml.Node {
	for i := 0; i < len(hash.Content); i += 2 {
		if other := hash.Content[i]; other.Value == key.Value && other.Tag == key.Tag {
			return &hash.Content[i+1]
		}
	}
	return nil
}

// set gives a key its value. A repeated key keeps its first place and its last value.
func set(hash, key, value *yaml.Node) {
	if earlier := valueOf(hash, key); earlier != nil {
		*earlier = value
	} else {
		hash.Content = append(hash.Content, key, value)
	}
}

// identity is the same for equal data, whatever the order of its keys.
func identity(n *yaml.Node) string {
	var parts []string
	for i, item := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			parts[i/2] += identity(item)
		} else {
			parts = append(parts, identity(item))
		}
	}
	if n.Kind == yaml.MappingNode {
		slices.Sort(parts)
	}
	return fmt.Sprintf("%d%s%q%v", n.Kind, n.Tag, n.Value, parts)
}

package datafile

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tautcm/taut/lang/internal/value"
)

// FormatYAML writes a document that ParseYAML reads back. What is not plain data is written as its text.
func FormatYAML(v value.Value) (string, error) {
	var text strings.Builder
	node := toNode(v)
	if len(node.Content) == 0 {
		text.WriteString("--- ")
	} else {
		text.WriteString("---\n")
	}
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := encoder.Encode(node)
	return text.String(), err
}

func toNode(v value.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch v := v.(type) {
	case nil:
		node.Value = "null"
	case value.Bool, value.Int, value.Float:
		node.Value = value.ToString(v)
	case value.Array:
		node.Kind = yaml.SequenceNode
		for _, item := range v {
			node.Content = append(node.Content, toNode(item))
		}
	case *value.Hash:
		node.Kind = yaml.MappingNode
		for key, item := range v.All() {
			node.Content = append(node.Content, toNode(key), toNode(item))
		}
	default:
		node.SetString(value.ToString(v))
		if plain, err := resolveScalar(node.Value); err != nil || value.KindOf(plain) != "String" {
			node.Style = yaml.SingleQuotedStyle
		}
	}
	return node
}

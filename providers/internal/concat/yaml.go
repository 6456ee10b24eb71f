package concat

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseYAML(text string) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	} else if len(document.Content) == 0 {
		return scalar("!!null", ""), nil
	}
	return plainData(document.Content[0])
}

// plainData copies a node without its comments and styles.
func plainData(n *yaml.Node) (*yaml.Node, error) {
	switch {
	case n.Kind == yaml.AliasNode:
		return nil, fmt.Errorf("line %d: a fragment may not use the alias *%s", n.Line, n.Value)
	case n.Kind == yaml.ScalarNode && (n.Style == 0 || n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str"):
		return resolve(n.Value), nil
	case n.Kind == yaml.ScalarNode:
		return scalar("!!str", n.Value), nil
	}
	collection := &yaml.Node{Kind: n.Kind}
	var key *yaml.Node
	for i, item := range n.Content {
		switch item, err := plainData(item); {
		case err != nil:
			return nil, err
		case n.Kind == yaml.SequenceNode:
			collection.Content = append(collection.Content, item)
		case i%2 == 0:
			key = item
		default:
			set(collection, key, item)
		}
	}
	return collection, nil
}

var (
	integerForm = regexp.MustCompile(`^[-+]?(0b[01_,]+|0[0-7_,]+|0|[1-9]([0-9]|[,_][0-9])*|0x[0-9a-fA-F_,]+)$`)
	floatForm   = regexp.MustCompile(`^[-+]?([0-9][0-9_,]*)?\.[0-9]*([eE][-+][0-9]+)?$`)
	separators  = strings.NewReplacer("_", "", ",", "")
)

// resolve reads an unquoted scalar by Ruby's rules, which are those of YAML 1.1.
func resolve(text string) *yaml.Node {
	switch strings.ToLower(text) {
	case "", "~", "null":
		return scalar("!!null", "")
	case "true", "yes", "on":
		return scalar("!!bool", "true")
	case "false", "no", "off":
		return scalar("!!bool", "false")
	case ".inf", "-.inf", ".nan":
		return scalar("!!float", strings.ToLower(text))
	}
	digits := separators.Replace(text)
	if number, ok := new(big.Int).SetString(digits, 0); ok && integerForm.MatchString(text) {
		return scalar("!!int", number.String())
	}
	if number, err := strconv.ParseFloat(digits, 64); err == nil && floatForm.MatchString(text) {
		return floatNode(number)
	}
	return scalar("!!str", text)
}

// formatYAML lays data out as Ruby does, except that it folds no long line.
func formatYAML(data *yaml.Node) (string, error) {
	style(data)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(data); err != nil {
		return "", err
	}
	if err := encoder.Close(); err != nil {
		return "", err
	}
	if len(data.Content) == 0 {
		return "--- " + out.String(), nil
	}
	return "---\n" + out.String(), nil
}

var (
	startsWithSymbol = regexp.MustCompile(`^[^\p{L}\p{M}\p{Nd}_][^"]*$`)
	looksTyped       = regexp.MustCompile(`^(0[0-7]*[89]|\d{4}-\d\d?-\d\d?($|[T ])|\d+(:[0-5]?\d){1,2}$)`)
)

func style(n *yaml.Node) {
	for _, item := range n.Content {
		style(item)
	}
	switch {
	case n.Tag != "!!str":
	case strings.Contains(strings.TrimSuffix(n.Value, "\n"), "\n"):
		n.Style = yaml.LiteralStyle
	case n.Value == "y" || n.Value == "n" || startsWithSymbol.MatchString(n.Value):
		n.Style = yaml.DoubleQuotedStyle
	case strings.HasSuffix(n.Value, "\n") || resolve(n.Value).Tag != "!!str" || looksTyped.MatchString(n.Value):
		n.Style = yaml.SingleQuotedStyle
	}
	if n.Kind == yaml.ScalarNode {
		n.Tag = "" // The library would write out a tag where its rules are not Ruby's.
	}
}

package concat

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseJSON(text string) (*yaml.Node, error) {
	// Checking it whole first bounds its depth, and finds anything that trails.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decodeJSON(decoder)
}

func decodeJSON(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	switch token := token.(type) {
	case string:
		return scalar("!!str", token), nil
	case bool:
		return scalar("!!bool", strconv.FormatBool(token)), nil
	case json.Number:
		if !strings.ContainsAny(token.String(), ".eE") {
			return scalar("!!int", token.String()), nil
		}
		number, err := token.Float64()
		return floatNode(number), err
	case json.Delim:
		return decodeCollection(decoder, token == '{')
	}
	return scalar("!!null", ""), err
}

// floatNode spells a number as Ruby does: always with a point, and with an exponent only at the extremes.
func floatNode(number float64) *yaml.Node {
	layout := byte('f')
	if size := math.Abs(number); size >= 1e16 || size < 1e-4 && size != 0 {
		layout = 'e'
	}
	text := strconv.FormatFloat(number, layout, -1, 64)
	if digits, _, _ := strings.Cut(text, "e"); !strings.Contains(digits, ".") {
		text = digits + ".0" + text[len(digits):]
	}
	return scalar("!!float", text)
}

func decodeCollection(decoder *json.Decoder, isHash bool) (*yaml.Node, error) {
	collection := &yaml.Node{Kind: yaml.SequenceNode}
	if isHash {
		collection.Kind = yaml.MappingNode
	}
	for decoder.More() {
		item, err := decodeJSON(decoder)
		if err != nil {
			return nil, err
		}
		if !isHash {
			collection.Content = append(collection.Content, item)
			continue
		}
		value, err := decodeJSON(decoder)
		if err != nil {
			return nil, err
		}
		set(collection, item, value)
	}
	_, err := decoder.Token()
	return collection, err
}

// formatJSON lays data out as Ruby does.
func formatJSON(data *yaml.Node, pretty bool) string {
	var out strings.Builder
	if pretty {
		writeJSON(&out, data, "\n", "  ", ": ")
	} else {
		writeJSON(&out, data, "", "", ":")
	}
	return out.String()
}

func writeJSON(out *strings.Builder, n *yaml.Node, newline, indent, colon string) {
	opener, closer := "[", "]"
	if n.Kind == yaml.MappingNode {
		opener, closer = "{", "}"
	}
	switch {
	case n.Tag == "!!str":
		out.WriteString(`"` + jsonEscapes.Replace(n.Value) + `"`)
	case n.Tag == "!!null":
		out.WriteString("null")
	case n.Kind == yaml.ScalarNode:
		out.WriteString(n.Value)
	case len(n.Content) == 0 && n.Kind == yaml.SequenceNode && indent != "":
		out.WriteString("[\n" + newline + "]")
	default:
		out.WriteString(opener)
		for i, item := range n.Content {
			switch {
			case n.Kind == yaml.MappingNode && i%2 == 1:
				out.WriteString(colon)
			case i > 0:
				out.WriteString("," + newline + indent)
			default:
				out.WriteString(newline + indent)
			}
			writeJSON(out, item, newline+indent, indent, colon)
		}
		out.WriteString(newline + closer)
	}
}

// jsonEscapes are the fewest that JSON allows; encoding/json adds more.
var jsonEscapes = func() *strings.Replacer {
	pairs := []string{`"`, `\"`, `\`, `\\`, "\b", `\b`, "\f", `\f`, "\n", `\n`, "\r", `\r`, "\t", `\t`}
	for control := range rune(' ') {
		pairs = append(pairs, string(control), fmt.Sprintf(`\u%04x`, control))
	}
	return strings.NewReplacer(pairs...)
}()

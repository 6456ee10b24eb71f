package fallback

import (
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tautcm/taut/graph"
)

// encodeAttributes gives the inside of a YAML flow mapping, each entry followed by a comma.
func encodeAttributes(params graph.Params) (string, error) {
	var out strings.Builder
	for _, param := range params {
		if ownedByEngine(param.Name) || param.Name == "alias" {
			continue
		}
		value, err := encodeYAML(param.Value)
		if err != nil {
			return "", fmt.Errorf("%s: %w", param.Name, err)
		}
		fmt.Fprintf(&out, "%s: %s, ", quoteYAML(param.Name), value)
	}
	return out.String(), nil
}

func encodeYAML(v graph.Value) (string, error) {
	switch v := graph.Unwrap(v).(type) {
	case graph.String:
		if !utf8.ValidString(string(v)) {
			return encodeYAML(graph.Binary(v))
		}
		return quoteYAML(string(v)), nil
	case graph.Binary:
		return `!!binary "` + base64.StdEncoding.EncodeToString(v) + `"`, nil
	case graph.Array:
		items := make([]string, len(v))
		for i, item := range v {
			var err error
			if items[i], err = encodeYAML(item); err != nil {
				return "", err
			}
		}
		return "[" + strings.Join(items, ", ") + "]", nil
	case graph.Hash:
		items := make([]string, len(v))
		for i, entry := range v {
			key, err := encodeYAML(entry.Key)
			if err != nil {
				return "", err
			}
			value, err := encodeYAML(entry.Value)
			if err != nil {
				return "", err
			}
			items[i] = key + ": " + value
		}
		return "{" + strings.Join(items, ", ") + "}", nil
	case graph.Rich:
		return "", fmt.Errorf("the plain protocol cannot carry a %s; leave --sync-command out", v.Type)
	default:
		return string(graph.AppendValue(nil, v)), nil
	}
}

// quoteYAML differs from JSON where Ruby's YAML does: it takes no surrogate pairs, refuses raw control
// characters, and turns raw Unicode line breaks into spaces.
func quoteYAML(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteByte('\\')
			out.WriteRune(r)
		case r < ' ', 0x7f <= r && r <= 0x9f, r == 0x2028, r == 0x2029, r == 0xfeff, r == 0xfffe, r == 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	out.WriteByte('"')
	return out.String()
}

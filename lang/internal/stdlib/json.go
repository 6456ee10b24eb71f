package stdlib

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

var encodings = call.Registry{
	"to_json": call.Takes(anything).Does(func(c *call.Call) (value.Value, error) {
		written, err := writeJSON(c.Args[0], "", 0)
		return value.String(written), err
	}),
	"to_json_pretty": orRuby(call.Takes(collection).Maybe(value.Optional(boolean)).Runs(func(c *call.Call) (value.Value, error) {
		data := c.Args[0]
		if value.Truthy(c.Arg(1)) {
			data = withoutUndef(data)
		}
		written, err := writeJSON(data, "\n", 0)
		return value.String(written + "\n"), err
	})),
	"to_yaml":   orRuby(call.Takes(collection).Runs(toYAML)),
	"parsejson": oldOrRuby(call.Takes(value.NonEmptyString).Maybe(anything), parser(datafile.ParseJSON, unusualJSON)),
	"parseyaml": oldOrRuby(call.Takes(str).Maybe(anything), parser(datafile.ParseYAML, unusualYAML)),
	"loadjson":  oldOrRuby(call.Takes(str).Maybe(anything), loader(parser(datafile.ParseJSON, unusualJSON))),
	"loadyaml":  oldOrRuby(call.Takes(str).Maybe(anything), loader(parser(datafile.ParseYAML, unusualYAML))),
}

// What the module's parsers read otherwise than Hiera's: comments and bare scalars in JSON, and aliases,
// symbols and tags in YAML.
var (
	unusualJSON = regexp.MustCompile(`\A\s*[^\s\[{]|\A\s*\z|(?m:(?:^|[\s,])/[/*])`)
	unusualYAML = regexp.MustCompile(`(?m)(?:^|[\s\[{,])[*:!]\S`)
)

func parser(parse func(name string, data []byte) (value.Value, error), unusual *regexp.Regexp) call.Function {
	return func(c *call.Call) (value.Value, error) {
		if unusual.MatchString(c.Text(0)) {
			return nil, errDeclined
		}
		parsed, err := parse("the text", []byte(c.Text(0)))
		switch {
		case err != nil && !value.Truthy(c.Arg(1)):
			return nil, err
		case err != nil || !value.Truthy(parsed):
			return c.Arg(1), nil
		}
		return parsed, nil
	}
}

// loader declines a URL or a relative path.
func loader(parse call.Function) call.Function {
	return func(c *call.Call) (value.Value, error) {
		path := c.Text(0)
		if !filepath.IsAbs(path) {
			return nil, errDeclined
		}
		if !c.Exists(path) {
			c.Log(call.Warning, "there is no file to load at "+path)
			return c.Arg(1), nil
		}
		content, err := c.ReadFile(path)
		if err != nil && value.Truthy(c.Arg(1)) {
			return c.Args[1], nil
		} else if err != nil {
			return nil, err
		}
		parsed, err := parse(&call.Call{Context: c.Context, Args: value.Array{value.String(content), c.Arg(1)}})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return parsed, nil
	}
}

// deepestJSON is where Ruby's generator gives up.
const deepestJSON = 100

// writeJSON lays collections out in lines if margin, a line break and the indentation so far, is not empty.
func writeJSON(v value.Value, margin string, depth int) (string, error) {
	if !collection.IsInstance(v) {
		return jsonScalar(v)
	}
	if depth >= deepestJSON {
		return "", errDeclined
	}
	inner, colon, brackets := "", ":", "[]"
	if margin != "" {
		inner, colon = margin+"  ", ": "
	}
	items := value.Splat(v)
	h, isHash := v.(*value.Hash)
	if isHash {
		items, brackets = h.Values(), "{}"
	}
	if len(items) == 0 && margin != "" && !isHash {
		return "[\n" + margin + "]", nil
	} else if len(items) == 0 {
		return brackets[:1] + margin + brackets[1:], nil
	}
	parts := make([]string, len(items))
	for i, item := range items {
		written, err := writeJSON(item, inner, depth+1)
		if err != nil {
			return "", err
		}
		if parts[i] = written; isHash {
			parts[i] = jsonString(value.RubyString(h.Entries()[i].Key)) + colon + written
		}
	}
	return brackets[:1] + inner + strings.Join(parts, ","+inner) + margin + brackets[1:], nil
}

func jsonScalar(v value.Value) (string, error) {
	switch v := v.(type) {
	case nil:
		return "null", nil
	case value.Int, value.Bool:
		return text(v), nil
	case value.Float:
		if !math.IsNaN(float64(v)) && !math.IsInf(float64(v), 0) {
			return text(v), nil
		}
	case value.String:
		if utf8.ValidString(string(v)) {
			return jsonString(string(v)), nil
		}
	}
	return "", errDeclined
}

// jsonString escapes less than encoding/json, which always escapes U+2028 and U+2029.
func jsonString(word string) string {
	var out strings.Builder
	for _, r := range word {
		switch i := strings.IndexRune("\"\\\b\f\n\r\t", r); {
		case i >= 0:
			out.WriteString(`\` + `"\bfnrt`[i:i+1])
		case r < ' ':
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

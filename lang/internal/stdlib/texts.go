package stdlib

import (
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyregexp"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var texts = call.Registry{
	"regexpescape": eachString(rubyregexp.Escape),
	"enclose_ipv6": old(call.Takes(value.Variant(str, array)), encloseIPv6),
	"base64":       old(call.Takes(value.Enum("encode", "decode"), str).Maybe(value.Enum("default", "strict", "urlsafe")).Rest(anything), base64Code),
	"shell_join": old(call.Takes(array), func(c *call.Call) (value.Value, error) {
		if !haveSureText(c.Array(0)...) {
			return nil, errDeclined
		}
		words := make([]string, len(c.Array(0)))
		for i, item := range c.Array(0) {
			words[i] = shellEscape(text(item))
		}
		return value.String(strings.Join(words, " ")), nil
	}),
}

var shellEscapeOne = orRuby(call.Takes(value.Optional(value.ScalarDataType)).Runs(onData(func(c *call.Call) (value.Value, error) {
	return value.String(shellEscape(text(c.Args[0]))), nil
})))

var paths = call.Registry{
	"basename": old(call.Takes(str).Maybe(str), basename),
	"dirname":  old(call.Takes(value.NonEmptyString), dirname),
}

var booleans = call.Registry{
	"str2bool": old(call.Takes(anything).Rest(anything), func(c *call.Call) (value.Value, error) {
		truth, err := toBool(c.Args[0])
		return value.Bool(truth), err
	}),
	"bool2num": old(call.Takes(anything).Rest(anything), func(c *call.Call) (value.Value, error) {
		truth, err := toBool(c.Args[0])
		if truth {
			return value.Int(1), nil
		}
		return value.Int(0), err
	}),
	"bool2str": call.Legacy(call.Overloads(
		call.Takes(boolean).Runs(func(c *call.Call) (value.Value, error) { return value.String(text(c.Args[0])), nil }),
		call.Takes(boolean, str, str).Runs(func(c *call.Call) (value.Value, error) {
			if value.Truthy(c.Args[0]) {
				return c.Args[1], nil
			}
			return c.Args[2], nil
		}),
	)),
	"any2bool": old(call.Takes(anything).Rest(anything), func(c *call.Call) (value.Value, error) {
		if number, ok := asNumber(c.Args[0]); ok {
			return value.Bool(number >= 1), nil
		}
		if !str.IsInstance(c.Args[0]) {
			return value.Bool(value.Truthy(c.Args[0])), nil
		}
		truth, err := toBool(c.Args[0])
		return value.Bool(truth), err
	}),
	"num2bool": oldOrRuby(call.Takes(value.Variant(numeric, str)), func(c *call.Call) (value.Value, error) {
		if number, ok := asNumber(c.Args[0]); ok {
			return value.Bool(number >= 1), nil
		}
		return nil, fmt.Errorf("%.80q is not a number", c.Text(0))
	}),
}

func asNumber(v value.Value) (float64, bool) {
	if written, ok := v.(value.String); ok {
		number, ok := value.ParseFloat(string(written))
		return float64(number), ok
	}
	return value.AsFloat(v)
}

func toBool(v value.Value) (bool, error) {
	if !boolean.IsInstance(v) && !str.IsInstance(v) {
		return false, fmt.Errorf("needs a String or a Boolean, not %s", value.KindOf(v))
	}
	word := strings.TrimSuffix(text(v), "\n")
	switch strings.ToLower(word) {
	case "1", "t", "y", "true", "yes":
		return true, nil
	case "", "0", "f", "n", "false", "no":
		return false, nil
	}
	if strings.Contains(word, "\n") {
		return false, errDeclined
	}
	if word != "undef" && word != "undefined" {
		return false, fmt.Errorf("%.80q is not a word for true or false, such as yes, no, 1 or 0", word)
	}
	return false, nil
}

// eachString makes a function that changes a string, or the strings in an array.
func eachString(change func(string) string) call.Function {
	return old(call.Takes(value.Variant(str, array)).Rest(anything), func(c *call.Call) (value.Value, error) {
		items := concat(c.Args[:1])
		for i, item := range items {
			if word, ok := item.(value.String); ok {
				items[i] = value.String(change(string(word)))
			}
		}
		if str.IsInstance(c.Args[0]) {
			return items[0], nil
		}
		return items, nil
	})
}

func uriEscape(word string) string {
	var out strings.Builder
	for _, b := range []byte(word) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"#%<>\\^`{|}", b) >= 0 {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}

var shellSpecial = regexp.MustCompile(`[^-\w.,:+/@\n]`)

func shellEscape(word string) string {
	if word == "" {
		return "''"
	}
	return strings.ReplaceAll(shellSpecial.ReplaceAllString(word, `\$0`), "\n", "'\n'")
}

func base64Code(c *call.Call) (value.Value, error) {
	method, data := c.Text(2), c.Text(1)
	switch {
	case c.Text(0) == "decode":
		return decodeBase64(data, method)
	case method == "strict":
		return value.String(base64.StdEncoding.EncodeToString([]byte(data))), nil
	case method == "urlsafe":
		return value.String(base64.URLEncoding.EncodeToString([]byte(data))), nil
	}
	return value.String(value.EncodeBase64Lines(data)), nil
}

// decodeBase64 is sure only of well-formed text that stands for ASCII. Ruby is lenient in ways of its own,
// and treats any other result as bytes, not as text.
func decodeBase64(data, method string) (value.Value, error) {
	encoding, format := base64.StdEncoding, "%B"
	switch method {
	case "urlsafe":
		encoding, format = base64.URLEncoding, "%u"
	case "", "default":
		format = "%b"
	}
	decoded, err := encoding.Strict().DecodeString(data)
	isASCII := !slices.ContainsFunc(decoded, func(b byte) bool { return b > unicode.MaxASCII })
	if err == nil && isASCII && (format == "%b" || !strings.ContainsAny(data, "\r\n")) {
		return value.String(graph.BinaryString(string(decoded))), nil
	}
	lenient, err := value.New(value.BinaryType, value.Array{value.String(data), value.String(format)})
	if err != nil {
		return unsure(nil, errors.New("the text is not valid base64"))
	}
	content, _ := lenient.(value.Binary)
	return unsure(value.String(graph.BinaryString(string(content))), nil)
}

func hasAffix(has func(word, affix string) bool) call.Function {
	affixes := value.Variant(value.NonEmptyString, value.ArrayOf(value.NonEmptyString))
	return call.Takes(str, affixes).Does(func(c *call.Call) (value.Value, error) {
		choices := concat(c.Args[1:])
		if len(choices) == 0 {
			return nil, errors.New("argument 2 is an empty array, so there is nothing to look for")
		}
		return value.Bool(slices.ContainsFunc(choices, func(choice value.Value) bool { return has(c.Text(0), text(choice)) })), nil
	})
}

func basename(c *call.Call) (value.Value, error) {
	if c.Text(0) == "" {
		return c.Args[0], nil
	}
	name, suffix := path.Base(c.Text(0)), c.Text(1)
	if suffix == ".*" {
		suffix = path.Ext(strings.TrimLeft(name, "."))
	} else if strings.HasSuffix(suffix, "*") || strings.Contains(suffix, "/") {
		return nil, errDeclined // Ruby takes any character before the star as the separator.
	}
	if name != suffix {
		name = strings.TrimSuffix(name, suffix)
	}
	return value.String(name), nil
}

// dirname, unlike path.Dir, leaves "." and ".." in the path alone.
func dirname(c *call.Call) (value.Value, error) {
	parent, _ := path.Split(strings.Trim(c.Text(0), "/"))
	parent = strings.TrimRight(parent, "/")
	if path.IsAbs(c.Text(0)) {
		parent = "/" + parent
	} else if parent == "" {
		parent = "."
	}
	return value.String(parent), nil
}

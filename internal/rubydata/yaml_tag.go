package rubydata

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// tagOf returns the tag that was written on a node, if any. Ruby reads !str as !!str, and so on, and
// passes over the tags that it does not know.
func tagOf(node *yaml.Node) string {
	if node.Style&yaml.TaggedStyle == 0 {
		return ""
	}
	return strings.TrimLeft(node.Tag, "!")
}

// The tags that make Ruby build an object of a class, which Puppet allows for none but Symbol.
var objectTags = map[yaml.Kind]*regexp.Regexp{
	yaml.ScalarNode:   regexp.MustCompile(`\A(str:.|ruby/(string:.|object:(BigDecimal|DateTime|Complex|Rational)\z|(encoding|class|module|regexp|range)\z))`),
	yaml.SequenceNode: regexp.MustCompile(`\A(seq|ruby/array):`),
	yaml.MappingNode:  regexp.MustCompile(`\A(ruby/|(map|str):|(set|omap|str)\z)`),
}

func isRubyObject(node *yaml.Node) bool {
	tag := tagOf(node)
	return tag != "" && tag != "ruby/object:Hash" && objectTags[node.Kind].MatchString(tag)
}

func (r *yamlReader) scalar(node *yaml.Node) (Value, error) {
	tag := tagOf(node)
	isQuoted := node.Style&^yaml.TaggedStyle != 0
	switch {
	case tag == "str", tag == "ruby/string", tag == "" && isQuoted:
		return String(node.Value), nil
	case tag == "binary":
		return r.binary(node)
	case tag == "float":
		return r.float(node)
	case strings.HasPrefix(tag, "ruby/sym"):
		return Symbol(node.Value), nil
	}
	v, err := resolveScalar(node.Value)
	switch {
	case err == nil:
		return v, nil
	case r.dialect == Lenient:
		return String(node.Value), nil
	}
	return nil, r.fail(node, err.Error())
}

func (r *yamlReader) binary(node *yaml.Node) (Value, error) {
	encoded := strings.Join(strings.Fields(node.Value), "")
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil {
		return nil, r.fail(node, "this binary value is not valid Base64")
	}
	return String(decoded), nil
}

var exponentForm = regexp.MustCompile(`\A[-+]?\d+(\.\d+)?[eE][-+]?\d+\z`)

func (r *yamlReader) float(node *yaml.Node) (Value, error) {
	resolved, _ := resolveScalar(node.Value)
	switch number := resolved.(type) {
	case Float:
		return number, nil
	case Int:
		return Float(number), nil
	case BigInt:
		f, _ := strconv.ParseFloat(string(number), 64)
		return Float(f), nil
	case String:
		if exponentForm.MatchString(node.Value) {
			// Out of range is infinite, as in Ruby.
			f, _ := strconv.ParseFloat(string(number), 64)
			return Float(f), nil
		}
	}
	return nil, r.fail(node, "this value has the tag "+node.Tag+", but is not a number")
}

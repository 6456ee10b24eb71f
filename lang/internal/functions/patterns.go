package functions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/memory"
	"github.com/tautcm/taut/internal/rubyregexp"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var (
	texts        = value.Variant(str, value.ArrayOf(str))
	pattern      = value.Variant(str, value.RegexpType, value.TypeOf(value.RegexpType))
	replacements = value.Variant(str, value.HashOf(str, str))

	patterns = call.Registry{
		"match": call.Takes(texts, anything).Does(match),
		"split": withSecrets(call.Takes(str, pattern).Does(split), false),
		"regsubst": withSecrets(
			call.Takes(texts, pattern, replacements).Maybe(value.Optional(str), value.Enum("N", "E", "S", "U")).Does(regsubst), true),
	}
)

// withSecrets lets a function's first argument be a Sensitive String, as it may in Puppet 8. The
// result is then Sensitive too. With inArrays, that goes for each element of an array as well.
func withSecrets(function call.Function, inArrays bool) call.Function {
	secret := value.SensitiveOf(str)
	withSecretElements := value.ArrayOf(value.Variant(str, secret))
	applyTo := func(c *call.Call, subject value.Value) (value.Value, error) {
		args := slices.Concat(value.Array{value.Unwrap(subject)}, c.Args[1:])
		result, err := function(&call.Call{Context: c.Context, Args: args, Block: c.Block})
		if secret.IsInstance(subject) {
			result = value.Sensitive{Value: result}
		}
		return result, err
	}
	return func(c *call.Call) (value.Value, error) {
		switch subject := c.Arg(0); {
		case !isPuppet8(c) || texts.IsInstance(subject):
		case secret.IsInstance(subject):
			return applyTo(c, subject)
		case inArrays && withSecretElements.IsInstance(value.Unwrap(subject)):
			return mapBounded(c, value.Splat(value.Unwrap(subject)), func(item value.Value) (value.Value, error) { return applyTo(c, item) })
		}
		return function(c)
	}
}

// eachText applies change to the first argument, or to each of its elements.
func eachText(c *call.Call, change func(string) (value.Value, error)) (value.Value, error) {
	if single, ok := c.Args[0].(value.String); ok {
		return change(string(single))
	}
	return mapBounded(c, c.Array(0), func(item value.Value) (value.Value, error) { return change(value.ToString(item)) })
}

// mapBounded stops as soon as the results together pass a limit, or the compile is cancelled.
func mapBounded(c *call.Call, items value.Array, change func(value.Value) (value.Value, error)) (_ value.Value, err error) {
	results := make(value.Array, len(items))
	var ruler value.Ruler
	var total value.Size
	for i, item := range items {
		if results[i], err = change(item); err != nil {
			return nil, err
		}
		size := ruler.Measure(results[i])
		total.Items, total.Bytes = total.Items+size.Items, total.Bytes+size.Bytes
		if err := cmp.Or(total.Check(), memory.Check(), context.Cause(c.Ctx())); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func match(c *call.Call) (value.Value, error) {
	candidates, err := value.RegexpsIn(c.Args[1])
	if err != nil {
		return nil, err
	}
	return eachText(c, func(subject string) (value.Value, error) {
		for _, re := range candidates {
			if err := context.Cause(c.Ctx()); err != nil {
				return nil, err
			}
			if groups, err := re.Match(subject); groups != nil || err != nil {
				return groups, err
			}
		}
		return nil, nil
	})
}

func onlyRegexp(v value.Value) (*value.Regexp, error) {
	if v == value.RegexpType {
		return value.NewRegexp("")
	}
	found, err := value.RegexpsIn(v)
	if err != nil {
		return nil, err
	}
	if len(found) != 1 {
		return nil, errors.New("needs exactly one pattern")
	}
	return found[0], nil
}

// split is Ruby's: groups in the pattern are kept, and empty strings at the end are dropped.
func split(c *call.Call) (value.Value, error) {
	re, err := onlyRegexp(c.Args[1])
	if err != nil {
		return nil, err
	}
	subject := c.Text(0)
	matches, err := re.FindAll(subject, -1)
	var parts []string
	start := 0
	for _, m := range matches {
		if m[1] == start { // an empty match where the piece starts
			continue
		}
		parts, start = append(parts, subject[start:m[0]]), m[1]
		for i := 1; i < len(m)/2; i++ {
			if group, ok := m.Group(subject, i); ok {
				parts = append(parts, group)
			}
		}
	}
	for parts = append(parts, subject[start:]); len(parts) > 0 && parts[len(parts)-1] == ""; {
		parts = parts[:len(parts)-1]
	}
	return value.Strings(parts), err
}

func regsubst(c *call.Call) (value.Value, error) {
	re, err := substitutionPattern(c.Args[1], strings.ReplaceAll(c.Text(3), "G", ""))
	if err != nil {
		return nil, err
	}
	limit := 1
	if strings.Contains(c.Text(3), "G") {
		limit = -1
	}
	return eachText(c, func(subject string) (value.Value, error) {
		matches, err := re.FindAll(subject, limit)
		var out value.TextBuilder
		start := 0
		for _, m := range matches {
			if err := context.Cause(c.Ctx()); err != nil {
				return nil, err
			}
			out.Add(subject[start:max(start, m[0])])
			if table, ok := c.Args[2].(*value.Hash); ok {
				out.Add(value.ToString(table.At(subject[m[0]:m[1]])))
			} else if err := expand(&out, c.Text(2), re, m, subject); err != nil {
				return nil, err
			}
			start = m[1]
		}
		out.Add(subject[start:])
		return value.String(out.String()), err
	})
}

func substitutionPattern(given value.Value, flags string) (*value.Regexp, error) {
	source, isText := given.(value.String)
	switch {
	case strings.Trim(flags, "EIM") != "", !isText && flags != "":
		return nil, errors.New("the flags are G and, if the pattern is a String, E, I and M")
	case flags != "":
		return value.NewRegexp("(?" + strings.ToLower(strings.ReplaceAll(flags, "E", "x")) + ")" + string(source))
	}
	re, err := onlyRegexp(given)
	if value.TypeType.IsInstance(given) && err == nil {
		return value.NewRegexp(rubyregexp.Escape(re.Source())) // Puppet takes a Regexp type's pattern literally here
	}
	return re, err
}

var backreference = regexp.MustCompile("\\\\(?:[0-9&`'+\\\\]|k<[^>]*>)")

// expand writes a replacement, with Ruby's backslash references filled in.
func expand(out *value.TextBuilder, template string, re *value.Regexp, m rubyregexp.Match, subject string) error {
	start := 0
	for {
		at := backreference.FindStringIndex(template[start:])
		if at == nil {
			break
		}
		at[0], at[1] = start+at[0], start+at[1]
		out.Add(template[start:at[0]])
		start = at[1]
		var candidates []int // the last of these groups that took part is meant
		switch code := template[at[0]+1]; code {
		case '\\':
			out.Add(`\`)
		case '`':
			out.Add(subject[:m[0]])
		case '\'':
			out.Add(subject[m[1]:])
		case '&', '0':
			candidates = []int{0}
		case '+':
			for i := 1; i < len(m)/2; i++ {
				candidates = append(candidates, i)
			}
		case 'k':
			name := template[at[0]+3 : at[1]-1]
			if candidates = re.Groups(name); candidates == nil {
				return fmt.Errorf("the pattern has no group named %s", name)
			}
		default:
			if !re.HasNames() {
				candidates = []int{int(code - '0')}
			}
		}
		for _, i := range slices.Backward(candidates) {
			if group, ok := m.Group(subject, i); ok {
				out.Add(group)
				break
			}
		}
	}
	out.Add(template[start:])
	return nil
}

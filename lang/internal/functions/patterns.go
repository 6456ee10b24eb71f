package functions

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/rubyregexp"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var (
	texts        = value.Variant(str, value.ArrayOf(str))
	pattern      = value.Variant(str, value.RegexpType, value.TypeOf(value.RegexpType))
	replacements = value.Variant(str, value.HashOf(str, str))

	patterns = call.Registry{
		"match":    call.Takes(texts, anything).Does(match),
		"split":    call.Takes(str, pattern).Does(split),
		"regsubst": call.Takes(texts, pattern, replacements).Maybe(value.Optional(str), value.Enum("N", "E", "S", "U")).Does(regsubst),
	}
)

// eachText applies change to the first argument, or to each of its elements.
func eachText(c *call.Call, change func(string) (value.Value, error)) (_ value.Value, err error) {
	if single, ok := c.Args[0].(value.String); ok {
		return change(string(single))
	}
	results := slices.Clone(c.Array(0))
	for i := 0; i < len(results) && err == nil; i++ {
		results[i], err = change(value.ToString(results[i]))
	}
	return results, err
}

func match(c *call.Call) (value.Value, error) {
	candidates, err := value.RegexpsIn(c.Args[1])
	if err != nil {
		return nil, err
	}
	return eachText(c, func(subject string) (value.Value, error) {
		for _, re := range candidates {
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
		var out strings.Builder
		start := 0
		for _, m := range matches {
			out.WriteString(subject[start:max(start, m[0])])
			if table, ok := c.Args[2].(*value.Hash); ok {
				out.WriteString(value.ToString(table.At(subject[m[0]:m[1]])))
			} else if err := expand(&out, c.Text(2), re, m, subject); err != nil {
				return nil, err
			}
			if start = m[1]; out.Len() > value.MaxLength {
				return nil, value.ErrTooLong
			}
		}
		return value.String(out.String() + subject[start:]), err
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
func expand(out *strings.Builder, template string, re *value.Regexp, m rubyregexp.Match, subject string) error {
	start := 0
	for _, at := range backreference.FindAllStringIndex(template, -1) {
		out.WriteString(template[start:at[0]])
		start = at[1]
		var candidates []int // the last of these groups that took part is meant
		switch code := template[at[0]+1]; code {
		case '\\':
			out.WriteByte('\\')
		case '`':
			out.WriteString(subject[:m[0]])
		case '\'':
			out.WriteString(subject[m[1]:])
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
				out.WriteString(group)
				break
			}
		}
	}
	out.WriteString(template[start:])
	return nil
}

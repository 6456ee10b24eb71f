package stdlib

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var arrays = call.Registry{
	"pick":         legacy(pick),
	"pick_default": old(call.Takes(anything).Rest(anything), pickDefault),
	"any2array":    legacy(anyToArray),
	"concat": old(call.Takes(array, anything).Rest(anything), func(c *call.Call) (value.Value, error) {
		return concat(c.Args), nil
	}),
	"union":        old(call.Takes(array, array).Rest(array), onData(union)),
	"difference":   old(call.Takes(array, array), onData(difference)),
	"intersection": old(call.Takes(array, array), onData(intersection)),
	"member":       old(call.Takes(array, value.Variant(str, integer, array)).Rest(anything), onData(member)),
	"count":        oldOrRuby(call.Takes(array).Maybe(anything), onData(count)),
	"delete":       oldOrRuby(call.Takes(value.Variant(array, hash, str), value.Variant(value.ScalarType, array)), deleteItems),
	"delete_at":    oldOrRuby(call.Takes(array, integer), deleteAt),
	"grep":         oldOrRuby(call.Takes(array, str), onData(selectMatching(true))),
	"reject":       oldOrRuby(call.Takes(array, str), onData(selectMatching(false))),
	"reverse":      old(call.Takes(value.Variant(array, str)).Rest(anything), reverse),
	"zip":          old(call.Takes(array, array).Rest(anything), zip),
}

func isBlank(v value.Value) bool { return v == nil || v == value.String("") }

func without(items value.Array, unwanted func(value.Value) bool) value.Array {
	return slices.DeleteFunc(slices.Clone(items), unwanted)
}

func pick(c *call.Call) (value.Value, error) {
	for _, arg := range c.Args {
		if !isBlank(arg) {
			return arg, nil
		}
	}
	return nil, errors.New("every argument is undef or an empty string; end the list with a default")
}

func pickDefault(c *call.Call) (value.Value, error) {
	if picked, err := pick(c); err == nil {
		return picked, nil
	}
	return c.Args[len(c.Args)-1], nil
}

func anyToArray(c *call.Call) (value.Value, error) {
	switch {
	case len(c.Args) != 1:
	case isBlank(c.Args[0]):
		return value.Array{}, nil
	case hash.IsInstance(c.Args[0]):
		return concat(c.Hash(0).Pairs()), nil
	case array.IsInstance(c.Args[0]):
		return c.Args[0], nil
	}
	return value.Array(c.Args), nil
}

// concat flattens one level.
func concat(parts value.Array) value.Array {
	all := value.Array{}
	for _, part := range parts {
		if items, ok := part.(value.Array); ok {
			all = append(all, items...)
		} else {
			all = append(all, part)
		}
	}
	return all
}

func union(c *call.Call) (value.Value, error) { return value.SetOf(concat(c.Args)).Keys(), nil }

func difference(c *call.Call) (value.Value, error) {
	return without(c.Array(0), value.SetOf(c.Array(1)).Has), nil
}

func intersection(c *call.Call) (value.Value, error) {
	others := value.SetOf(c.Array(1))
	return without(value.SetOf(c.Array(0)).Keys(), func(item value.Value) bool { return !others.Has(item) }), nil
}

func member(c *call.Call) (value.Value, error) {
	wanted := concat(c.Args[1:2])
	if len(wanted) == 0 {
		return nil, errors.New("argument 2 is an empty array, so there is nothing to look for")
	}
	return value.Bool(len(without(wanted, value.SetOf(c.Array(0)).Has)) == 0), nil
}

func count(c *call.Call) (value.Value, error) {
	skip := isBlank
	if value.Truthy(c.Arg(1)) {
		skip = func(item value.Value) bool { return !value.EqualExactly(item, c.Args[1]) }
	}
	return value.Int(len(without(c.Array(0), skip))), nil
}

func deleteItems(c *call.Call) (value.Value, error) {
	unwanted := concat(c.Args[1:])
	switch {
	case hash.IsInstance(c.Args[0]) && isData(unwanted):
		return c.Hash(0).Without(unwanted...), nil
	case !isData(value.Array(c.Args)):
		return nil, errDeclined
	case array.IsInstance(c.Args[0]):
		return without(c.Array(0), func(item value.Value) bool {
			return slices.ContainsFunc(unwanted, func(other value.Value) bool { return value.EqualExactly(item, other) })
		}), nil
	}
	remaining := c.Text(0)
	for _, part := range unwanted {
		if !str.IsInstance(part) {
			return nil, fmt.Errorf("only a String can be deleted from a String, not %s", value.KindOf(part))
		}
		remaining = strings.ReplaceAll(remaining, text(part), "")
	}
	return value.String(remaining), nil
}

func deleteAt(c *call.Call) (value.Value, error) {
	items, at := c.Array(0), int(c.Int(1))
	if at >= len(items) {
		return nil, fmt.Errorf("the index %d is past the end of an array of size %d", at, len(items))
	}
	if at < 0 {
		if at += len(items); at < 0 {
			return items, nil
		}
	}
	return slices.Concat(items[:at], items[at+1:]), nil
}

func selectMatching(wanted bool) call.Function {
	return func(c *call.Call) (value.Value, error) {
		re, err := value.NewRegexp(c.Text(1))
		if err != nil {
			return unsure(nil, err) // Ruby has some constructs that taut refuses.
		}
		kept := value.Array{}
		for _, item := range c.Array(0) {
			matched, _, err := value.CaseMatch(item, re)
			if err != nil {
				return nil, err
			}
			if matched == wanted {
				kept = append(kept, item)
			}
		}
		return kept, nil
	}
}

func reverse(c *call.Call) (value.Value, error) {
	if items, ok := c.Args[0].(value.Array); ok {
		items = slices.Clone(items)
		slices.Reverse(items)
		return items, nil
	}
	if !isData(c.Args[0]) {
		return nil, errDeclined
	}
	characters := []rune(c.Text(0))
	slices.Reverse(characters)
	return value.String(characters), nil
}

func zip(c *call.Call) (value.Value, error) {
	pairs := make(value.Array, len(c.Array(0)))
	for i, item := range c.Array(0) {
		partner, _ := value.Access(c.Args[1], value.Array{value.Int(i)})
		pairs[i] = value.Array{item, partner}
	}
	if len(c.Args) < 3 {
		return pairs, nil
	}
	flat, err := toBool(c.Args[2])
	if flat {
		return value.Flatten(pairs...), nil
	}
	return pairs, err
}

const longestRange = 1_000_000

var digits = regexp.MustCompile(`^\d{1,18}$`)

// numberRange covers ranges of whole numbers. Ranges of words follow Ruby's String#succ, and are left to it.
var numberRange = oldOrRuby(call.Takes(anything, anything).Maybe(anything), countUp)

func countUp(c *call.Call) (value.Value, error) {
	for _, arg := range c.Args {
		if !digits.MatchString(text(arg)) {
			return nil, errDeclined
		}
	}
	step := int64(1)
	if len(c.Args) > 2 {
		if step = value.LeadingInteger(text(c.Args[2])); step == 0 {
			return nil, errors.New("the step cannot be 0")
		}
	}
	numbers, last := value.Array{}, value.LeadingInteger(text(c.Args[1]))
	for n := value.LeadingInteger(text(c.Args[0])); n <= last && len(numbers) < longestRange; n += step {
		numbers = append(numbers, value.Int(n))
	}
	return numbers, nil
}

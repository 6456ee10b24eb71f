package stdlib

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var (
	one       = call.Takes(anything)
	oneOrMore = one.Rest(anything)

	predicates = call.Registry{
		"is_hash":          old(one, predicate(hash.IsInstance)),
		"is_array":         deprecated(oneOrMore, predicate(array.IsInstance)),
		"is_bool":          deprecated(one, predicate(boolean.IsInstance)),
		"is_string":        deprecated(oneOrMore, predicate(isWord)),
		"is_float":         deprecated(one, predicate(isFloat)),
		"is_numeric":       deprecated(one, predicate(numberOrText(numeric, `(?m)^-?(?:[1-9]\d*|0)(?:\.\d+)?(?:[eE]-?\d+)?$`))),
		"is_absolute_path": deprecated(one, predicate(isAbsolutePath)),
		"is_integer":       old(one, predicate(numberOrText(integer, `(?m)^-?(?:[1-9]\d*|0)$`))),
		"is_ip_address":    deprecated(one, isAddress(true, true)),
		"is_ipv4_address":  deprecated(one, isAddress(true, false)),
		"is_ipv6_address":  deprecated(one, isAddress(false, true)),
	}

	validators = call.Registry{
		"validate_array":         deprecated(oneOrMore, validateEach(array)),
		"validate_bool":          deprecated(oneOrMore, validateEach(boolean)),
		"validate_hash":          deprecated(oneOrMore, validateEach(hash)),
		"validate_string":        deprecated(oneOrMore, validateEach(value.Optional(str))),
		"validate_absolute_path": deprecated(oneOrMore, validateAbsolutePaths),
		"validate_re":            deprecated(call.Takes(str, anything).Maybe(anything), validatePattern),
		"validate_integer":       deprecated(one.Maybe(anything, anything), validateNumbers("an integer", parseInteger)),
		"validate_numeric":       deprecated(one.Maybe(anything, anything), validateNumbers("a number", parseFloat)),
	}
)

func deprecated(signature call.Signature, run call.Function) call.Function {
	return signature.Does(func(c *call.Call) (value.Value, error) {
		if err := deprecate(c, "checks", "stdlib's is_* and validate_* functions are deprecated; use data types, as in $x =~ Array"); err != nil {
			return nil, err
		}
		return run(c)
	})
}

func predicate(test func(value.Value) bool) call.Function {
	return func(c *call.Call) (value.Value, error) { return value.Bool(test(c.Args[0])), nil }
}

func numberOrText(number value.Type, pattern string) func(value.Value) bool {
	re := regexp.MustCompile(pattern)
	return func(v value.Value) bool { return number.IsInstance(v) || str.IsInstance(v) && re.MatchString(text(v)) }
}

func isFloat(v value.Value) bool {
	return value.FloatType.IsInstance(v) || str.IsInstance(v) && text(v) == text(value.Float(value.LeadingFloat(text(v))))
}

var plainInteger = regexp.MustCompile(`^(?:-?[1-9]\d*|0)$`)

// isWord is true for undef, and for a string that does not spell a number.
func isWord(v value.Value) bool {
	return v == nil || str.IsInstance(v) && !isFloat(v) && !plainInteger.MatchString(text(v))
}

var absolutePath = regexp.MustCompile(`(?m)^(?:/|[A-Za-z]:[\\/]|[\\/]{2}[^\\/]+[\\/][^\\/]+)`)

func isAbsolutePath(v value.Value) bool {
	return str.IsInstance(v) && absolutePath.MatchString(text(v))
}

func validateEach(t value.Type) call.Function {
	return call.Takes().Rest(t).Does(func(*call.Call) (value.Value, error) { return nil, nil })
}

func validateAbsolutePaths(c *call.Call) (value.Value, error) {
	for _, candidate := range concat(c.Args) {
		if !isAbsolutePath(candidate) {
			return nil, fmt.Errorf("%.200s is not an absolute path", value.Describe(candidate))
		}
	}
	return nil, nil
}

func validatePattern(c *call.Call) (value.Value, error) {
	for _, pattern := range value.Flatten(c.Args[1]) {
		re, err := value.AsRegexp(pattern)
		if re == nil {
			return unsure(nil, errors.Join(err, fmt.Errorf("%.200s is not a pattern", value.Describe(pattern))))
		}
		if matched, err := re.Matches(c.Text(0)); matched || err != nil {
			return nil, err
		}
	}
	if value.Truthy(c.Arg(2)) {
		return nil, errors.New(text(c.Args[2]))
	}
	return nil, fmt.Errorf("%.200s does not match %s", value.Describe(c.Args[0]), value.Describe(c.Args[1]))
}

func parseInteger(written string) (value.Value, bool) { return value.ParseInteger(written) }
func parseFloat(written string) (value.Value, bool)   { return value.ParseFloat(written) }

// validateNumbers makes a check of (value or array, maximum, minimum).
func validateNumbers(sort string, parse func(string) (value.Value, bool)) call.Function {
	return func(c *call.Call) (value.Value, error) {
		var ends [2]value.Value
		for i, given := range c.Args[1:] {
			if i == 0 && len(c.Args) == 3 && isBlank(given) {
				continue
			}
			var ok bool
			if ends[i], ok = parse(text(given)); !ok {
				return nil, fmt.Errorf("argument %d is not %s", i+2, sort)
			}
		}
		exceeds := func(a, b value.Value) bool {
			order, ok := value.Order(a, b)
			return ok && order > 0
		}
		if exceeds(ends[1], ends[0]) {
			return nil, errors.New("the minimum, argument 3, is above the maximum")
		}
		for _, item := range concat(c.Args[:1]) {
			switch number, ok := parse(text(item)); {
			case !ok:
				return nil, fmt.Errorf("%.200s is not %s", value.Describe(item), sort)
			case exceeds(number, ends[0]):
				return nil, fmt.Errorf("%s is above the maximum of %s", text(number), text(ends[0]))
			case exceeds(ends[1], number):
				return nil, fmt.Errorf("%s is below the minimum of %s", text(number), text(ends[1]))
			}
		}
		return nil, nil
	}
}

// validateLegacy checks a value against a type. Before release 9 it also ran an older check, given by name.
func validateLegacy(r release) call.Function {
	return call.Takes(value.Variant(value.TypeType, str), str, anything).Rest(anything).Does(func(c *call.Call) (_ value.Value, err error) {
		wanted, isType := c.Args[0].(value.Type)
		if !isType {
			if wanted, err = c.ResolveType(c.Text(0)); err != nil {
				return nil, err
			}
		}
		problem := value.Mismatch(wanted, c.Args[2])
		if !r.since("9.0.0") {
			return validateByOlderCheck(c, problem)
		}
		if err := deprecate(c, "validate_legacy", "validate_legacy() is deprecated; give the parameter a data type"); err != nil || problem == "" {
			return nil, err
		}
		return nil, errors.New(problem)
	})
}

// validateByOlderCheck lets a value pass that has no problem with its type, or with a warning one that
// the older check accepts.
func validateByOlderCheck(c *call.Call, problem string) (value.Value, error) {
	check := c.Text(1)
	if validators[check] == nil && predicates[check] == nil {
		return nil, errDeclined
	}
	if problem == "" {
		return nil, nil
	}
	if _, err := c.Invoke(check, c.Args[2:], nil); err != nil {
		return nil, errors.New(problem)
	}
	return nil, deprecate(c, "validate_legacy", "a value passes only the deprecated "+check+"(); its new type "+problem)
}

package functions

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var ordering = call.Registry{
	"sort":       call.Takes(value.Variant(array, str)).MaybeBlock(2, 2).Does(sortItems),
	"min":        call.Takes(anything).Rest(anything).MaybeBlock(2, 2).Does(extreme(-1)),
	"max":        call.Takes(anything).Rest(anything).MaybeBlock(2, 2).Does(extreme(1)),
	"compare":    call.Takes(anything, anything).Maybe(boolean).Does(compare),
	"versioncmp": call.Takes(str, str).Maybe(boolean).Does(versioncmp),
}

func incomparable(a, b value.Value) error {
	return fmt.Errorf("cannot compare %s with %s", value.KindOf(a), value.KindOf(b))
}

// orderByBlock asks the block for the order of two values.
func orderByBlock(c *call.Call, a, b value.Value) (int, error) {
	result, err := c.Block.Call(a, b)
	order, ok := value.Order(result, value.Int(0))
	if err == nil && !ok {
		err = fmt.Errorf("the block must give a number, as compare() does, not %s", value.KindOf(result))
	}
	return order, err
}

func sortItems(c *call.Call) (value.Value, error) {
	items, err := sequence(c).ToArray()
	slices.SortStableFunc(items, func(a, b value.Value) (order int) {
		var ok bool
		if err = cmp.Or(err, c.Ctx().Err()); err != nil {
			return 0
		}
		// Go asks about the later element first. Turning that round keeps a block that never gives 0 stable.
		if c.Block != nil {
			order, err = orderByBlock(c, b, a)
		} else if order, ok = value.Order(b, a); !ok && !value.Same(a, b) {
			err = incomparable(b, a)
		}
		return -order
	})
	if err != nil {
		return nil, err
	}
	return shapedLike(c.Args[0], items)
}

var (
	numberList      = value.ArrayOf(numeric)
	versionsOrTimes = value.Variant(value.ArrayOf(value.SemVerType), value.ArrayOf(value.TimespanType), value.ArrayOf(value.TimestampType))
)

// extreme finds the least value for a sign of -1, and the greatest for 1.
func extreme(sign int) call.Function {
	return func(c *call.Call) (value.Value, error) {
		items := value.Array(c.Args)
		if single, ok := c.Args[0].(value.Array); ok && len(items) == 1 {
			items = single
		}
		if len(items) == 0 && c.Block == nil {
			return nil, errors.New("needs at least one value, and the array is empty")
		}
		haveOrder := numberList.IsInstance(items) || isPuppet8(c) && versionsOrTimes.IsInstance(items)
		var best value.Value
		for i, item := range items {
			var order int
			var err error
			switch {
			case i == 0:
				order = sign
			case c.Block != nil:
				order, err = orderByBlock(c, item, best)
			case haveOrder:
				order, _ = value.Order(item, best)
			default:
				order = orderAsText(c, item, best)
			}
			if err != nil {
				return nil, err
			}
			if order == sign {
				best = item
			}
		}
		return best, nil
	}
}

var numberLike = regexp.MustCompile(`^-?\d+(?:[._eE]\d+)?$`)

func orderAsText(c *call.Call, first, second value.Value) int {
	a, b := value.RubyString(first), value.RubyString(second)
	if numberLike.MatchString(a) && numberLike.MatchString(b) {
		warnOnce(c, "min() and max() of numbers in strings is deprecated; convert them first, or give a block")
		return cmp.Compare(value.LeadingFloat(a), value.LeadingFloat(b))
	}
	if !str.IsInstance(first) || !str.IsInstance(second) {
		warnOnce(c, "min() and max() of values that they compare as text is deprecated; convert them first, or give a block")
	}
	return cmp.Compare(a, b)
}

func compare(c *call.Call) (value.Value, error) {
	a, b := c.Args[0], c.Args[1]
	if len(c.Args) > 2 && !str.IsInstance(a) {
		return nil, errors.New("the third argument, for ignoring case, goes only with strings")
	}
	order, ok := value.OrderIgnoringCase(a, b)
	if c.Arg(2) == value.Bool(false) {
		order, ok = value.Order(a, b)
	}
	if !ok || !value.Ordered(a) {
		return nil, incomparable(a, b)
	}
	return value.Int(order), nil
}

// firstVersionPart is a leading "-" or ".", a run of digits, or a run of anything else.
func firstVersionPart(version string) string {
	const digits = "0123456789"
	if end := strings.IndexAny(version, "-."+digits); end != 0 {
		if end < 0 {
			return version
		}
		return version[:end]
	}
	return version[:max(1, len(version)-len(strings.TrimLeft(version, digits)))]
}

func versioncmp(c *call.Call) (value.Value, error) {
	a, b := c.Text(0), c.Text(1)
	if value.Truthy(c.Arg(2)) {
		a, b = withoutTrailingZeros(a), withoutTrailingZeros(b)
	}
	for left, right := a, b; a != b && left != "" && right != ""; {
		x, y := firstVersionPart(left), firstVersionPart(right)
		if x != y {
			return value.Int(orderVersionParts(x, y)), nil
		}
		left, right = left[len(x):], right[len(y):]
	}
	return value.Int(cmp.Compare(a, b)), nil
}

func withoutTrailingZeros(version string) string {
	parts := strings.SplitN(strings.TrimRight(version, "-"), "-", 2)
	parts[0] = strings.TrimRight(parts[0], ".0")
	return strings.Join(parts, "-")
}

// orderVersionParts puts "-" before "." before the rest. Numbers count as such unless one has a leading zero.
func orderVersionParts(a, b string) int {
	rank := func(part string) int { return -slices.Index([]string{".", "-"}, part) }
	isNumber := func(part string) bool { return '1' <= part[0] && part[0] <= '9' }
	if isNumber(a) && isNumber(b) && len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(strings.ToUpper(a), strings.ToUpper(b)))
}

package functions

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
	"github.com/tautcm/taut/lang/internal/value/timefmt"
)

var text = call.Registry{
	"upcase":     onNestedText(value.Upcase),
	"downcase":   onNestedText(value.Downcase),
	"capitalize": onText(value.Capitalize),
	"camelcase":  onText(camelcase),
	"strip":      onText(func(s string) string { return strings.Trim(s, value.Blanks) }),
	"lstrip":     onText(func(s string) string { return strings.TrimLeft(s, value.Blanks) }),
	"rstrip":     onText(func(s string) string { return strings.TrimRight(s, value.Blanks) }),
	"chomp":      onText(func(s string) string { return strings.TrimSuffix(strings.TrimSuffix(s, "\n"), "\r") }),
	"chop":       onText(chop),
	"sprintf":    call.Legacy(call.Takes(str).Rest(anything).Does(sprintf)),
	"scanf":      call.Takes(str, str).MaybeBlock(1, 1).Does(scanf),
	"shellquote": call.Legacy(shellquote),
	"strftime": call.Overloads(
		call.Takes(value.TimespanType, str).Runs(func(c *call.Call) (value.Value, error) {
			span, _ := c.Args[0].(value.Timespan)
			written, err := timefmt.FormatSpan(time.Duration(span), c.Text(1))
			return value.String(written), err
		}),
		call.Takes(value.TimestampType, str).Maybe(str).Runs(func(c *call.Call) (value.Value, error) {
			stamp, _ := c.Args[0].(value.Timestamp)
			return strftime(stamp.Time, c.Text(1), c.Text(2))
		}),
		call.Takes(str).Maybe(str).Runs(func(c *call.Call) (value.Value, error) {
			warnOnce(c, "strftime() without a time is deprecated; write Timestamp().strftime(format)")
			return strftime(time.Now(), c.Text(0), c.Text(1))
		}),
	),
}

// onText makes a function that changes a string, or each string of a sequence. Numbers pass unchanged.
func onText(change func(string) string) call.Function {
	word := value.Variant(str, numeric)
	return call.Takes(value.Variant(word, value.IterableOf(word))).Does(func(c *call.Call) (value.Value, error) {
		apply := func(v value.Value) value.Value {
			if s, ok := v.(value.String); ok {
				return value.String(change(string(s)))
			}
			return v
		}
		if word.IsInstance(c.Args[0]) {
			return apply(c.Args[0]), nil
		}
		items, err := sequence(c).ToArray()
		for i, item := range items {
			items[i] = apply(item)
		}
		return items, err
	})
}

// onNestedText makes a function that changes strings at any depth, hash keys included.
func onNestedText(change func(string) string) call.Function {
	return call.Takes(anything).Does(func(c *call.Call) (value.Value, error) { return changeNested(c.Args[0], change) })
}

func changeNested(v value.Value, change func(string) string) (_ value.Value, err error) {
	switch v := v.(type) {
	case value.Int, value.Float:
		return v, nil
	case value.String:
		return value.String(change(string(v))), nil
	case value.Array:
		items := make(value.Array, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			items[i], err = changeNested(v[i], change)
		}
		return items, err
	case *value.Hash:
		pairs, err := changeNested(v.Pairs(), change)
		if err != nil {
			return nil, err
		}
		return value.New(hash, value.Array{pairs})
	}
	return nil, fmt.Errorf("works on strings, numbers, and arrays and hashes of them, not on %s", value.KindOf(v))
}

func camelcase(s string) string {
	var out strings.Builder
	for word := range strings.SplitSeq(s, "_") {
		out.WriteString(value.Capitalize(word))
	}
	return out.String()
}

func chop(s string) string {
	if rest, ok := strings.CutSuffix(s, "\r\n"); ok {
		return rest
	}
	_, size := utf8.DecodeLastRuneInString(s)
	return s[:len(s)-size]
}

func sprintf(c *call.Call) (value.Value, error) {
	written, err := value.Sprintf(c.Text(0), referencesAsText(c.Args[1:]))
	return value.String(written), err
}

// referencesAsText writes references as the older functions see them: File[/a], with no quotes.
func referencesAsText(args value.Array) value.Array {
	converted := make(value.Array, len(args))
	for i, arg := range args {
		if ref, ok := value.AsRef(arg); ok {
			arg = value.String(ref.String())
		}
		converted[i] = arg
	}
	return converted
}

func strftime(instant time.Time, format, zone string) (value.Value, error) {
	location, err := timefmt.Zone(zone)
	if err != nil {
		return nil, err
	}
	const widestDirective = 10_000
	value.ReserveText(len(format) + widestDirective*strings.Count(format, "%"))
	return value.String(timefmt.Format(instant.In(location), format)), nil
}

var (
	plainShellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	shellSpecial   = regexp.MustCompile("[!\"`$\\\\]")
)

func shellquote(c *call.Call) (value.Value, error) {
	var out value.TextBuilder
	for i, arg := range value.Flatten(c.Args...) {
		if !str.IsInstance(arg) {
			return nil, fmt.Errorf("each word %s", value.Mismatch(str, arg))
		}
		if i > 0 {
			out.Add(" ")
		}
		switch word := value.ToString(arg); {
		case plainShellWord.MatchString(word):
			out.Add(word)
		case shellSpecial.MatchString(word) && !strings.Contains(word, "'"):
			out.Add("'" + word + "'")
		default:
			value.ReserveText(2 * len(word))
			out.Add(`"` + shellSpecial.ReplaceAllString(word, `\$0`) + `"`)
		}
	}
	return value.String(out.String()), nil
}

package timefmt

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A spanField is one directive of a duration's format, with the text before it.
type spanField struct {
	before     string
	flag       string
	width      int
	fixedWidth bool
	unit, wrap time.Duration // wrap is where the next larger unit takes over
	isTotal    bool          // the largest unit in a format does not wrap
}

var spanUnits = map[string]spanField{
	"D": {width: 1, unit: 24 * time.Hour, wrap: math.MaxInt64},
	"H": {width: 2, unit: time.Hour, wrap: 24 * time.Hour},
	"M": {width: 2, unit: time.Minute, wrap: time.Hour},
	"S": {width: 2, unit: time.Second, wrap: time.Minute},
	"L": {width: 3, unit: time.Millisecond, wrap: time.Second},
	"N": {width: 9, unit: time.Nanosecond, wrap: time.Second},
}

var spanDirective = regexp.MustCompile(`^([-_0]?)(\d{0,3})([DHMSLN%])`)

func readSpanFormat(format string) (fields []spanField, trailing string, err error) {
	if len(format) > maxFormatLength {
		return nil, "", fmt.Errorf("the format is longer than the limit of %d bytes", maxFormatLength)
	}
	largest := 0
	for rest := format; ; {
		before, after, found := strings.Cut(rest, "%")
		if trailing += before; !found {
			break
		}
		parts := spanDirective.FindStringSubmatch(after)
		if parts == nil {
			return nil, "", fmt.Errorf("the format %q has a directive other than %%D, %%H, %%M, %%S, %%L and %%N", format)
		}
		if rest = after[len(parts[0]):]; parts[3] == "%" {
			trailing += "%"
			continue
		}
		field := spanUnits[parts[3]]
		field.before, field.flag, trailing = trailing, parts[1], ""
		if width, _ := strconv.Atoi(parts[2]); width > 0 {
			field.width, field.fixedWidth = width, true
		}
		if fields = append(fields, field); field.unit > fields[largest].unit {
			largest = len(fields) - 1
		}
	}
	if len(fields) > 0 {
		fields[largest].isTotal = true
	}
	return fields, trailing, nil
}

// FormatSpan writes a duration.
func FormatSpan(span time.Duration, format string) (string, error) {
	fields, trailing, err := readSpanFormat(format)
	var out strings.Builder
	if span < 0 {
		out.WriteByte('-')
	}
	for _, field := range fields {
		out.WriteString(field.before + field.write(span.Abs()))
	}
	return out.String() + trailing, err
}

// write follows Puppet in showing a fraction as a plain number, so that 1.05 s comes out as "1.5".
func (f spanField) write(span time.Duration) string {
	if !f.isTotal {
		span %= f.wrap
	}
	if f.unit == time.Nanosecond && f.width < 9 {
		span /= time.Duration(math.Pow10(9 - f.width))
	}
	digits := strconv.FormatInt(int64(span/f.unit), 10)
	isFraction := f.unit < time.Second
	if isFraction && !f.isTotal && (f.flag == "-" || f.flag == "_") {
		digits = digits[:1] + strings.TrimRight(digits[1:], "0")
	}
	missing := max(0, f.width-len(digits))
	switch {
	case f.flag == "-":
		return digits
	case isFraction:
		return digits + strings.Repeat(" ", missing)
	case f.flag == "_":
		return strings.Repeat(" ", missing) + digits
	}
	return strings.Repeat("0", missing) + digits
}

// ParseSpan reads a duration.
func ParseSpan(text, format string) (time.Duration, bool) {
	fields, trailing, err := readSpanFormat(format)
	if err != nil {
		return 0, false
	}
	pattern := "^-?"
	for _, field := range fields {
		pattern += regexp.QuoteMeta(field.before) + field.syntax()
	}
	groups := findGroups(pattern+regexp.QuoteMeta(trailing)+"$", text)
	var span time.Duration
	for i, group := range groups {
		digits, unit := strings.TrimLeft(group, " "), fields[i].unit
		count, err := strconv.ParseInt(digits, 10, 64)
		if unit < time.Second {
			count, unit = int64(nanoseconds(digits)), time.Nanosecond
		}
		if err != nil || count > int64((math.MaxInt64-span)/unit) || fields[i].isTotal && unit < time.Second {
			return 0, false
		}
		span += time.Duration(count) * unit
	}
	if strings.HasPrefix(text, "-") {
		span = -span
	}
	return span, groups != nil
}

func (f spanField) syntax() string {
	digit := `\d`
	if f.flag == "_" {
		digit = `[\d ]`
	}
	switch {
	case f.fixedWidth && f.flag != "-":
		return fmt.Sprintf("(%s{%d})", digit, f.width)
	case f.isTotal && !f.fixedWidth:
		return "(" + digit + "+)"
	}
	return fmt.Sprintf("(%s{1,%d})", digit, f.width)
}

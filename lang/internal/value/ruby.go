package value

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// RubyString is Ruby's to_s, which functions such as join and sprintf apply to their arguments.
func RubyString(v Value) string {
	switch v := v.(type) {
	case Array, *Hash:
		return Inspect(v)
	case *Regexp:
		text := v.String()
		return "(?-mix:" + text[1:len(text)-1] + ")"
	}
	return ToString(v)
}

// Inspect is Ruby's inspect.
func Inspect(v Value) string {
	switch v := v.(type) {
	case nil:
		return "nil"
	case Default:
		return ":default"
	case String:
		return inspectString(string(v), true)
	case Array:
		return joinArray(v, Inspect)
	case *Hash:
		return joinHash(v, "=>", Inspect)
	case Sensitive:
		return "#<" + redacted + ">"
	}
	return ToString(v)
}

func inspectString(text string, isUnicode bool) string {
	var out strings.Builder
	out.WriteByte('"')
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch i := strings.IndexRune("\"\\\n\t\r\f\v\b\a\x1b", r); {
		case i >= 0:
			out.WriteString(`\` + `"\ntrfvbae`[i:i+1])
		case r == '#' && len(text) > 1 && strings.IndexByte("{$@", text[1]) >= 0:
			out.WriteString(`\#`)
		case r == utf8.RuneError && size == 1, r == 0x7f, !isUnicode && (r < ' ' || r > '~'):
			size = 1
			fmt.Fprintf(&out, `\x%02X`, text[0])
		case unicode.IsControl(r), r == '\u2028', r == '\u2029':
			fmt.Fprintf(&out, `\u%04X`, r)
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String() + `"`
}

// Upcase is Ruby's upcase, in which ß becomes two letters.
func Upcase(text string) string { return strings.ToUpper(strings.ReplaceAll(text, "ß", "SS")) }

// Capitalize puts the first character in title case, and the rest in lower case.
func Capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if first == utf8.RuneError {
		return strings.ToLower(text)
	}
	return string(unicode.ToTitle(first)) + strings.ToLower(text[size:])
}

// Blanks are the characters that Ruby's strip removes.
const Blanks = "\x00\t\n\v\f\r "

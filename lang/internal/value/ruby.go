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
	var w writer
	w.ruby(v)
	return w.String()
}

func inspectString(text string, isUnicode bool) string {
	var out TextBuilder
	out.Add(`"`)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch i := strings.IndexRune("\"\\\n\t\r\f\v\b\a\x1b", r); {
		case i >= 0:
			out.Add(`\` + `"\ntrfvbae`[i:i+1])
		case r == '#' && len(text) > 1 && strings.IndexByte("{$@", text[1]) >= 0:
			out.Add(`\#`)
		case r == utf8.RuneError && size == 1, r == 0x7f, !isUnicode && (r < ' ' || r > '~'):
			size = 1
			out.Add(fmt.Sprintf(`\x%02X`, text[0]))
		case unicode.IsControl(r), r == '\u2028', r == '\u2029':
			out.Add(fmt.Sprintf(`\u%04X`, r))
		default:
			out.Add(text[:size])
		}
		text = text[size:]
	}
	return out.String() + `"`
}

// Blanks are the characters that Ruby's strip removes.
const Blanks = "\x00\t\n\v\f\r "

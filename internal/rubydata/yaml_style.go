package rubydata

import (
	"encoding/base64"
	"errors"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// A scalar's style is chosen in two steps. Ruby asks for one under which the text reads back as the same
// type. Its emitter then falls back to more quoting where YAML's syntax does not allow that style.

type style int

const (
	plainStyle style = iota
	singleQuotedStyle
	doubleQuotedStyle
	literalStyle
)

type yamlScalar struct {
	tag, text string
	wanted    style
}

var specialFloats = map[string]string{"NaN": ".nan", "Infinity": ".inf", "-Infinity": "-.inf"}

func scalarOf(v Value) yamlScalar {
	text, _ := Text(v)
	switch v.(type) {
	case nil: // Only a key gets here.
		return yamlScalar{tag: "!", wanted: singleQuotedStyle}
	case String:
		return scalarOfString(text)
	case Symbol:
		text = ":" + text
	case Float:
		if special, ok := specialFloats[text]; ok {
			text = special
		}
	}
	return yamlScalar{text: text}
}

var (
	startsWithSymbol = regexp.MustCompile(`(?m)^[^\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}][^"]*$`)
	falseOctal       = regexp.MustCompile(`\A0[0-7]*[89]`)
)

func scalarOfString(text string) yamlScalar {
	s := yamlScalar{text: text}
	switch {
	case !utf8.ValidString(text):
		return yamlScalar{"!binary", base64.StdEncoding.EncodeToString([]byte(text)), literalStyle}
	case text == "<<":
		return yamlScalar{"!!str", text, singleQuotedStyle}
	case strings.Contains(strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\n"), "\n"):
		s.wanted = literalStyle
	case text == "y", text == "n", startsWithSymbol.MatchString(text):
		s.wanted = doubleQuotedStyle
	case !readsAsString(text), falseOctal.MatchString(text):
		s.wanted = singleQuotedStyle
	}
	return s
}

func readsAsString(text string) bool {
	v, err := resolveScalar(text)
	if errors.Is(err, errDate) && dateForm.MatchString(text) {
		_, err := time.Parse("2006-1-2", text)
		return err != nil // There is no such day.
	}
	return v == String(text)
}

func isLineBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == 0x85 || r == 0x2028 || r == 0x2029
}

// needsEscape is true of the characters that only a double-quoted scalar can hold.
func needsEscape(r rune) bool {
	isPrintable := r == '\n' || ' ' <= r && r <= '~' || 0xa0 <= r && r <= 0xfffd && r != 0xfeff
	return !isPrintable
}

const lineBreak = `[\n\r\x{85}\x{2028}\x{2029}]`

var (
	spaceEndsLine   = regexp.MustCompile(` ` + lineBreak)
	spaceStartsLine = regexp.MustCompile(lineBreak + ` `)
	// What would read as syntax, or be lost, in a scalar without quotes.
	breaksPlainScalar = regexp.MustCompile(`\A(---|\.\.\.|[#,\[\]{}&*!|>'"%@\x60 ]|[-?]( |\z))|:( |\z)| #| \z|` + lineBreak)
)

func (s yamlScalar) allowedStyle(isKey bool) style {
	switch {
	case strings.ContainsFunc(s.text, needsEscape), spaceEndsLine.MatchString(s.text):
		return doubleQuotedStyle
	case s.wanted == literalStyle && (isKey || strings.HasSuffix(s.text, " ")):
		return doubleQuotedStyle
	case s.wanted == literalStyle, s.wanted == doubleQuotedStyle:
		return s.wanted
	case s.wanted == plainStyle && !breaksPlainScalar.MatchString(s.text):
		return plainStyle
	case spaceStartsLine.MatchString(s.text):
		return doubleQuotedStyle
	}
	return singleQuotedStyle
}

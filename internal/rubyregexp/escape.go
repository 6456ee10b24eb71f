package rubyregexp

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	numberedReference = regexp.MustCompile(`^[1-9]\d?`)
	namedReference    = regexp.MustCompile(`^([kg])(?:<(-?[\pL\w]+)>|'(-?[\pL\w]+)')`)
	hexEscape         = regexp.MustCompile(`^(?:x([[:xdigit:]]{1,2})|u([[:xdigit:]]{4})|u\{ *([[:xdigit:]]{1,6}) *\})`)
	byteEscapes       = regexp.MustCompile(`^x[c-fC-F][[:xdigit:]](?:\\x[89abAB][[:xdigit:]]){1,3}`)
	octalEscape       = regexp.MustCompile(`^[0-7]{1,3}`)
	controlEscape     = regexp.MustCompile(`^(?:c|C-)([ -~])`)
	propertyEscape    = regexp.MustCompile(`^([pP])\{(\^?)([^}]*)\}`)
)

// escape translates what follows a backslash outside a character class.
func (t *translator) escape(m modes) (string, error) {
	if text := t.assertion(); text != "" {
		return text, nil
	}
	if digits := numberedReference.FindString(t.rest); digits != "" {
		if number, _ := strconv.Atoi(digits); number < 10 || number <= t.groups {
			t.take(digits)
			return t.backreference(digits, m)
		}
	}
	if parts := t.takeMatch(namedReference); parts != nil {
		if parts[1] == "g" {
			return t.copyGroup(parts[2]+parts[3], m)
		}
		return t.backreference(parts[2]+parts[3], m)
	}
	if t.take("X") {
		return "", errors.New(`\X is not supported`)
	}
	if set, found, err := t.setEscape(); found {
		return t.writeSet(set), err
	}
	r, err := t.runeEscape()
	return t.literal(r, m), err
}

func (t *translator) assertion() string {
	switch {
	case t.take("A"):
		return `(?:\A)`
	case t.take("z"):
		return `(?:\z)`
	case t.take("Z"):
		t.hasSoftEnd = true
		return t.pick(`(?:\z)`, `(?:\Z)`)
	case strings.HasPrefix(t.rest, "b"), strings.HasPrefix(t.rest, "B"):
		t.hasWordBoundary = true
		return `(?:\` + string(t.next()) + `)`
	case t.take("G"):
		t.needsBacktracking = true
		return `(?:\G)`
	case t.take("K"):
		t.needsBacktracking = true
		return "(?<" + keepGroup + ">)"
	case t.take("R"):
		t.needsBacktracking = true
		return `(?>\r\n|[\n-\r\u0085\u2028\u2029])`
	}
	return ""
}

// setEscape reads \d, \p{Alpha} and their kin.
func (t *translator) setEscape() (set runeSet, found bool, err error) {
	if parts := t.takeMatch(propertyEscape); parts != nil {
		set, err = property(parts[3])
		return set.invertedIf((parts[1] == "P") != (parts[2] == "^")), true, err
	}
	letter, _ := utf8.DecodeRuneInString(t.rest)
	if set, found = shorthands[unicode.ToLower(letter)]; found {
		t.next()
	}
	return set.invertedIf(unicode.IsUpper(letter)), found, nil
}

// runeEscape reads an escape that stands for one character.
func (t *translator) runeEscape() (rune, error) {
	if t.rest == "" {
		return 0, errors.New("it ends in a backslash")
	}
	if parts := t.takeMatch(byteEscapes); parts != nil {
		text, _ := strconv.Unquote(`"\` + parts[0] + `"`)
		r, _ := utf8.DecodeRuneInString(text)
		return r, nil
	}
	if parts := t.takeMatch(hexEscape); parts != nil {
		code, _ := strconv.ParseInt(parts[1]+parts[2]+parts[3], 16, 32)
		if !utf8.ValidRune(rune(code)) || parts[1] != "" && code > unicode.MaxASCII {
			return 0, fmt.Errorf(`\%s is not a character`, parts[0])
		}
		return rune(code), nil
	}
	if parts := t.takeMatch(octalEscape); parts != nil {
		code, _ := strconv.ParseInt(parts[0], 8, 32)
		return rune(code), nil
	}
	if parts := t.takeMatch(controlEscape); parts != nil {
		return rune(parts[1][0] & 0x1f), nil
	}
	r := t.next()
	if i := strings.IndexRune("tnrfvaeb", r); i >= 0 {
		return rune("\t\n\r\f\v\a\x1b\b"[i]), nil
	}
	if r == 'x' || r == 'u' {
		return 0, fmt.Errorf(`\%c lacks its hexadecimal digits`, r)
	}
	return r, nil
}

package rubydata

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/tautcm/taut/internal/memory"
)

// ParseJSON reads one JSON value as Ruby does, keeping the order of keys. An error is an *Error.
//
// encoding/json cannot do this. Ruby allows comments, and a backslash before any character. And where
// encoding/json would put U+FFFD in place of an escape that it cannot decode, this fails.
func ParseJSON(data []byte) (Value, error) {
	r := &jsonReader{text: string(data)}
	v, err := r.value(0)
	if err != nil {
		return nil, err
	}
	if r.skipSpace(); r.at < len(r.text) {
		return nil, r.expected("the end of the text")
	}
	return v, nil
}

type jsonReader struct {
	text   string
	at     int
	values int
}

func (r *jsonReader) fail(message string) error {
	line, column := locate([]byte(r.text), r.at)
	return &Error{line, column, message}
}

func (r *jsonReader) expected(what string) error {
	return r.fail("not valid JSON: expected " + what)
}

// skipSpace passes comments too. It stops at one that has no end, which the caller then refuses.
func (r *jsonReader) skipSpace() {
	for {
		rest := strings.TrimLeft(r.text[r.at:], " \t\r\n")
		r.at = len(r.text) - len(rest)
		var end string
		switch {
		case strings.HasPrefix(rest, "//"):
			end = "\n"
		case strings.HasPrefix(rest, "/*"):
			end = "*/"
		default:
			return
		}
		_, after, closed := strings.Cut(rest[2:], end)
		if !closed {
			return
		}
		r.at = len(r.text) - len(after)
	}
}

// take passes a token if it comes next.
func (r *jsonReader) take(token string) bool {
	r.skipSpace()
	if !strings.HasPrefix(r.text[r.at:], token) {
		return false
	}
	r.at += len(token)
	return true
}

func (r *jsonReader) value(depth int) (Value, error) {
	const betweenChecks = 1 << 14
	if r.values++; r.values%betweenChecks == 0 {
		if err := memory.Check(); err != nil {
			return nil, r.fail(err.Error())
		}
	}
	switch {
	case r.take(`"`):
		return r.string()
	case r.take("{"):
		return r.object(depth + 1)
	case r.take("["):
		return r.array(depth + 1)
	case r.take("true"):
		return Bool(true), nil
	case r.take("false"):
		return Bool(false), nil
	case r.take("null"):
		return nil, nil
	}
	return r.number()
}

func (r *jsonReader) array(depth int) (Value, error) {
	if depth > maxDepth {
		return nil, r.fail(tooDeep)
	}
	array := &Array{}
	for !r.take("]") {
		if len(array.Items) > 0 && !r.take(",") {
			return nil, r.expected("a comma or ]")
		}
		item, err := r.value(depth)
		if err != nil {
			return nil, err
		}
		array.Items = append(array.Items, item)
	}
	return array, nil
}

func (r *jsonReader) object(depth int) (Value, error) {
	if depth > maxDepth {
		return nil, r.fail(tooDeep)
	}
	hash := &Hash{}
	for !r.take("}") {
		if len(hash.Entries()) > 0 && !r.take(",") {
			return nil, r.expected("a comma or }")
		}
		if !r.take(`"`) {
			return nil, r.expected("a key in double quotes")
		}
		key, err := r.string()
		if err != nil {
			return nil, err
		}
		if !r.take(":") {
			return nil, r.expected("a colon after the key")
		}
		item, err := r.value(depth)
		if err != nil {
			return nil, err
		}
		hash.Set(key, item)
	}
	return hash, nil
}

var jsonNumber = regexp.MustCompile(`\A-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?\z`)

func (r *jsonReader) number() (Value, error) {
	rest := r.text[r.at:]
	digits := strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789+-.eE"))
	if !jsonNumber.MatchString(digits) {
		return nil, r.expected("a value")
	}
	r.at += len(digits)
	if !strings.ContainsAny(digits, ".eE") {
		return integer(digits), nil
	}
	// Out of range is infinite, as in Ruby.
	f, _ := strconv.ParseFloat(digits, 64)
	return Float(f), nil
}

var jsonEscapes = map[byte]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// string reads from after the opening quote.
func (r *jsonReader) string() (Value, error) {
	var text strings.Builder
	escaped := false
	for r.at < len(r.text) && r.text[r.at] >= ' ' {
		c := r.text[r.at]
		r.at++
		switch {
		case escaped && c == 'u':
			character, err := r.unicodeEscape()
			if err != nil {
				return nil, err
			}
			text.WriteRune(character)
		case escaped && jsonEscapes[c] != 0:
			text.WriteByte(jsonEscapes[c])
		case !escaped && c == '"':
			return String(text.String()), nil
		case escaped || c != '\\':
			text.WriteByte(c)
		}
		escaped = !escaped && c == '\\'
	}
	return nil, r.expected(`the closing quote; inside a string, write a line break as \n and a tab as \t`)
}

// unicodeEscape reads from after \u. A character beyond U+FFFF is written as two such escapes.
func (r *jsonReader) unicodeEscape() (rune, error) {
	first, ok := r.fourHexDigits()
	if !ok {
		return 0, r.expected(`four hexadecimal digits after \u`)
	}
	if !utf16.IsSurrogate(first) {
		return first, nil
	}
	if strings.HasPrefix(r.text[r.at:], `\u`) {
		r.at += len(`\u`)
		second, _ := r.fourHexDigits()
		if character := utf16.DecodeRune(first, second); character != unicode.ReplacementChar {
			return character, nil
		}
	}
	return 0, r.fail(`this \u escape is half of a surrogate pair, which is no character`)
}

func (r *jsonReader) fourHexDigits() (rune, bool) {
	if r.at+4 > len(r.text) {
		return 0, false
	}
	code, err := strconv.ParseUint(r.text[r.at:r.at+4], 16, 16)
	if err != nil {
		return 0, false
	}
	r.at += 4
	return rune(code), true
}

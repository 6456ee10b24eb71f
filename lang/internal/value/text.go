package value

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ToString gives the text that interpolating v into a string gives.
func ToString(v Value) string {
	switch v := v.(type) {
	case nil:
		return ""
	case String:
		return string(v)
	case Int:
		return strconv.FormatInt(int64(v), 10)
	case Float:
		return formatFloat(float64(v))
	case Bool:
		return strconv.FormatBool(bool(v))
	case Binary:
		return base64.StdEncoding.EncodeToString([]byte(v))
	case Default:
		return "default"
	case Sensitive:
		return redacted
	case Array:
		return joinArray(v, ToString)
	case *Hash:
		return joinHash(v, " => ", ToString)
	case Deferred:
		return "Deferred(" + Describe(v.fields()) + ")"
	case fmt.Stringer:
		return v.String()
	}
	return v.Kind()
}

// Describe renders v as Puppet source would, for messages. Sensitive parts stay hidden.
func Describe(v Value) string {
	switch v := v.(type) {
	case nil:
		return "undef"
	case String:
		return quote(string(v))
	case Array:
		return joinArray(v, Describe)
	case *Hash:
		return joinHash(v, " => ", Describe)
	case URI:
		return "URI(" + quote(v.String()) + ")"
	case SemVer, SemVerRange, Timespan, Timestamp:
		return quote(ToString(v))
	}
	return ToString(v)
}

func (d Deferred) fields() *Hash {
	fields := HashFrom(String("name"), String(d.Name))
	if len(d.Arguments) > 0 {
		fields.Set(String("arguments"), d.Arguments)
	}
	return fields
}

func joinArray(items Array, show func(Value) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = show(item)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

func joinHash(h *Hash, arrow string, show func(Value) string) string {
	texts := make([]string, h.Len())
	for i, entry := range h.Entries() {
		texts[i] = show(entry.Key) + arrow + show(entry.Value)
	}
	return "{" + strings.Join(texts, ", ") + "}"
}

// formatFloat gives the shortest digits that read back as f, always with a fraction, as Ruby does.
func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size != 0 && (size < 1e-4 || size >= 1e15 && size == math.Trunc(size)):
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
		return withFraction(digits) + "e" + exponent
	}
	return withFraction(strconv.FormatFloat(f, 'f', -1, 64))
}

func withFraction(digits string) string {
	if strings.Contains(digits, ".") {
		return digits
	}
	return digits + ".0"
}

// quote writes a string literal: single-quoted, unless it holds a control character.
func quote(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
		return doubleQuote(text)
	}
	var out strings.Builder
	out.WriteByte('\'')
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\' && i+1 < len(text):
			out.WriteByte('\\')
			i++
		case text[i] == '\'':
			out.WriteByte('\\')
		}
		out.WriteByte(text[i])
	}
	return out.String() + "'"
}

func doubleQuote(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		switch i := strings.IndexRune("\t\n\r\"$\\", r); {
		case i >= 0:
			out.WriteString(`\` + `tnr"$\`[i:i+1])
		case r < ' ':
			fmt.Fprintf(&out, `\u{%X}`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String() + `"`
}

package value

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/tautcm/taut/graph"

	"github.com/tautcm/taut/internal/rubydata"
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
		return rubydata.FormatFloat(float64(v))
	case Bool:
		return strconv.FormatBool(bool(v))
	case Binary:
		ReserveText(base64.StdEncoding.EncodedLen(len(v)))
		return base64.StdEncoding.EncodeToString([]byte(v))
	case Default:
		return "default"
	case Sensitive:
		return redacted
	case Array, *Hash, Deferred:
		var w writer
		w.plain(v)
		return w.String()
	case fmt.Stringer:
		return v.String()
	}
	return v.Kind()
}

// Describe renders v as Puppet source would, for messages. Sensitive parts stay hidden.
func Describe(v Value) string {
	var w writer
	w.source(v)
	return w.String()
}

func (d Deferred) fields() *Hash {
	fields := HashFrom(String("name"), String(d.Name))
	if len(d.Arguments) > 0 {
		fields.Set(String("arguments"), d.Arguments)
	}
	return fields
}

// quote writes a string literal: single-quoted, unless it holds a control character.
func quote(text string) string {
	if graph.IsBinaryString(text) { // Puppet takes each of its bytes for a character
		characters := make([]rune, len(text))
		for i := range len(text) {
			characters[i] = rune(text[i])
		}
		text = string(characters)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
		return doubleQuote(text)
	}
	ReserveText(len(text) + strings.Count(text, "'"))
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
	var out TextBuilder
	out.Add(`"`)
	for _, r := range text {
		switch i := strings.IndexRune("\t\n\r\"$\\", r); {
		case i >= 0:
			out.Add(`\` + `tnr"$\`[i:i+1])
		case r < ' ':
			out.Add(fmt.Sprintf(`\u{%X}`, r))
		default:
			out.Add(string(r))
		}
	}
	out.Add(`"`)
	return out.String()
}

// ByteOffset is where the text's character of that index starts, or the text's length if it has too few.
func ByteOffset(text string, index int) int {
	for offset := range text {
		if index == 0 {
			return offset
		}
		index--
	}
	return len(text)
}

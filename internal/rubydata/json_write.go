package rubydata

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// deepestWrittenJSON is where Ruby's generator gives up.
const deepestWrittenJSON = 100

// FormatJSON is Ruby's to_json. Like that, it fails for what JSON cannot hold.
func FormatJSON(v Value) (string, error) {
	return (&jsonWriter{colon: ":"}).document(v)
}

// FormatPrettyJSON is Ruby's JSON.pretty_generate, which leaves the last line without its end.
func FormatPrettyJSON(v Value) (string, error) {
	return (&jsonWriter{colon: ": ", pretty: true}).document(v)
}

type jsonWriter struct {
	out    strings.Builder
	colon  string
	pretty bool
}

func (w *jsonWriter) document(v Value) (string, error) {
	if err := w.value(v, 0); err != nil {
		return "", err
	}
	return w.out.String(), nil
}

func (w *jsonWriter) value(v Value, depth int) error {
	text, isScalar := Text(v)
	if !isScalar && depth >= deepestWrittenJSON {
		return fmt.Errorf("the data is nested more than %d levels deep, which Ruby does not write as JSON", deepestWrittenJSON)
	}
	switch v := v.(type) {
	case *Array:
		return w.array(v, depth)
	case *Hash:
		return w.object(v, depth)
	case String, Symbol:
		return w.string(text)
	case Float:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return errors.New("JSON cannot hold the number " + text)
		}
	case nil:
		text = "null"
	}
	w.out.WriteString(text)
	return nil
}

func (w *jsonWriter) array(array *Array, depth int) error {
	w.out.WriteByte('[')
	if len(array.Items) == 0 {
		w.newLine(0) // Ruby leaves an empty line in an empty array, though not in an empty object.
	}
	for i, item := range array.Items {
		w.startMember(i, depth+1)
		if err := w.value(item, depth+1); err != nil {
			return err
		}
	}
	w.newLine(depth)
	w.out.WriteByte(']')
	return nil
}

func (w *jsonWriter) object(hash *Hash, depth int) error {
	w.out.WriteByte('{')
	for i, entry := range hash.Entries() {
		key, isScalar := Text(entry.Key)
		if !isScalar {
			return errors.New("JSON cannot hold a key that is an array or a hash")
		}
		w.startMember(i, depth+1)
		if err := w.string(key); err != nil {
			return err
		}
		w.out.WriteString(w.colon)
		if err := w.value(entry.Value, depth+1); err != nil {
			return err
		}
	}
	w.newLine(depth)
	w.out.WriteByte('}')
	return nil
}

func (w *jsonWriter) startMember(index, depth int) {
	if index > 0 {
		w.out.WriteByte(',')
	}
	w.newLine(depth)
}

func (w *jsonWriter) newLine(depth int) {
	if w.pretty {
		w.out.WriteString("\n" + strings.Repeat("  ", depth))
	}
}

// string escapes the least that JSON allows. encoding/json always escapes more.
func (w *jsonWriter) string(text string) error {
	if !utf8.ValidString(text) {
		return errors.New("JSON cannot hold text that is not valid UTF-8")
	}
	w.out.WriteByte('"')
	for _, r := range text {
		switch i := strings.IndexRune("\"\\\b\f\n\r\t", r); {
		case i >= 0:
			w.out.WriteString(`\` + `"\bfnrt`[i:i+1])
		case r < ' ':
			fmt.Fprintf(&w.out, `\u%04x`, r)
		default:
			w.out.WriteRune(r)
		}
	}
	w.out.WriteByte('"')
	return nil
}

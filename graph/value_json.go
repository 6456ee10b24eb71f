package graph

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

// MaxNesting is how deep a value, an expression or a recursion may go.
const MaxNesting = 1000

const (
	typeKey  = "__ptype"
	valueKey = "__pvalue"
)

// AppendValue appends v as one line of Puppet's rich-data JSON. Sensitive values are written in full.
func AppendValue(out []byte, v Value) []byte {
	switch v := v.(type) {
	case String:
		if !utf8.ValidString(string(v)) {
			return AppendValue(out, Binary(v))
		}
		return appendString(out, string(v))
	case Int:
		return strconv.AppendInt(out, int64(v), 10)
	case Float:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return appendString(out, string(appendFloat(nil, float64(v))))
		}
		return appendFloat(out, float64(v))
	case Bool:
		return strconv.AppendBool(out, bool(v))
	case Binary:
		return appendWrapped(out, "Binary", String(base64.StdEncoding.EncodeToString(v)))
	case Array:
		out = append(out, '[')
		for i, item := range v {
			out = AppendValue(appendComma(out, i), item)
		}
		return append(out, ']')
	case Hash:
		return appendHash(out, v)
	case Sensitive:
		return appendWrapped(out, "Sensitive", v.Value)
	case Deferred:
		fields := Hash{{String("name"), String(v.Name)}}
		if len(v.Arguments) > 0 {
			fields = append(fields, Entry{String("arguments"), v.Arguments})
		}
		return AppendValue(out, Rich{"Deferred", fields})
	case Rich:
		return appendObject(out, append(Hash{{String(typeKey), String(v.Type)}}, v.Fields...))
	}
	return append(out, "null"...)
}

func appendComma(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

func appendWrapped(out []byte, typeName string, v Value) []byte {
	return AppendValue(out, Rich{typeName, Hash{{String(valueKey), v}}})
}

// appendHash uses the flat key, value, ... form for keys that a JSON object cannot carry, and for
// a "__ptype" key, which would otherwise be read back as a rich value.
func appendHash(out []byte, h Hash) []byte {
	needsFlatForm := func(entry Entry) bool {
		key, ok := entry.Key.(String)
		return !ok || key == typeKey || !utf8.ValidString(string(key))
	}
	if !slices.ContainsFunc(h, needsFlatForm) {
		return appendObject(out, h)
	}
	flat := make(Array, 0, 2*len(h))
	for _, entry := range h {
		flat = append(flat, entry.Key, entry.Value)
	}
	return appendWrapped(out, "Hash", flat)
}

func appendObject(out []byte, h Hash) []byte {
	out = append(out, '{')
	for i, entry := range h {
		out = append(appendString(appendComma(out, i), Text(entry.Key)), ':')
		out = AppendValue(out, entry.Value)
	}
	return append(out, '}')
}

// appendFloat always shows a fraction, so that a reader can tell 1.0 from 1.
func appendFloat(out []byte, f float64) []byte {
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e16) || math.IsNaN(f) {
		return strconv.AppendFloat(out, f, 'e', -1, 64)
	}
	start := len(out)
	out = strconv.AppendFloat(out, f, 'f', -1, 64)
	if !bytes.ContainsRune(out[start:], '.') {
		out = append(out, ".0"...)
	}
	return out
}

func appendString(out []byte, s string) []byte {
	out = append(out, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r < ' ' || r == 0x7f || r == 0x85: // YAML readers of this JSON mishandle the last two raw
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}

// ParseValue reads one value in Puppet's rich-data JSON, of which plain JSON is a part.
func ParseValue(data []byte) (Value, error) {
	return ReadValue(bytes.NewReader(data))
}

// ReadValue is ParseValue for a stream that holds exactly one value.
func ReadValue(r io.Reader) (Value, error) {
	decoder := json.NewDecoder(r)
	decoder.UseNumber()
	v, err := decodeValue(decoder, 0)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the JSON ends early")
	}
	if err != nil {
		return nil, fmt.Errorf("near byte %d: %w", decoder.InputOffset(), err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("near byte %d: text follows the JSON value", decoder.InputOffset())
	}
	return v, nil
}

func decodeValue(decoder *json.Decoder, depth int) (Value, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		return String(token), nil
	case bool:
		return Bool(token), nil
	case json.Number:
		if n, err := token.Int64(); err == nil {
			return Int(n), nil
		}
		f, err := token.Float64()
		return Float(f), err
	case json.Delim:
		return decodeCollection(decoder, token, depth+1)
	}
	return nil, nil
}

// jsonNestingLimit leaves room for wrappers: a level of a value takes up to two levels of JSON.
const jsonNestingLimit = 2*MaxNesting + 10

func decodeCollection(decoder *json.Decoder, open json.Delim, depth int) (Value, error) {
	if depth > jsonNestingLimit {
		return nil, fmt.Errorf("values nest deeper than the limit of %d levels", MaxNesting)
	}
	items := Array{}
	for decoder.More() {
		item, err := decodeValue(decoder, depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	if open == '[' {
		return items, nil
	}
	return enrich(pairUp(items))
}

func pairUp(items Array) Hash {
	hash := make(Hash, len(items)/2)
	for i := range hash {
		hash[i] = Entry{items[2*i], items[2*i+1]}
	}
	return hash
}

// enrich turns a JSON object that has a "__ptype" into the value that it stands for.
func enrich(object Hash) (Value, error) {
	typeName, ok := object.Get(typeKey).(String)
	if !ok {
		return object, nil
	}
	inner := object.Get(valueKey)
	switch typeName {
	case "Sensitive":
		return Sensitive{inner}, nil
	case "Binary":
		data, err := base64.StdEncoding.DecodeString(Text(inner))
		if err != nil {
			return nil, fmt.Errorf("a Binary value is not base64: %w", err)
		}
		return Binary(data), nil
	case "Hash":
		flat, ok := inner.(Array)
		if !ok || len(flat)%2 != 0 {
			return nil, errors.New("a Hash value must list keys and values in pairs")
		}
		return pairUp(flat), nil
	case "Deferred":
		arguments, _ := object.Get("arguments").(Array)
		return Deferred{Text(object.Get("name")), arguments}, nil
	}
	fields := slices.DeleteFunc(object, func(entry Entry) bool { return entry.Key == String(typeKey) })
	return Rich{string(typeName), fields}, nil
}

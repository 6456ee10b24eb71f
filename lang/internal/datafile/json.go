package datafile

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/tautcm/taut/internal/memory"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// ParseJSON reads one JSON value, keeping the order of keys. The name is for errors.
func ParseJSON(name string, data []byte) (value.Value, error) {
	if data = source.TrimBOM(data); !json.Valid(data) {
		data = blankComments(data)
	}
	// The token stream reports some faults late and vaguely, so check the whole first.
	var syntax *json.SyntaxError
	if err := json.Unmarshal(data, new(json.RawMessage)); errors.As(err, &syntax) {
		return nil, jsonError(name, data[:max(syntax.Offset-1, 0)], "not valid JSON: "+err.Error())
	}
	decoder := json.NewDecoder(memory.Reader{Reader: bytes.NewReader(data)})
	decoder.UseNumber()
	v, err := readJSON(decoder, 0)
	if err != nil {
		return nil, jsonError(name, data[:decoder.InputOffset()], err.Error())
	}
	return v, nil
}

var stringOrComment = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/`)

// blankComments keeps positions as they are. Ruby's JSON allows comments.
func blankComments(data []byte) []byte {
	return stringOrComment.ReplaceAllFunc(data, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return bytes.Map(func(r rune) rune {
			if r == '\n' {
				return r
			}
			return ' '
		}, match)
	})
}

func jsonError(name string, before []byte, message string) error {
	return &Error{name, bytes.Count(before, []byte("\n")) + 1, len(before) - bytes.LastIndexByte(before, '\n'), message}
}

func readJSON(decoder *json.Decoder, depth int) (value.Value, error) {
	token, err := decoder.Token()
	switch token := token.(type) {
	case string:
		return value.String(token), nil
	case bool:
		return value.Bool(token), nil
	case json.Number:
		if strings.ContainsAny(token.String(), ".eE") {
			// Out of range is infinite, as in Ruby.
			f, _ := strconv.ParseFloat(token.String(), 64)
			return value.Float(f), nil
		}
		return integer(token.String()), nil
	case json.Delim:
		if depth >= maxDepth {
			return nil, errors.New(tooDeep)
		}
		items := value.Array{}
		for decoder.More() {
			item, err := readJSON(decoder, depth+1)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		if _, err := decoder.Token(); err != nil || token == '[' {
			return items, err
		}
		return value.HashFrom(items...), nil
	}
	return nil, err
}

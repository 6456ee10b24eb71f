// Package datafile turns YAML and JSON into Puppet values and back, with the meaning that Ruby gives them.
package datafile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tautcm/taut/internal/rubydata"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// An Error is a fault in a document. It never quotes the document, which may hold secrets.
type Error struct {
	File         string
	Line, Column int // 0 if unknown
	Message      string
}

func (e *Error) Error() string {
	place := []string{e.File}
	for _, n := range []int{e.Line, e.Column} {
		if n > 0 {
			place = append(place, fmt.Sprint(n))
		}
	}
	return strings.Join(place, ":") + ": " + e.Message
}

// A Symbol is an unquoted YAML value that starts with a colon, which Ruby does not read as a string.
// Symbols that are keys become strings.
type Symbol string

func (Symbol) Kind() string     { return "Symbol" }
func (s Symbol) String() string { return string(s) }

// ParseJSON reads one JSON value, keeping the order of keys. The name is for errors.
func ParseJSON(name string, data []byte) (value.Value, error) {
	return parse(name, data, rubydata.ParseJSON)
}

// ParseYAML reads the first document as Hiera does. An empty document is undef. The name is for errors.
func ParseYAML(name string, data []byte) (value.Value, error) {
	return parse(name, data, func(text []byte) (rubydata.Value, error) { return rubydata.ParseYAML(text, rubydata.Hiera) })
}

// ParseFactsYAML is ParseYAML with dates and symbols left as the text that was written.
func ParseFactsYAML(name string, data []byte) (value.Value, error) {
	return parse(name, data, func(text []byte) (rubydata.Value, error) { return rubydata.ParseYAML(text, rubydata.Lenient) })
}

func parse(name string, data []byte, read func([]byte) (rubydata.Value, error)) (value.Value, error) {
	text, err := source.Text(name, data)
	if err != nil {
		return nil, err
	}
	document, err := read(text)
	if fault, ok := errors.AsType[*rubydata.Error](err); ok {
		return nil, &Error{name, fault.Line, fault.Column, fault.Message}
	} else if err != nil {
		return nil, err
	}
	v, err := fromRuby(document)
	if err != nil {
		return nil, &Error{File: name, Message: err.Error()}
	}
	return v, nil
}

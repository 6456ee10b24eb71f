package graph

import (
	"fmt"
	"strconv"
	"strings"
)

// A Ref names a resource. Type is capitalised in each segment: "File", "Apache::Vhost".
type Ref struct{ Type, Title string }

// NewRef capitalises the type, and the title too if it names a class.
func NewRef(typeName, title string) Ref {
	ref := Ref{Capitalize(typeName), title}
	if ref.Type == "Class" {
		ref.Title = Capitalize(title)
		if ref.Title == "Main" || ref.Title == "" {
			ref.Title = "main"
		}
	}
	return ref
}

// ParseRef reads "Type[title]".
func ParseRef(text string) (Ref, error) {
	typeName, rest, opened := strings.Cut(text, "[")
	title, closed := strings.CutSuffix(rest, "]")
	if !opened || !closed || typeName == "" {
		return Ref{}, fmt.Errorf("%q is not a resource reference such as File[/etc/motd]", text)
	}
	return NewRef(typeName, title), nil
}

func (r Ref) String() string { return r.Type + "[" + r.Title + "]" }

// MarshalText makes a Ref one string in JSON.
func (r Ref) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (r *Ref) UnmarshalText(text []byte) (err error) {
	if string(text) == "[]" {
		*r = Ref{}
		return nil
	}
	*r, err = ParseRef(string(text))
	return err
}

// Capitalize gives a type or class name the form that it has in a reference.
func Capitalize(name string) string {
	name = strings.TrimPrefix(name, "::")
	var changed []byte
	for i := range len(name) {
		c, starts := name[i], i == 0 || name[i-1] == ':'
		if starts && 'a' <= c && c <= 'z' || !starts && 'A' <= c && c <= 'Z' {
			if changed == nil {
				changed = []byte(name)
			}
			changed[i] ^= 'a' - 'A'
		}
	}
	if changed == nil {
		return name
	}
	return string(changed)
}

// A Position is a place in a source file. Zero fields are unknown.
type Position struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String gives as much of file:line:column as is known.
func (p Position) String() string {
	text := p.File
	if p.Line > 0 {
		text += ":" + strconv.Itoa(p.Line)
		if p.Column > 0 {
			text += ":" + strconv.Itoa(p.Column)
		}
	}
	return text
}

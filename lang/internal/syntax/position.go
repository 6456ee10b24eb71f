// Package syntax turns Puppet manifests and EPP templates into checked syntax trees.
package syntax

import (
	"fmt"
	"regexp"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tautcm/taut/graph"
)

// A File is a parsed manifest or template. It is only read once parsed.
type File struct {
	Path string
	Body []Node
	// Definitions lists the classes, defined types, nodes, functions and type aliases, nested ones too.
	Definitions []Node
	// Parameters are those that a template declares, if HasParameters.
	Parameters    []*Parameter
	HasParameters bool
	// Regexps lists every regular expression literal.
	Regexps []*Regexp
	// RepeatedKeys lists each literal key that its hash already has.
	RepeatedKeys []RepeatedKey

	text       string
	indexLines sync.Once
	lineStarts []int
}

// A Pos is a place in a File. The zero Pos is unknown.
type Pos struct {
	File   *File
	Offset int
}

// Position lets every node that embeds a Pos say where it is.
func (p Pos) Position() Pos { return p }

func (p Pos) lineAndStart() (line, start int) {
	f := p.File
	f.indexLines.Do(func() {
		f.lineStarts = make([]int, 1, strings.Count(f.text, "\n")+1)
		for i := range len(f.text) {
			if f.text[i] == '\n' {
				f.lineStarts = append(f.lineStarts, i+1)
			}
		}
	})
	line = sort.SearchInts(f.lineStarts, p.Offset+1)
	return line, f.lineStarts[line-1]
}

// Locate gives the file name, line and column.
func (p Pos) Locate() graph.Position {
	if p.File == nil {
		return graph.Position{}
	}
	line, start := p.lineAndStart()
	column := p.Offset - start
	// Counting characters would be quadratic on a generated file of one long line.
	if column < 1000 {
		column = utf8.RuneCountInString(p.File.text[start:p.Offset])
	}
	return graph.Position{File: p.File.Path, Line: line, Column: column + 1}
}

func (p Pos) String() string { return p.Locate().String() }

var quotedText = regexp.MustCompile(`'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?`)

// Excerpt shows the line with a mark under the place. Strings on a line that says Sensitive are masked.
func (p Pos) Excerpt() string {
	const context = 100
	line, start := p.lineAndStart()
	text, _, _ := strings.Cut(p.File.text[start:], "\n")
	if strings.Contains(text, "Sensitive") {
		text = quotedText.ReplaceAllStringFunc(text, func(s string) string { return strings.Repeat("*", len(s)) })
	}
	column := min(p.Offset-start, len(text))
	printable := func(s string) string {
		return strings.Map(func(r rune) rune { return max(r, ' ') }, strings.ToValidUTF8(s, "?"))
	}
	before := printable(text[max(0, column-context):column])
	after := printable(text[column:min(len(text), column+context)])
	return fmt.Sprintf("%5d | %s%s\n      | %*s^", line, before, after, utf8.RuneCountInString(before), "")
}

// An Error is a fault at a place in the code.
type Error struct {
	Pos Pos
	Err error
	// Trail lists the declarations and calls that led there, innermost first.
	Trail []string
}

// Errorf returns an Error at a place.
func Errorf(pos Pos, format string, args ...any) *Error {
	return &Error{Pos: pos, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) Error() string {
	text := e.Err.Error()
	if e.Pos.File != nil {
		text = e.Pos.String() + ": " + text + "\n" + e.Pos.Excerpt()
	}
	for _, step := range e.Trail {
		text += "\n  " + step
	}
	return text
}

// refuse abandons the parse; catch turns that into an error.
func refuse(pos Pos, format string, args ...any) { panic(Errorf(pos, format, args...)) }

func catch(err *error) {
	switch thrown := recover().(type) {
	case nil:
	case *Error:
		*err = thrown
	default:
		panic(thrown)
	}
}

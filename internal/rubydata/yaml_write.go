package rubydata

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// foldingColumn is the column past which the next space in a scalar becomes a line break.
	foldingColumn = 80
	// longestSimpleKey is the most bytes that a key may have and still be written without a "?".
	longestSimpleKey = 128
)

// FormatYAML is Ruby's to_yaml. It writes a collection that occurs twice in full, where Ruby writes an alias.
//
// The YAML library cannot do this, since it folds no lines and chooses quotes by other rules.
func FormatYAML(v Value) string {
	w := &yamlWriter{}
	w.write("---")
	w.node(v, 0, behindMarker)
	w.endLine()
	if w.needsEndMarker {
		w.write("...\n")
	}
	return w.out.String()
}

// A position is what stands before a node on its line.
type position int

const (
	behindMarker    position = iota // "---"
	behindKey                       // "key:"
	behindIndicator                 // "-", or the "?" and ":" of a long key
)

type yamlWriter struct {
	out    strings.Builder
	column int
	// needsEndMarker is set if the last literal block keeps its empty lines, whatever follows it.
	needsEndMarker bool
}

// write takes text that has no line break, unless it ends the document.
func (w *yamlWriter) write(text string) {
	w.out.WriteString(text)
	w.column += utf8.RuneCountInString(text)
}

func (w *yamlWriter) writeRune(r rune) {
	w.out.WriteRune(r)
	if w.column++; isLineBreak(r) {
		w.column = 0
	}
}

func (w *yamlWriter) endLine() {
	if w.column > 0 {
		w.writeRune('\n')
	}
}

func (w *yamlWriter) startLine(indent int) {
	w.endLine()
	w.write(strings.Repeat(" ", indent))
}

// node writes v. The indent is that of the entries of a hash at this place.
func (w *yamlWriter) node(v Value, indent int, at position) {
	if v == nil {
		return
	}
	if isInline(v) {
		w.write(" ")
		w.inline(v, max(indent, 2), false)
		return
	}
	switch v := v.(type) {
	case *Array:
		if at == behindKey {
			indent -= 2 // A list lines up with its key.
		}
		for i, item := range v.Items {
			w.startEntry(i, indent, at)
			w.write("-")
			w.node(item, indent+2, behindIndicator)
		}
	case *Hash:
		for i, entry := range v.Entries() {
			w.startEntry(i, indent, at)
			w.entry(entry, indent)
		}
	}
}

func isInline(v Value) bool {
	_, isScalar := Text(v)
	return isScalar || IsEmptyCollection(v)
}

func (w *yamlWriter) startEntry(index, indent int, at position) {
	if index == 0 && at == behindIndicator {
		w.write(" ")
	} else {
		w.startLine(indent)
	}
}

func (w *yamlWriter) entry(entry Entry, indent int) {
	if isSimpleKey(entry.Key) {
		w.inline(entry.Key, indent+2, true)
		w.write(":")
		w.node(entry.Value, indent+2, behindKey)
		return
	}
	w.write("?")
	w.node(entry.Key, indent+2, behindIndicator)
	w.startLine(indent)
	w.write(":")
	w.node(entry.Value, indent+2, behindIndicator)
}

func isSimpleKey(key Value) bool {
	if _, isScalar := Text(key); !isScalar {
		return IsEmptyCollection(key)
	}
	s := scalarOf(key)
	return len(s.tag)+len(s.text) <= longestSimpleKey && !strings.ContainsFunc(s.text, isLineBreak)
}

// inline writes a scalar or an empty collection. The indent is that of any further lines.
func (w *yamlWriter) inline(v Value, indent int, isKey bool) {
	switch v.(type) {
	case *Array:
		w.write("[]")
		return
	case *Hash:
		w.write("{}")
		return
	}
	s := scalarOf(v)
	if s.tag != "" {
		w.write(s.tag + " ")
	}
	switch s.allowedStyle(isKey) {
	case plainStyle:
		w.unescaped(s.text, "", indent, !isKey)
	case singleQuotedStyle:
		w.unescaped(s.text, "'", indent, !isKey)
	case doubleQuotedStyle:
		w.doubleQuoted(s.text, indent, !isKey)
	case literalStyle:
		w.literal(s.text, indent)
	}
}

// isFoldable reports whether the character at the offset is the first of some spaces inside text, and past the margin.
func (w *yamlWriter) isFoldable(text string, offset int) bool {
	return w.column > foldingColumn && text[offset] == ' ' && offset > 0 && offset < len(text)-1 && text[offset-1] != ' '
}

// unescaped writes a plain or a single-quoted scalar.
func (w *yamlWriter) unescaped(text, quote string, indent int, mayFold bool) {
	w.write(quote)
	for i, r := range text {
		switch {
		case mayFold && w.isFoldable(text, i) && text[i+1] != ' ':
			w.startLine(indent)
		case isLineBreak(r):
			if r == '\n' {
				w.endLine() // A reader drops the first of some line breaks.
			}
			w.writeRune(r)
		default:
			if i > 0 {
				w.continueLine(indent)
			}
			if r == '\'' {
				w.write(quote)
			}
			w.writeRune(r)
		}
	}
	if quote != "" {
		w.continueLine(indent)
		w.write(quote)
	}
}

// continueLine indents a line that is still empty.
func (w *yamlWriter) continueLine(indent int) {
	if w.column == 0 {
		w.startLine(indent)
	}
}

var yamlEscapes = map[rune]string{
	0: `\0`, '\a': `\a`, '\b': `\b`, '\t': `\t`, '\n': `\n`, '\v': `\v`, '\f': `\f`, '\r': `\r`, 0x1b: `\e`,
	'"': `\"`, '\\': `\\`, 0x85: `\N`, 0x2028: `\L`, 0x2029: `\P`,
}

func (w *yamlWriter) doubleQuoted(text string, indent int, mayFold bool) {
	w.write(`"`)
	for i, r := range text {
		switch escape := yamlEscapes[r]; {
		case mayFold && w.isFoldable(text, i):
			w.startLine(indent)
			if text[i+1] == ' ' {
				w.write(`\`)
			}
		case escape != "":
			w.write(escape)
		case !needsEscape(r):
			w.writeRune(r)
		case r <= 0xff:
			w.write(fmt.Sprintf(`\x%02X`, r))
		case r <= 0xffff:
			w.write(fmt.Sprintf(`\u%04X`, r))
		default:
			w.write(fmt.Sprintf(`\U%08X`, r))
		}
	}
	w.write(`"`)
}

func (w *yamlWriter) literal(text string, indent int) {
	w.write("|")
	if first, _ := utf8.DecodeRuneInString(text); first == ' ' || isLineBreak(first) {
		w.write("2")
	}
	finalBreaks := utf8.RuneCountInString(text[len(strings.TrimRightFunc(text, isLineBreak)):])
	w.needsEndMarker = finalBreaks > 1
	switch {
	case finalBreaks == 0:
		w.write("-")
	case finalBreaks > 1:
		w.write("+")
	}
	w.endLine()
	for _, r := range text {
		if !isLineBreak(r) {
			w.continueLine(indent)
		}
		w.writeRune(r)
	}
}

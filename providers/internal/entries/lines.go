package entries

import (
	"slices"
	"strings"
)

// Lines is a document that is edited line by line. Each keeps its own ending, and the last may have none.
type Lines struct{ All []string }

// ParseLines is the Parse of a Kind of Lines.
func ParseLines(text string) *Lines { return &Lines{slices.Collect(strings.Lines(text))} }

func (l *Lines) String() string { return strings.Join(l.All, "") }

// Insert puts lines, given without endings, before the one at an index.
func (l *Lines) Insert(at int, lines ...string) {
	l.Terminate()
	for i, line := range lines {
		l.All = slices.Insert(l.All, at+i, line+"\n")
	}
}

// Terminate gives the last line an ending if it lacks one.
func (l *Lines) Terminate() {
	if last := len(l.All) - 1; last >= 0 && !strings.HasSuffix(l.All[last], "\n") {
		l.All[last] += "\n"
	}
}

// Chomp returns a line without its ending.
func Chomp(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

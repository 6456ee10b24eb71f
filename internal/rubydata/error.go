package rubydata

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

// maxDepth is how deep a document that is read may nest.
const maxDepth = 1000

var tooDeep = fmt.Sprintf("the data is nested more than %d levels deep", maxDepth)

// An Error is a fault in a document. It never quotes a value, which may be a secret.
type Error struct {
	Line, Column int // 0 if unknown
	Message      string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// locate turns an offset in bytes into a line and a column in characters, both counted from 1.
func locate(text []byte, offset int) (line, column int) {
	before := text[:offset]
	lineStart := bytes.LastIndexByte(before, '\n') + 1
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[lineStart:]) + 1
}

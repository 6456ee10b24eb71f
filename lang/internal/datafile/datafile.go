// Package datafile reads YAML and JSON into Puppet values, with the meaning that Ruby gives them.
package datafile

import (
	"fmt"
	"strings"
)

const maxDepth = 1000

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

var tooDeep = fmt.Sprintf("the data is nested more than %d levels deep", maxDepth)
